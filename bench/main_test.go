package bench

import (
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

var self, scratch string

// TestMain lets the test binary be the server, and each baseline.
func TestMain(m *testing.M) {
	var err error
	switch args := append(os.Args[1:], ""); args[0] {
	case "serve":
		if len(args) > 3 {
			pause, _ := time.ParseDuration(args[2])
			time.Sleep(pause)
		}
		err = serve(args[1] == modern.name)
	case "relay":
		err = relay(exec.Command(args[1], os.Args[3:]...))
	case "hash":
		err = hash(os.Args[2:])
	case "weigh":
		err = weigh(exec.Command(args[1], os.Args[3:]...))
	default:
		if self, err = os.Executable(); err == nil {
			scratch, err = os.MkdirTemp("", "bench")
			defer os.RemoveAll(scratch)
		}
		if err == nil {
			m.Run()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		log.Fatal(err) //nolint:gocritic // then there is nothing to remove
	}
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", filepath.Join(scratch, "sentinel.exe"), "..").CombinedOutput()
})

// program returns the path of sentinel, and gives it a state directory.
func program(b *testing.B) string {
	if out, err := build(); err != nil {
		b.Fatalf("go build: %v\n%s", err, out)
	}
	b.Setenv("SENTINEL_STATE_DIR", b.TempDir())
	return filepath.Join(scratch, "sentinel.exe") // Windows needs the extension, and no other system minds it
}

func median[T time.Duration | float64](values []T) float64 {
	slices.Sort(values)
	return float64(values[len(values)/2])
}

func p50(times []time.Duration) (microseconds float64) {
	return median(times) / float64(time.Microsecond)
}
