package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

func readRun(t *testing.T, l *Ledger, id string) *Run {
	t.Helper()
	r, err := l.Find(t.Context(), id)
	must(t, err)
	must(t, r.Read(t.Context(), nil))
	return r
}

func filesOfRuns(t *testing.T, l *Ledger) (names []string) {
	entries, err := os.ReadDir(filepath.Join(l.store.Dir, "runs"))
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func skipWhereOpenFilesStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
}

func TestALiveJournalIsRestored(t *testing.T) {
	skipWhereOpenFilesStay(t)
	faults := map[string]func(path string) error{
		"deleted":           os.Remove,
		"moved":             func(path string) error { return os.Rename(path, path+".old") },
		"directory removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"directory moved":   func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+".old") },
		"replaced": func(path string) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, []byte("other\n"), 0o600))
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := filled(t, 0)
			j := journalOf(t, l, 2, 3)
			before := readFile(t, j.path())
			must(t, fault(j.path()))
			must(t, j.Emit(evidence.Span{ID: 10, Kind: evidence.DecisionSpan}))
			r := readRun(t, l, j.Run())
			wantText(t, "the run", fmt.Sprintln(r.State, r.Spans, r.Decisions), "running 5 3")
			notice, whole := bytes.CutPrefix(readFile(t, j.path()), before)
			wantText(t, "what follows the old content", fmt.Sprint(whole, string(notice)), `true{"seq":4,`)
			wantText(t, "the notice", string(notice), `"kind":"notice"`)

			must(t, os.Remove(j.path())) // with no call after it
			must(t, j.Close())
			wantText(t, "the evidence", verdict(l.Verify(t.Context())), "intact")
		})
	}
}

func TestNothingIsRecordedWhileAJournalCannotBeRestored(t *testing.T) {
	t.Parallel()
	skipWhereOpenFilesStay(t)
	l := filled(t, 0)
	j := journalOf(t, l, 2, 3)
	dir, span := filepath.Dir(j.path()), evidence.Span{ID: 10, Kind: evidence.DecisionSpan}
	must(t, errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600)))
	wantText(t, "with a file in the way", fmt.Sprint(j.Emit(span)), "cannot be restored")
	must(t, os.Remove(dir))
	must(t, j.Emit(span))

	must(t, os.Truncate(j.path(), 0))
	wantText(t, "once emptied", fmt.Sprint(j.Emit(evidence.Span{ID: 11})), "another program has written")
	wantText(t, "closing", fmt.Sprint(j.Close()), "another program has written")
	wantText(t, "the evidence", verdict(l.Verify(t.Context())), "the ledger has 5 spans")
}

func TestARunThatWasPrunedAliveComesBack(t *testing.T) {
	t.Parallel()
	skipWhereOpenFilesStay(t)
	l := filled(t, 0)
	j := journalOf(t, l, 2, 3)
	defer j.Close()
	j.crash(t) // only the lock's file is replaced
	_, err := l.Prune(t.Context(), []*Run{readRun(t, l, j.Run())}, "")
	must(t, errors.Join(err, j.Anchor()))
	r := readRun(t, l, j.Run())
	wantText(t, "the run", fmt.Sprintln(r.State, r.Decisions), "running 2")
}

func TestAPruneThatIsCutShortIsNoTampering(t *testing.T) {
	bury := func(r *Run) error {
		return os.Rename(r.store.JournalPath(r.ID), r.store.TombstonePath(r.asTombstone()))
	}
	free := func(r *Run) error { return r.store.FreeJournal(r.asTombstone()) }
	record := func(r *Run) error { return r.store.Append(t.Context(), pruneEntries([]*Run{r}, "")...) }
	for name, c := range map[string]struct {
		steps []func(*Run) error
		want  string
	}{
		"recorded":           {[]func(*Run) error{record}, "intact"},
		"renamed":            {[]func(*Run) error{bury}, "incomplete"},
		"freed":              {[]func(*Run) error{free}, "incomplete"},
		"freed and recorded": {[]func(*Run) error{free, record}, "intact"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := filled(t, 0)
			j := journalOf(t, l, 1, 3)
			must(t, j.Close())
			r := readRun(t, l, j.Run())
			for _, step := range c.steps {
				must(t, step(r))
			}
			wantText(t, "after the kill", verdict(l.Verify(t.Context())), c.want)

			r = readRun(t, l, j.Run())
			prunable, err := r.Prunable(t.Context(), time.Time{})
			must(t, err)
			n, err := l.Prune(t.Context(), []*Run{r}, "")
			wantText(t, "pruning again", fmt.Sprint(prunable, n, err, filesOfRuns(t, l)), "true 1 <nil> []")
			wantText(t, "in the end", verdict(l.Verify(t.Context())), "intact")
			wantText(t, "the records", fmt.Sprint(bytes.Count(exported(t, l), []byte(`"action":"prune"`)), "."), "1.")
		})
	}
}

func TestATombstoneMustAgreeWithTheLedger(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	j := journalOf(t, l, 1, 3)
	must(t, j.Close())
	must(t, l.store.FreeJournal(evidence.Tombstone{Run: j.Run()}))
	_, err := l.Tidy(t.Context())
	wantText(t, "tidying", fmt.Sprint(err), "the journal is gone")
	wantText(t, "the evidence", verdict(l.Verify(t.Context())), "the journal is gone")
}

func TestALossIsAcknowledged(t *testing.T) {
	t.Parallel()
	skipWhereOpenFilesStay(t)
	l := filled(t, 0)
	gone, broken := journalOf(t, l, 1, 2), journalOf(t, l, 1, 2)
	sound, live := journalOf(t, l, 1, 2), journalOf(t, l, 1, 2)
	must(t, errors.Join(gone.Close(), broken.Close(), sound.Close(), os.Remove(gone.path()), os.Remove(live.path())))
	writeFile(t, broken.path(), []byte("junk\n"))
	for j, want := range map[journal]bool{gone: true, broken: true, sound: false, live: false} {
		r, err := l.Find(t.Context(), j.Run())
		must(t, err)
		command := "sentinel runs prune " + r.ID + " --reason"
		hinted := strings.Contains(hint.Of(r.Read(t.Context(), nil)), command)
		lost, _ := r.AcknowledgeLoss(t.Context(), "a bad script")
		if hinted != want || lost != want {
			t.Errorf("got the hint: %v, and lost: %v; want %v", hinted, lost, want)
		}
	}
	must(t, live.Close())
	wantText(t, "the evidence", verdict(l.Verify(t.Context())), "intact")
	r := readRun(t, l, broken.Run())
	prunable, err := r.Prunable(t.Context(), time.Now().Add(time.Hour))
	wantText(t, "the broken run", fmt.Sprint(r.State, " ", r.Loss.Reason, prunable, err), "lost a bad scriptfalse <nil>")
	wantText(t, "its journal", string(readFile(t, broken.path())), "junk")
}

func TestOnlyTheLocksOfKilledProxiesAreSwept(t *testing.T) {
	t.Parallel()
	skipWhereOpenFilesStay(t)
	l := filled(t, 0)
	killed, live := journalOf(t, l, 1, 2), journalOf(t, l, 1, 2)
	defer live.Close()
	killed.crash(t)
	old := time.Now().Add(-48 * time.Hour)
	for _, name := range []string{"monitor.cache123456789", "notes123456789"} {
		writeFile(t, filepath.Join(l.store.Dir, name), nil)
		must(t, os.Chtimes(filepath.Join(l.store.Dir, name), old, old))
	}
	_, err := l.Tidy(t.Context())
	must(t, err)
	locks, _ := filepath.Glob(filepath.Join(l.store.Dir, "runs", "*.live"))
	temporaries, _ := filepath.Glob(filepath.Join(l.store.Dir, "*789"))
	want := []string{l.store.LiveLock(live.Run()).Path(), filepath.Join(l.store.Dir, "notes123456789")}
	if got := slices.Concat(locks, temporaries); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	states := fmt.Sprint(readRun(t, l, killed.Run()).State, " ", readRun(t, l, live.Run()).State)
	wantText(t, "the states", states, "interrupted running")
}

func TestRetention(t *testing.T) {
	skipWhereOpenFilesStay(t)
	const size = 10_000 // of each journal, roughly
	for name, c := range map[string]struct {
		bounds project.Retention
		want   string // the states of: another project's, running, broken, gone, ended, interrupted, ended
	}{
		"no bound":  {project.Retention{}, "ended running ended ended ended interrupted ended"},
		"young":     {project.Retention{MaxAge: time.Hour}, "ended running ended ended ended interrupted ended"},
		"small":     {project.Retention{MaxSize: 6 * size}, "ended running ended ended ended interrupted ended"},
		"old":       {project.Retention{MaxAge: time.Nanosecond}, "ended running ended ended pruned pruned pruned"},
		"one over":  {project.Retention{MaxSize: 4 * size}, "ended running ended ended pruned interrupted ended"},
		"two over":  {project.Retention{MaxSize: 3 * size}, "ended running ended ended pruned pruned ended"},
		"all large": {project.Retention{MaxSize: 1}, "ended running ended ended pruned pruned pruned"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, root := filled(t, 0), t.TempDir()
			start := func(root string) journal {
				time.Sleep(2 * time.Millisecond) // ids sort by the millisecond
				j := journal{l.store.NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan, Project: root}), l.store}
				must(t, j.Emit(evidence.Span{ID: 2, Kind: evidence.NoticeSpan, Text: strings.Repeat("x", size)}))
				must(t, j.Anchor())
				return j
			}
			other, running, broken, gone := start(t.TempDir()), start(root), start(root), start(root)
			first, killed, last := start(root), start(root), start(root)
			must(t, errors.Join(other.Close(), broken.Close(), gone.Close(), first.Close(), last.Close()))
			defer running.Close()
			killed.crash(t)
			must(t, os.Remove(gone.path()))
			writeFile(t, broken.path(), bytes.Replace(readFile(t, broken.path()), []byte("xxxx"), []byte("xxxy"), 1))

			ended, cancel := context.WithCancel(t.Context())
			cancel() // as for a proxy that exits at once
			_, err := l.ApplyRetention(ended, root, c.bounds)
			must(t, err)
			v, err := l.Verify(t.Context())
			must(t, err)
			var states []string
			for _, r := range v.Runs {
				states = append(states, string(r.State))
			}
			wantText(t, "the states", strings.Join(states, " "), c.want)
			wantText(t, "the broken runs", fmt.Sprint(len(v.Broken)), "2")
		})
	}
}

func TestSpansAreReadInTheOrderOfTheirIDs(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	j := journalOf(t, l, 1, 1)
	for _, id := range []evidence.SpanID{4, 2, 6, 3} {
		must(t, j.Emit(evidence.Span{ID: id, Kind: evidence.NoticeSpan, Text: "before"}))
	}
	spans, err := readRun(t, l, j.Run()).Open(t.Context())
	must(t, err)
	defer spans.Release()
	var order []string
	for e, err := range spans.All() {
		must(t, err)
		order = append(order, fmt.Sprint(e.ID, "@", e.Seq))
	}
	wantText(t, "the order", fmt.Sprint(order), "[1@1 2@3 3@5 4@2 6@4]")

	writeFile(t, j.path(), bytes.ReplaceAll(readFile(t, j.path()), []byte("before"), []byte("after!")))
	_, err = spans.Find(3)
	wantText(t, "a span that changed after it was verified", fmt.Sprint(err), "was changed while it was read")
}
