package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestOnlyAbandonedDirectoriesAreSwept(t *testing.T) {
	parent := t.TempDir()
	live, err := New(parent)
	must(t, err)
	killed, err := New(parent)
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(killed.Path, "cache", "deep"), 0o700))
	must(t, killed.lock.Close()) // as the system does when a process ends
	must(t, os.Mkdir(filepath.Join(parent, prefix+"NOLOCKAA"), 0o700))
	must(t, os.Mkdir(filepath.Join(parent, prefix+"mine"), 0o700))
	must(t, os.MkdirAll(filepath.Join(parent, prefix+"USERSOWN", "notes"), 0o700))

	must(t, Replace(filepath.Join(parent, "file"), []byte("text"), 0o600))
	want := []string{filepath.Base(live.Path), prefix + "mine", prefix + "USERSOWN", "file"}
	slices.Sort(want)
	if got := names(t, parent); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	must(t, live.Remove())
}

func TestWritersDoNotSweepEachOther(t *testing.T) {
	parent := t.TempDir()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for range 50 {
				if err := Replace(filepath.Join(parent, strconv.Itoa(i)), []byte("text"), 0o600); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got := names(t, parent); len(got) != 8 {
		t.Errorf("got %q", got)
	}
}
