package evidence

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/scratch"
)

// Journal is the chain of one run, in a file that no other process writes. A
// span is with the system when Emit returns, so it outlasts a kill.
type Journal struct {
	store *Store
	run   string
	path  string
	first Span

	nextID    func() SpanID
	onRestore func()

	mu       sync.Mutex
	file     *os.File    // nil until it could be made
	identity os.FileInfo // of file
	live     *flock.Flock
	head     chain.Head
	size     int64
	payload  []byte // these two are only kept for their room
	line     []byte
	highest  SpanID
	skipped  map[SpanID]bool // the ids below highest that are not written
	stopped  error

	owesNotice bool // the file has been restored, and no span says so yet

	anchoring sync.Mutex
	anchored  chain.Head
}

func (st *Store) runsDir() string { return filepath.Join(st.Dir, "runs") }

const journalEnding = ".jsonl"

// Journals returns the ids of the runs that have a file.
func (st *Store) Journals() (runs []string, _ error) {
	files, err := os.ReadDir(st.runsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), journalEnding); ok {
			runs = append(runs, id)
		}
	}
	return runs, err
}

// JournalPath returns the file of a run.
func (st *Store) JournalPath(run string) string {
	return filepath.Join(st.runsDir(), run+journalEnding)
}

// NewJournal returns a journal that starts with a span. If its file cannot be made, each use tries again.
func (st *Store) NewJournal(first Span) *Journal {
	// Ids sort as their runs began, within a second too.
	run := strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1) + strings.ToLower(rand.Text()[:5])
	j := &Journal{
		store: st, run: run, path: st.JournalPath(run), first: first, live: st.LiveLock(run), skipped: map[SpanID]bool{},
	}
	j.OnRestore(func() SpanID { return j.highest + 1 }, func() {})
	return j
}

// Run returns the id of the run.
func (j *Journal) Run() string { return j.run }

// open makes sure that the journal is at its path, and has its first span.
func (j *Journal) open() error {
	if j.stopped != nil {
		return j.stopped
	}
	if j.head.Seq > 0 {
		return j.checkInPlace()
	}
	if j.file == nil {
		err := j.holdLiveLock()
		if err == nil {
			j.file, j.identity, err = createJournalFile(j.path)
		}
		if err != nil {
			return errors.Join(err, j.live.Close())
		}
	}
	if err := j.write(&j.first); err != nil {
		return err
	}
	return j.checkInPlace() // the file may be from an earlier try
}

// errImmutable reports a span whose id another already has.
var errImmutable = errors.New("another span has this id")

// Emit appends a span, unless the journal already has that very span.
func (j *Journal) Emit(s Span) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.open(); err != nil {
		return err
	}
	return j.write(&s)
}

func (j *Journal) write(s *Span) (err error) {
	if j.payload, err = s.encode(j.payload[:0]); err != nil {
		return err
	}
	if j.head.Seq > 0 && s.ID <= j.highest && !j.skipped[s.ID] {
		return j.compare(s.ID, j.payload)
	}
	e := j.head.Next(s.Kind, j.payload)
	j.line = append(e.Append(j.line[:0]), '\n')
	if _, err := j.file.WriteAt(j.line, j.size); err != nil {
		if j.file.Truncate(j.size) != nil { // a part of a line must stay the last
			j.stopped = err
		}
		return err
	}
	j.head, j.size = e.End(), j.size+int64(len(j.line))
	for id := j.highest + 1; id < s.ID; id++ {
		j.skipped[id] = true
	}
	delete(j.skipped, s.ID)
	j.highest = max(j.highest, s.ID)
	return nil
}

// compare reads the file, so that memory need not grow with the run.
func (j *Journal) compare(id SpanID, payload []byte) error {
	prefix, same := fmt.Appendf(nil, `{"id":%d,`, id), false
	_, err := chain.ReadFile(j.path, func(e chain.Entry) error {
		same = same || bytes.HasPrefix(e.Payload, prefix) && bytes.Equal(e.Payload, payload)
		return nil
	})
	if err == nil && !same {
		return fmt.Errorf("span %d: %w", id, errImmutable)
	}
	return err
}

// Anchor puts the journal's head into the ledger if it has moved, and these too.
func (j *Journal) Anchor(also ...Payload) error { return j.anchor(RunContinues, also) }

// Close anchors the journal for the last time.
func (j *Journal) Close(also ...Payload) error {
	err := j.anchor(RunEnded, also)
	if j.file == nil {
		return err
	}
	scratch.RemoveLock(j.live)
	return errors.Join(err, j.file.Close())
}

func (j *Journal) anchor(event string, also []Payload) error {
	j.anchoring.Lock()
	defer j.anchoring.Unlock()
	j.mu.Lock()
	openErr := j.open()
	if openErr == nil {
		openErr = j.holdLiveLock()
	}
	head, file := j.head, j.file
	if event == RunEnded {
		j.stopped = errors.New("the run has ended")
	}
	j.mu.Unlock()
	if openErr != nil && event == RunEnded {
		event = RunContinues // the head is still anchored, so that a loss shows; but the file may not end there
	}
	if head == j.anchored && event != RunEnded {
		return errors.Join(openErr, j.store.Append(context.Background(), also...))
	}
	if j.anchored.Seq == 0 && event != RunEnded {
		event = RunStarted
	}
	// Without a sync, a power cut would look like tampering. A file that is closed has been restored, with a sync.
	if err := file.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	if err := j.store.Append(context.Background(), append(also, Anchor{Run: j.run, Event: event, Head: head})...); err != nil {
		return err
	}
	j.anchored = head
	if event == RunStarted {
		j.store.keepReserve()
	}
	return openErr
}
