package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	"golang.org/x/text/encoding/unicode"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// eachChange changes each byte of some lines in turn, to what is most likely to pass for it.
func eachChange(lines [][]byte, try func(seq, at int, to byte)) {
	for i, line := range lines {
		for at, b := range bytes.TrimSuffix(line, []byte("\n")) {
			others := []byte{b ^ 0x20, b ^ 0x80, ' ', '\n', 0}
			for _, to := range []byte{b ^ 1, others[(i+at)%len(others)]} {
				if to != b {
					try(i+1, at, to)
				}
			}
		}
	}
}

func changed(lines [][]byte, seq, at int, to byte) []byte {
	data := bytes.Join(lines, nil)
	data[len(bytes.Join(lines[:seq-1], nil))+at] = to
	return data
}

func TestAnyChangedByteIsNamed(t *testing.T) {
	t.Run("export", func(t *testing.T) {
		t.Parallel()
		lines := linesOf(exported(t, filled(t, 3)))
		eachChange(lines, func(seq, at int, to byte) {
			wantText(t, fmt.Sprint("byte ", at, " as ", to), verdict(VerifyExport(bytes.NewReader(changed(lines, seq, at, to)))),
				brokenAt(seq))
		})
	})
	t.Run("database", func(t *testing.T) {
		t.Parallel()
		l := filled(t, 3)
		lines, sound := linesOf(exported(t, l)), readFile(t, l.store.Path())
		eachChange(lines, func(seq, at int, to byte) {
			data := bytes.Clone(sound)
			data[bytes.Index(sound, bytes.TrimSpace(lines[seq-1]))+at] = to
			writeFile(t, l.store.Path(), data)
			wantText(t, fmt.Sprint("byte ", at, " as ", to), verdict(l.Verify(t.Context())), brokenAt(seq))
		})
	})
	t.Run("journal, anchored or not", func(t *testing.T) {
		t.Parallel()
		l := filled(t, 0)
		j := journalOf(t, l, 2, 3)
		j.crash(t)
		lines := linesOf(readFile(t, j.path()))
		eachChange(lines, func(seq, at int, to byte) {
			writeFile(t, j.path(), changed(lines, seq, at, to))
			wantText(t, fmt.Sprint("byte ", at, " as ", to), verdict(l.Verify(t.Context())), "run "+j.Run()+": "+brokenAt(seq))
		})
	})
}

func TestRemovedAndReorderedEntriesAreNamed(t *testing.T) {
	t.Parallel()
	const n = 4
	l, withRun := filled(t, n), filled(t, 0)
	j := journalOf(t, withRun, 1, n)
	must(t, j.Close())
	entries, spans, sound := linesOf(exported(t, l)), linesOf(readFile(t, j.path())), readFile(t, l.store.Path())
	for _, c := range []struct {
		order string
		seq   int
	}{
		{"234", 1}, {"134", 2}, {"124", 3}, {"14", 2}, {"2134", 1}, {"1324", 2}, {"1243", 3}, {"4231", 1},
		{"12234", 3}, {"12344", 5},
	} {
		arrange := func(lines [][]byte) (arranged [][]byte) {
			for _, digit := range c.order {
				arranged = append(arranged, lines[digit-'1'])
			}
			return arranged
		}
		wantText(t, "the export "+c.order, verdict(VerifyExport(bytes.NewReader(bytes.Join(arrange(entries), nil)))),
			brokenAt(c.seq))
		writeFile(t, j.path(), bytes.Join(arrange(spans), nil))
		wantText(t, "the journal "+c.order, verdict(withRun.Verify(t.Context())), brokenAt(c.seq))
		writeFile(t, l.store.Path(), sound)
		store(t, l, arrange(entries))
		wantText(t, "the database "+c.order, verdict(l.Verify(t.Context())), brokenAt(c.seq))
	}
	for seq := 1; seq <= n; seq++ {
		writeFile(t, l.store.Path(), sound)
		tamper(t, l, func(b *bbolt.Bucket) error { return b.Delete(keyOf(uint64(seq))) })
		must(t, l.store.Append(t.Context(), evidence.Action{}))
		wantText(t, "a deleted key", verdict(l.Verify(t.Context())), brokenAt(seq))
		var out bytes.Buffer
		count, err := l.Export(t.Context(), &out)
		wantText(t, "its export", fmt.Sprint(count, " ", err), fmt.Sprint(n, " ", brokenAt(seq)))
		wantText(t, "its export", verdict(VerifyExport(&out)), brokenAt(seq))
	}
}

// store replaces the entries, with keys and a count to match.
func store(t *testing.T, l *Ledger, lines [][]byte) {
	tamper(t, l, func(b *bbolt.Bucket) (err error) {
		for seq := range b.Sequence() {
			err = errors.Join(err, b.Delete(keyOf(seq+1)))
		}
		for i, line := range lines {
			err = errors.Join(err, b.Put(keyOf(uint64(i+1)), bytes.TrimSpace(line)))
		}
		return errors.Join(err, b.SetSequence(uint64(len(lines))))
	})
}

// rebuilt changes a text in a chain, and makes every hash fit.
func rebuilt(lines [][]byte, old, new string) (forged [][]byte) {
	var head chain.Head
	for _, line := range lines {
		e, _ := chain.Parse(bytes.TrimSpace(line))
		e = head.Next(e.Kind, bytes.ReplaceAll(e.Payload, []byte(old), []byte(new)))
		forged, head = append(forged, append(e.Append(nil), '\n')), e.End()
	}
	return forged
}

func checkpointsIn(t *testing.T, text, key string) ([]Checkpoint, error) {
	path := filepath.Join(t.TempDir(), "heads.txt")
	writeFile(t, path, []byte(text))
	return ReadCheckpoints(path, key)
}

func TestACheckpointCatchesARebuiltChainAndACutTail(t *testing.T) {
	t.Parallel()
	l := filled(t, 4)
	text, err := l.Checkpoint(t.Context())
	must(t, err)
	heads, err := checkpointsIn(t, string(text), l.Key())
	must(t, err)
	must(t, l.store.Append(t.Context(), evidence.Action{}))
	lines := linesOf(exported(t, l))
	for want, lines := range map[string][][]byte{
		"intact to 5.": lines,
		"intact to 4.": lines[:4],
		brokenAt(4) + " the checkpoint has another hash":                   rebuilt(lines, "test", "best"),
		brokenAt(3) + " the checkpoint has 4 entries, so the tail was cut": lines[:2],
	} {
		store(t, l, lines)
		wantText(t, "without it", verdict(l.Verify(t.Context())), "intact")
		wantText(t, "the database", verdict(l.Verify(t.Context(), heads...)), want)
		wantText(t, "the export", verdict(VerifyExport(bytes.NewReader(bytes.Join(lines, nil)), heads...)), want)
	}
	must(t, os.Remove(l.store.Path()))
	wantText(t, "no database", verdict(l.Verify(t.Context(), heads...)), brokenAt(1))
	wantText(t, "nothing at all", verdict(l.Verify(t.Context())), "incomplete")
}

func resavings(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	return map[string]string{
		"BOM": "\ufeff" + text, "CRLF": crlf, "UTF-16": wide, "no last line end": strings.TrimSpace(text),
		"indents and blank lines": "\n\t" + strings.ReplaceAll(text, "\n", " \n\n  "),
		"spaces":                  strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(text),
	}
}

func TestFilesThatWereSavedAnewStillVerify(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	text, err := l.Checkpoint(t.Context())
	must(t, err)
	checkpoints := resavings(t, string(text)+string(text))
	for how, export := range resavings(t, string(exported(t, l))) {
		heads, err := checkpointsIn(t, checkpoints[how], l.Key())
		wantText(t, how, fmt.Sprint(len(heads), err), "2 <nil>")
		wantText(t, how, verdict(VerifyExport(strings.NewReader(export), heads...)), "intact to 3.")
	}
	spaced := bytes.Replace(exported(t, l), []byte(" 2"), []byte("  2"), 1)
	wantText(t, "a space in a string", verdict(VerifyExport(bytes.NewReader(spaced))),
		brokenAt(2)+" payload does not match its recorded hash")
}

func TestForgedCheckpointsAreRefused(t *testing.T) {
	t.Parallel()
	l, other := filled(t, 3), filled(t, 3)
	text, errOwn := l.Checkpoint(t.Context())
	foreign, errOther := other.Checkpoint(t.Context())
	must(t, errors.Join(errOwn, errOther))
	_, err := checkpointsIn(t, string(foreign), l.Key())
	wantText(t, "another ledger's", fmt.Sprint(err), "signed by another key")
	_, err = checkpointsIn(t, strings.Replace(string(foreign), other.Key(), l.Key(), 1), l.Key())
	wantText(t, "another ledger's under this key", fmt.Sprint(err), "does not match its signature")
	for _, junk := range []string{"", "hello", string(text) + string(text[:40])} {
		_, err = checkpointsIn(t, junk, "")
		wantText(t, junk, fmt.Sprint(err), "is not a checkpoint")
	}
	path := filepath.Join(t.TempDir(), "heads.txt")
	for at := range len(text) - len("x=\n") { // base64 leaves bits of its last digit unused
		forged := slices.Concat(text, text)
		forged[len(text)+at] ^= 1
		writeFile(t, path, forged)
		if _, err := ReadCheckpoints(path, ""); err == nil {
			t.Errorf("this passes:\n%s", forged)
		}
	}
}

func TestABrokenChainGetsNoCheckpoint(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, func(b *bbolt.Bucket) error { return b.Put(keyOf(2), []byte("{}")) })
	_, err := l.Checkpoint(t.Context())
	wantText(t, "the checkpoint", fmt.Sprint(err), brokenAt(2))
}

func TestALedgerOfSeveralBatches(t *testing.T) {
	t.Parallel()
	l, big := filled(t, 0), evidence.Action{Reason: strings.Repeat("x", 4<<20)}
	must(t, l.store.Append(t.Context(), big, big, evidence.Action{}))
	wantText(t, "the ledger", verdict(l.Verify(t.Context())), "intact to 3.")
}
