//go:build unix

package probe_test

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/probe"
)

func TestNoProcessOutlivesAProbe(t *testing.T) {
	type ending struct{ flag, want string }
	together(t, map[string]ending{
		"success":      {"-discover=die", ""}, // which takes two processes
		"failure":      {"-cursor=repeat", "repeats"},
		"cancellation": {"-hang", "interrupted"},
	}, func(t *testing.T, e ending) {
		pids, log := write(t, ""), write(t, "")
		launch := stdio(t, notes, e.flag, "-log", log)
		launch.Args = append([]string{"-c", `sleep 60 & echo $! $$ >>"$0"; exec "$@"`, pids, launch.Command}, launch.Args...)
		launch.Command = "sh"

		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		if e.want == "interrupted" {
			go func() {
				for heard := []byte{}; len(heard) == 0 && ctx.Err() == nil; heard, _ = os.ReadFile(log) {
					time.Sleep(10 * time.Millisecond)
				}
				cancel(errors.New("interrupted"))
			}()
		}
		_, err := target(t, launch).Probe(ctx, probe.Options{})
		if (err == nil) != (e.want == "") || err != nil && !strings.Contains(err.Error(), e.want) {
			t.Errorf("got error %v, want %q", err, e.want)
		}
		started := strings.Fields(strings.Join(lines(t, pids), " "))
		if len(started) == 0 {
			t.Fatal("no process was started")
		}
		for _, text := range started {
			if pid, _ := strconv.Atoi(text); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
				t.Errorf("process %d is still running", pid)
			}
		}
	})
}
