package serve_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
)

func TestUnsoundLedgerGivesNoVerdict(t *testing.T) {
	for state, spoil := range map[string]func(*testing.T, string){
		"broken": func(t *testing.T, path string) { tamper(t, path, "Lists notes") },
		"damaged": func(t *testing.T, path string) {
			check(t, os.WriteFile(path, []byte(strings.Repeat("x", 1<<15)), 0o600))
		},
	} {
		t.Run(state, func(t *testing.T) {
			l, run := history(t)
			spoil(t, l.Path())
			s := listen(t, nil)
			contains(t, s.get(t, "/api/ledger", 200), `"state": "`+state)
			contains(t, s.get(t, "/ledger", 200), "ledger "+state)
			for _, path := range []string{"/servers", "/servers/" + honest.ID(), "/runs", "/runs/" + run, "/ledger/1"} {
				contains(t, s.get(t, path, 503), "The evidence is "+state)
				s.get(t, "/api"+path, 503)
			}
			text, isError := connect(t, overStdio(t), "2026-07-28").ask(t, map[string]any{"server": honest.Name})
			contains(t, text, "the ledger is "+state)
			if !isError {
				t.Error("the refusal is not an error")
			}
		})
	}
}

// The monitor reads only what is new, so it would never notice.
func TestChangeToWhatWasAlreadyRead(t *testing.T) {
	l, _ := history(t)
	s := listen(t, nil)
	s.get(t, "/servers/"+honest.ID(), 200)
	tamper(t, l.Path(), "Lists notes")
	s.await(t, "/api/ledger", `"state": "broken"`)
	s.get(t, "/servers/"+honest.ID(), 503)
}

func TestBrokenJournalAffectsOnlyItsRun(t *testing.T) {
	l, run := history(t)
	tamper(t, filepath.Join(filepath.Dir(l.Path()), "runs", run+".jsonl"), "untrusted")
	s := listen(t, nil)
	contains(t, s.get(t, "/", 200), "The evidence is broken", honest.Name)
	contains(t, s.get(t, "/runs", 200), "journal broken")
	contains(t, s.get(t, "/runs/"+run, 200), "This journal is broken", "read_inbox")
}

func TestNewEvidenceAppears(t *testing.T) {
	l, _ := history(t)
	s := listen(t, nil)
	contains(t, s.get(t, "/api/servers", 200), `"dangerous": 1`)
	check(t, l.Append(t.Context(), probed(honest, 3), found(honest, "INJ-001", "", poison)))
	contains(t, s.get(t, "/api/servers/"+honest.ID(), 200), `"verdict": "dangerous"`)
	s.await(t, "/api/servers", `"dangerous": 2`)
}

func (s site) await(t *testing.T, path, text string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !strings.Contains(s.get(t, path, 200), text) {
		time.Sleep(20 * time.Millisecond)
		if time.Now().After(deadline) {
			t.Fatalf("%s never held %s", path, text)
		}
	}
}

func TestWritersRaiseNoAlarm(t *testing.T) {
	l, _ := history(t)
	s, done := listen(t, nil), make(chan error)
	go func() {
		var err error
		for range 20 {
			j := l.NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan})
			err = errors.Join(err, j.Anchor(), l.Append(t.Context(), probed(honest, 2)),
				j.Emit(evidence.Span{ID: 2, Kind: evidence.PromptSpan}), j.Close())
		}
		done <- err
	}()
	for {
		contains(t, s.get(t, "/servers/"+honest.ID(), 200), "ledger intact")
		select {
		case err := <-done:
			check(t, err)
			return
		default:
		}
	}
}
