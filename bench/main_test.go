package bench

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "bench"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-o", scratch, "..", "./peer")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as a release is built
	return cmd.CombinedOutput()
})

// programs returns the paths of sentinel and of the peer, and gives sentinel a state directory.
func programs(b *testing.B) (sentinel, peer string) {
	if out, err := build(); err != nil {
		b.Fatalf("go build: %v\n%s", err, out)
	}
	b.Setenv("SENTINEL_STATE_DIR", b.TempDir())
	return filepath.Join(scratch, "sentinel"), filepath.Join(scratch, "peer")
}

func median[T time.Duration | float64](values []T) float64 {
	slices.Sort(values)
	return float64(values[len(values)/2])
}

func p50(times []time.Duration) (microseconds float64) {
	return median(times) / float64(time.Microsecond)
}
