package evidence

import (
	"context"
	"crypto/rand"
	"errors"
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

// Journal is the hash chain of one run, in a file that no other process writes. It is safe for concurrent use.
type Journal struct {
	store *Store
	run   string
	path  string
	first Span

	nextID    func() SpanID
	onRestore func()

	// anchorMu lets one anchor be written at a time. It is taken before mu, and held while the database is in use,
	// which mu never is.
	anchorMu sync.Mutex
	anchored chain.Head // the last head that the ledger has

	mu         sync.Mutex
	file       *os.File    // nil until it could be created
	fileInfo   os.FileInfo // of file, to tell whether path still leads to it
	liveLock   *flock.Flock
	head       chain.Head
	size       int64
	maxID      SpanID
	stopped    error // why no more spans can be written
	owesNotice bool  // the file has been restored, and no span says so yet

	payloadBuf, lineBuf []byte // reused from span to span
}

const journalSuffix = ".jsonl"

func (st *Store) runsDir() string { return filepath.Join(st.Dir, "runs") }

// JournalPath returns the path of a run's journal.
func (st *Store) JournalPath(run string) string {
	return filepath.Join(st.runsDir(), run+journalSuffix)
}

// Journals returns the ids of the runs whose journals exist, oldest first.
func (st *Store) Journals() ([]string, error) {
	files, err := os.ReadDir(st.runsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var runs []string
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), journalSuffix); ok {
			runs = append(runs, id)
		}
	}
	return runs, err
}

// NewJournal returns the journal of a new run, which starts with the span first. The file is created at first use.
// If that fails, every later use tries again.
func (st *Store) NewJournal(first Span) *Journal {
	run := newRunID()
	j := &Journal{store: st, run: run, path: st.JournalPath(run), first: first, liveLock: st.LiveLock(run)}
	j.OnRestore(func() SpanID { return j.maxID + 1 }, func() {})
	return j
}

// newRunID returns an id that sorts by the millisecond at which the run began.
func newRunID() string {
	began := time.Now().UTC().Format("20060102-150405.000")
	return strings.Replace(began, ".", "-", 1) + strings.ToLower(rand.Text()[:5])
}

// Run returns the id of the run.
func (j *Journal) Run() string { return j.run }

// Emit appends some spans, all or none. The caller has given each an id of its own. When Emit returns, the
// operating system has the spans, so a kill cannot lose them.
func (j *Journal) Emit(spans ...Span) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.ensureOpen(); err != nil {
		return err
	}
	return j.write(spans...)
}

// ensureOpen makes sure that the journal is at its path, and has its first span. The caller holds j.mu.
func (j *Journal) ensureOpen() error {
	if j.stopped != nil {
		return j.stopped
	}
	if j.file == nil {
		if err := j.create(); err != nil {
			return errors.Join(err, j.liveLock.Close())
		}
	}
	if j.head.Seq == 0 {
		if err := j.write(j.first); err != nil {
			return err
		}
	}
	return j.ensureInPlace()
}

func (j *Journal) create() error {
	if err := j.holdLiveLock(); err != nil {
		return err
	}
	var err error
	j.file, j.fileInfo, err = createJournalFile(j.path)
	return err
}

// write appends a line for each span, all or none. The caller holds j.mu.
func (j *Journal) write(spans ...Span) error {
	head, maxID := j.head, j.maxID
	j.lineBuf = j.lineBuf[:0]
	for i := range spans {
		s := &spans[i]
		var err error
		j.payloadBuf, err = s.encode(j.payloadBuf[:0])
		if err != nil {
			return err
		}
		entry := head.Next(s.Kind, j.payloadBuf)
		j.lineBuf = append(entry.Append(j.lineBuf), '\n')
		head = entry.End()
		maxID = max(maxID, s.ID)
	}
	if _, err := j.file.WriteAt(j.lineBuf, j.size); err != nil {
		// A part of a line verifies as a torn write only at the end of the file, so nothing may follow one.
		if truncateErr := j.file.Truncate(j.size); truncateErr != nil {
			j.stopped = err
		}
		return err
	}
	j.head = head
	j.size += int64(len(j.lineBuf))
	j.maxID = maxID
	return nil
}

// Anchor appends the payloads to the ledger, and with them the journal's head if that has moved.
func (j *Journal) Anchor(also ...Payload) error { return j.anchor(RunContinues, also) }

// Close anchors the journal for the last time, and ends the run.
func (j *Journal) Close(also ...Payload) error {
	err := j.anchor(RunEnded, also)
	if j.file == nil {
		return err
	}
	scratch.RemoveLock(j.liveLock)
	return errors.Join(err, j.file.Close())
}

func (j *Journal) anchor(event RunEvent, also []Payload) error {
	// A signal is the usual end of a run, and must not cost the run its last anchor.
	// The database's own timeout bounds the wait.
	ctx := context.Background()

	j.anchorMu.Lock()
	defer j.anchorMu.Unlock()
	head, file, openErr := j.prepareAnchor(event)
	if openErr != nil {
		// The head is still anchored, so that a loss shows. But nobody can vouch that the file ends there.
		event = RunContinues
	}
	if event == RunContinues && head == j.anchored {
		return errors.Join(openErr, j.store.Append(ctx, also...))
	}
	if event == RunContinues && j.anchored.Seq == 0 {
		event = RunStarted
	}
	// Without a sync, a power cut would look like tampering. A file that has been closed meanwhile
	// was replaced by restore, which has synced the copy.
	if err := file.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	if err := j.store.Append(ctx, append(also, Anchor{Run: j.run, Event: event, Head: head})...); err != nil {
		return err
	}
	j.anchored = head
	if event == RunStarted {
		j.store.ensureReserve()
	}
	return openErr
}

// prepareAnchor returns the head to anchor and the file to sync, even with an error.
// If the run is ending, the journal takes no span after that head.
func (j *Journal) prepareAnchor(event RunEvent) (chain.Head, *os.File, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.ensureOpen()
	if err == nil {
		err = j.holdLiveLock()
	}
	if event == RunEnded {
		j.stopped = errors.New("the run has ended")
	}
	return j.head, j.file, err
}
