package ledger

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Journal is the chain of one run, in a file that no other process writes. A
// span is with the system when Emit returns, so it outlasts a kill.
type Journal struct {
	ledger *Ledger
	run    string
	first  Span

	mu      sync.Mutex
	file    *os.File // nil until it could be made
	live    *flock.Flock
	head    Head
	size    int64
	payload []byte // these two are only kept for their room
	line    []byte
	highest SpanID
	skipped map[SpanID]bool // the ids below highest that are not written
	stopped error

	anchoring sync.Mutex
	anchored  Head
}

func (l *Ledger) runsDir() string { return filepath.Join(l.dir, "runs") }

const journalEnding = ".jsonl"

func (l *Ledger) journalPath(run string) string { return filepath.Join(l.runsDir(), run+journalEnding) }

// liveLock is held while the run's proxy lives. Some systems would keep readers out of a locked journal.
func (l *Ledger) liveLock(run string, options ...flock.Option) *flock.Flock {
	return flock.New(filepath.Join(l.runsDir(), run+".live"), options...)
}

// NewJournal returns a journal that starts with a span. If its file cannot be made, each use tries again.
func (l *Ledger) NewJournal(first Span) *Journal {
	// Ids sort as their runs began, within a second too.
	run := strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1) + strings.ToLower(rand.Text()[:5])
	return &Journal{ledger: l, run: run, first: first, skipped: map[SpanID]bool{}}
}

// Run returns the id of the run.
func (j *Journal) Run() string { return j.run }

func (j *Journal) open() error {
	if j.stopped != nil || j.head.Seq > 0 {
		return j.stopped
	}
	if j.file == nil {
		if err := os.MkdirAll(j.ledger.runsDir(), 0o700); err != nil {
			return err
		}
		j.live = j.ledger.liveLock(j.run)
		err := j.live.Lock()
		if err == nil {
			j.file, err = os.OpenFile(j.ledger.journalPath(j.run), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		}
		if err != nil {
			return errors.Join(err, j.live.Close())
		}
	}
	return j.write(&j.first)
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
	e := j.head.next(s.Kind, j.payload)
	j.line = append(e.append(j.line[:0]), '\n')
	if _, err := j.file.WriteAt(j.line, j.size); err != nil {
		if j.file.Truncate(j.size) != nil { // a part of a line must stay the last
			j.stopped = err
		}
		return err
	}
	j.head, j.size = e.head(), j.size+int64(len(j.line))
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
	_, err := readJournal(j.ledger.journalPath(j.run), func(e Entry) error {
		same = same || bytes.HasPrefix(e.Payload, prefix) && bytes.Equal(e.Payload, payload)
		return nil
	})
	if err == nil && !same {
		return fmt.Errorf("span %d: %w", id, errImmutable)
	}
	return err
}

// Anchor puts the journal's head into the ledger if it has moved, and these too.
func (j *Journal) Anchor(also ...Payload) error { return j.anchor(running, also) }

// Close anchors the journal for the last time.
func (j *Journal) Close(also ...Payload) error {
	err := j.anchor(ended, also)
	if j.file == nil {
		return err
	}
	err = errors.Join(err, j.file.Close(), j.live.Close())
	_ = os.Remove(j.live.Path()) // one that stays is not held, which says the same
	return err
}

func (j *Journal) anchor(event string, also []Payload) error {
	j.anchoring.Lock()
	defer j.anchoring.Unlock()
	j.mu.Lock()
	err := j.open()
	head := j.head
	if event == ended {
		j.stopped = errors.New("the run has ended")
	}
	j.mu.Unlock()
	if err != nil || head == j.anchored && event != ended {
		return errors.Join(err, j.ledger.Append(also...))
	}
	if j.anchored.Seq == 0 && event != ended {
		event = started
	}
	if err := j.file.Sync(); err != nil { // or a power cut would look like tampering
		return err
	}
	if err := j.ledger.Append(append(also, anchor{j.run, event, head})...); err != nil {
		return err
	}
	j.anchored = head
	return nil
}
