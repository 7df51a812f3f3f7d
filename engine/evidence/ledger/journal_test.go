package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
)

func TestATornTailIsNotTampering(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	j := journalOf(t, l, 2, 3)
	j.crash(t)
	whole := readFile(t, j.path())
	lines := linesOf(whole)
	anchored := len(lines[0]) + len(lines[1])
	for end := range whole {
		for _, zeros := range []int{0, 9} {
			what := fmt.Sprint("cut at ", end, " with zeros: ", zeros)
			writeFile(t, j.path(), slices.Concat(whole[:end], make([]byte, zeros)))
			v, err := l.Verify(t.Context())
			if end < anchored {
				wantText(t, what, verdict(v, err), brokenAt(1+bytes.Count(whole[:end], []byte("\n"))))
				continue
			}
			wantText(t, what, verdict(v, err), "intact")
			wantText(t, what, fmt.Sprintln(v.Runs[0].State, v.Runs[0].Spans, v.Runs[0].Torn),
				fmt.Sprintln(Interrupted, 2, end > anchored || zeros > 0))
		}
	}
	last := string(bytes.TrimSpace(lines[2]))
	for _, tail := range []string{
		"junk", string(lines[0][:50]), last + "x", last[:50] + "\x01", string(bytes.Replace([]byte(last),
			[]byte("true"), []byte("null"), 1)),
	} {
		writeFile(t, j.path(), slices.Concat(whole[:anchored], []byte(tail)))
		wantText(t, tail, verdict(l.Verify(t.Context())), brokenAt(3))
	}
}

func TestAJournalIsHeldToItsAnchors(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	j := journalOf(t, l, 1, 3)
	must(t, j.Close())
	whole := readFile(t, j.path())
	ended, err := chain.ReadFile(j.path(), func(chain.Entry) error { return nil })
	must(t, err)
	lines, more := linesOf(whole), ended.Next(evidence.NoticeSpan, []byte(`{"id":4}`)).Append(nil)
	for _, c := range []struct {
		data []byte
		want string
	}{
		{whole, "intact"},
		{whole[:len(whole)-9], brokenAt(3) + " the ledger has 3 spans, so the tail was cut"},
		{bytes.Join(lines[:2], nil), brokenAt(3)},
		{bytes.Join(rebuilt(lines, "12", "13"), nil), "was rewritten"},
		{slices.Concat(whole, more, []byte("\n")), brokenAt(4) + " it was added after the run had ended"},
		{slices.Concat(whole, more[:30]), brokenAt(4)},
	} {
		writeFile(t, j.path(), c.data)
		wantText(t, string(c.data), verdict(l.Verify(t.Context())), c.want)
	}
	must(t, os.Remove(j.path()))
	wantText(t, "no journal", verdict(l.Verify(t.Context())), "the journal is gone")
	must(t, os.Mkdir(j.path(), 0o700))
	wantText(t, "a directory", verdict(l.Verify(t.Context())), "incomplete: run "+j.Run())
	must(t, os.Remove(j.path()))
	writeFile(t, j.path(), whole)
	writeFile(t, l.store.JournalPath("planted"), whole)
	wantText(t, "a planted journal", verdict(l.Verify(t.Context())),
		"incomplete: run planted: no entry of the ledger vouches")
}

func TestPrune(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	live, done := journalOf(t, l, 1, 2), journalOf(t, l, 1, 2)
	crashed, broken := journalOf(t, l, 1, 2), journalOf(t, l, 1, 2)
	must(t, errors.Join(done.Close(), broken.Close()))
	crashed.crash(t)
	sound := readFile(t, broken.path())
	writeFile(t, broken.path(), sound[1:])
	stale, err := l.Runs(t.Context())
	must(t, err)
	for j, want := range map[journal]string{
		live: "false <nil>", done: "true <nil>", crashed: "true <nil>", broken: "false run ",
	} {
		r, err := l.Find(t.Context(), j.Run())
		must(t, err)
		early, _ := r.Prunable(t.Context(), time.Now().Add(-time.Hour))
		pruned, err := r.Prunable(t.Context(), time.Now().Add(time.Hour))
		if pruned {
			_, err = l.Prune(t.Context(), []*Run{r}, "")
		}
		_, errStat := os.Stat(j.path())
		wantText(t, "pruning", fmt.Sprint(early, errStat != nil == pruned, pruned, err), "false true "+want)
	}
	writeFile(t, broken.path(), sound)
	wantText(t, "what is left", verdict(l.Verify(t.Context())), "intact")
	for _, r := range stale { // as a reader beside the pruning has them
		must(t, r.Read(t.Context(), nil))
	}
}

func TestAReaderSeesWhatARunDidMeanwhile(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	ending, starting := journalOf(t, l, 1, 2), journalOf(t, l, 0, 2)
	all, err := l.Runs(t.Context())
	must(t, errors.Join(err, ending.Close(), starting.Anchor()))
	starting.crash(t)
	for _, r := range all {
		must(t, r.Read(t.Context(), nil))
		wantText(t, "the run", fmt.Sprintln(r.State, r.Unanchored),
			map[string]string{ending.Run(): "ended 0", starting.Run(): "interrupted 0"}[r.ID])
	}
}

func TestTheLastRunIsTheLatestWithinASecond(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	for range 8 {
		time.Sleep(2 * time.Millisecond)
		j := journalOf(t, l, 0, 2)
		r, err := l.Find(t.Context(), "last")
		must(t, err)
		wantText(t, "the last run", r.ID, j.Run())
	}
}
