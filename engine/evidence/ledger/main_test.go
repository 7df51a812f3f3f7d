package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// writeFile does not truncate first, which makes some file systems flush.
func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = f.Write(data)
	must(t, errors.Join(err, f.Truncate(int64(len(data))), f.Close()))
}

// filled returns a ledger of n entries.
func filled(t testing.TB, n int) *Ledger {
	l := &Ledger{&evidence.Store{Dir: t.TempDir()}}
	var payloads []evidence.Payload
	for i := range n {
		payloads = append(payloads, evidence.Action{Action: "test", Reason: fmt.Sprintf("é %d", i+1)})
	}
	must(t, l.store.Append(t.Context(), payloads...))
	return l
}

func exported(t testing.TB, l *Ledger) []byte {
	var b bytes.Buffer
	_, err := l.Export(t.Context(), &b)
	must(t, err)
	return b.Bytes()
}

func linesOf(data []byte) [][]byte { return slices.Collect(bytes.Lines(data)) }

// tamper changes the entries as someone with bbolt's own tools would.
func tamper(t testing.TB, l *Ledger, change func(*bbolt.Bucket) error) {
	db, err := bbolt.Open(l.store.Path(), 0o600, nil)
	must(t, err)
	err = db.Update(func(tx *bbolt.Tx) error { return change(tx.Bucket([]byte(entriesBucket))) })
	must(t, errors.Join(err, db.Close()))
}

// verdict is a verification in one line.
func verdict(v *Verification, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case len(v.Broken) > 0:
		return v.Broken[0].Error()
	case len(v.Incomplete) > 0:
		return "incomplete: " + v.Incomplete[0]
	}
	return fmt.Sprintf("intact to %d.", v.Head.Seq)
}

func brokenAt(seq int) string { return fmt.Sprintf("chain broken at seq=%d:", seq) }

func wantText(t testing.TB, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Fatalf("%s: got %q, want %q", what, got, part)
	}
}

// journalOf returns a journal of n spans, the first few of which are anchored.
func journalOf(t testing.TB, l *Ledger, anchored, n int) journal {
	j := journal{l.store.NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan}), l.store}
	for id := 1; id <= n; id++ {
		if id > 1 {
			must(t, j.Emit(evidence.Span{
				ID: evidence.SpanID(id), Kind: evidence.DecisionSpan, Text: "é\"\n", Bytes: 12, IsError: true,
			}))
		}
		if id == anchored {
			must(t, j.Anchor())
		}
	}
	return j
}

type journal struct {
	*evidence.Journal
	store *evidence.Store
}

// crash leaves what a kill would: a lock's file that no process holds.
func (j journal) crash(t testing.TB) {
	live := j.store.LiveLock(j.Run()).Path()
	must(t, errors.Join(os.Remove(live), os.WriteFile(live, nil, 0o600)))
}

func (j journal) path() string { return j.store.JournalPath(j.Run()) }

// The layout of the database, as a tool of bbolt's would see it.
const entriesBucket, pageHeader, elementSize = "entries/1", 16, 16

var native = binary.NativeEndian

func keyOf(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }
