package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/database"
)

// survive puts a database in place, and returns the verdict on it. No use of it may panic, hang or keep it locked.
func survive(t *testing.T, l *Ledger, data []byte) string {
	t.Helper()
	writeFile(t, l.store.Path(), data)
	got := verdict(l.Verify(t.Context()))
	for _, err := range []error{
		l.store.Append(t.Context(), evidence.Surface{}, evidence.Action{}), l.store.CheckEnd(t.Context()),
	} {
		if err != nil && !errors.Is(err, database.ErrDamaged) {
			t.Fatalf("after %q: %v", got, err)
		}
	}
	return got
}

func TestADamagedDatabaseIsAClearError(t *testing.T) {
	t.Parallel()
	const n, damaged = 30, "the database is damaged"
	l, size := filled(t, n-1), os.Getpagesize()
	must(t, l.store.Append(t.Context(), evidence.Action{Reason: strings.Repeat("x", 3*size)}))
	for range 4 { // so that there is a branch, whatever the size of a page
		must(t, l.store.Append(t.Context(), evidence.Action{Reason: strings.Repeat("x", size/2)}))
	}
	sound, whole, random := readFile(t, l.store.Path()), verdict(l.Verify(t.Context())), rand.NewChaCha8([32]byte{})
	var branch, freelist, used int
	must(t, database.File{Path: l.store.Path()}.Transact(t.Context(), true, func(tx *bbolt.Tx) error {
		branch, used = int(tx.Bucket([]byte(entriesBucket)).Root()), int(tx.Size())
		freelist = int(native.Uint64(sound[(tx.ID()-1)%2*size+pageHeader+32:]))
		return nil
	}))
	with := func(at int, b ...byte) []byte {
		data := bytes.Clone(sound)
		copy(data[at:], b)
		return data
	}
	number := func(n int) []byte { return native.AppendUint64(nil, uint64(n)) }
	children := int(native.Uint16(sound[branch*size+10:]))
	for what, data := range map[string][]byte{
		"text":                        []byte("not a database"),
		"zeros":                       make([]byte, len(sound)),
		"a cycle at the start":        with(branch*size+pageHeader+8, number(branch)...),
		"a cycle at the end":          with(branch*size+pageHeader+children*elementSize-8, number(branch)...),
		"a page without end":          with(branch*size+12, 0xff, 0xff, 0xff, 0xff),
		"a key without end":           with(branch*size+pageHeader+4, 0x7f, 0xff, 0xff, 0x7f),
		"a free list without end":     with(freelist*size+10, append([]byte{0xff, 0xff, 0, 0, 0, 0}, number(1<<30)...)...),
		"a page both free and in use": with(freelist*size+pageHeader, number(branch)...),
		"a bucket of another name":    bytes.ReplaceAll(sound, []byte(entriesBucket), []byte("entries/2")),
	} {
		wantText(t, what, survive(t, l, data), damaged)
		wantText(t, what+", after an append", verdict(l.Verify(t.Context())), damaged)
	}
	for end := 100; end < used; end += size / 2 {
		wantText(t, fmt.Sprint("cut at ", end), survive(t, l, sound[:end]), damaged)
	}
	// What is free may change, but nothing may pass for a shorter chain.
	noLoss := func(what string, data []byte) {
		if got := survive(t, l, data); strings.HasPrefix(got, "intact") && got != whole {
			t.Errorf("%s: %s", what, got)
		}
	}
	for at := 0; at < used; at += size {
		junk := make([]byte, size)
		noLoss(fmt.Sprint("zeros at ", at), with(at, junk...))
		_, _ = random.Read(junk)
		noLoss(fmt.Sprint("junk at ", at), with(at, junk...))
		noLoss(fmt.Sprint("junk after the header at ", at), with(at+pageHeader, junk[pageHeader:]...))
		for range 8 {
			at := at + rand.New(random).IntN(96)
			noLoss(fmt.Sprint("a byte at ", at), with(at, byte(random.Uint64())))
		}
	}
}

func TestALostCommitIsReported(t *testing.T) {
	t.Parallel()
	l := filled(t, 2)
	must(t, l.store.Append(t.Context(), evidence.Action{}))
	data := readFile(t, l.store.Path())
	data[os.Getpagesize()+pageHeader+20] ^= 1
	wantText(t, "the verdict", survive(t, l, data), "its last entries may be lost")
}

func TestAnAppendOverwritesNothing(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	before := exported(t, l)
	tamper(t, l, func(b *bbolt.Bucket) error { return b.SetSequence(1) })
	must(t, l.store.Append(t.Context(), evidence.Action{}))
	wantText(t, "the export", string(exported(t, l)), string(before))
}

func TestWritersMakeOneDatabase(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	var writers sync.WaitGroup
	for range 6 {
		writers.Go(func() {
			if err := l.store.Append(t.Context(), evidence.Surface{}, evidence.Action{}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantText(t, "six actions and one surface", verdict(l.Verify(t.Context())), "intact to 7.")
	if files, _ := os.ReadDir(l.store.Dir); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func BenchmarkAppend(b *testing.B) {
	l := filled(b, 100_000)
	for b.Loop() {
		must(b, l.store.Append(b.Context(), evidence.Action{}))
	}
}

func BenchmarkVerify(b *testing.B) {
	l := filled(b, 100_000)
	for b.Loop() {
		wantText(b, "the ledger", verdict(l.Verify(b.Context())), "intact")
	}
}

func TestCancellationEndsTheWaitForTheDatabase(t *testing.T) {
	t.Parallel()
	l := filled(t, 1)
	db, err := bbolt.Open(l.store.Path(), 0o600, nil)
	must(t, err)
	defer db.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := l.Verify(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a locked ledger gave %v", err)
	}
}

func TestACancelledReadIsNotBrokenEvidence(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	j := journalOf(t, l, 1, 2)
	must(t, j.Close())
	stale, current := readRun(t, l, j.Run()), readRun(t, l, j.Run())
	_, err := l.Prune(t.Context(), []*Run{current}, "")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := stale.Read(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a run that was pruned meanwhile gave %v", err)
	}
}
