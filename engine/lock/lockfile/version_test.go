package lockfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// The fixture has members that golden lacks. Every release must read it, so it is never made again.
func TestTheRestOfVersionOneIsRead(t *testing.T) {
	const path = "testdata/v1-more.lock"
	want := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r", "")
	if got := written(t, &lockfile.Lock{Servers: must(lockfile.Read(path)).Servers}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
