package conversation

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A log's file is a line of random text, and then a record on each line. Records are only appended, so a
// reader needs just the file's size to know that it is up to date. A file that has grown too large is
// rewritten in place, under a new first line. An empty line only makes the readers look again.

const (
	logSuffix  = ".log"
	headerSize = 26 + len("\n") // of rand.Text
	maxLogSize = 8 << 20
	// keptPerKind is how many bytes of each kind of text outlast a rewrite. A larger text is not stored.
	keptPerKind = 3 << 20
)

// record is the whole state, which replaces any earlier one, or else some sealed texts.
type record struct {
	State      *State   `json:"state,omitzero"`
	Kind       textKind `json:"kind,omitzero"`
	Generation int      `json:"generation,omitzero"`
	Sealed     []byte   `json:"sealed,omitzero"`
}

func (r record) appendTo(lines []byte) []byte {
	line, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // any record can be written
	return append(append(lines, line...), '\n')
}

// Log is one process's view of a conversation. It is not safe for concurrent use.
type Log struct {
	store *Store
	ref   Ref // has an ID once the log has been read

	file    *os.File // nil before the first read, and after a failure
	header  []byte
	version fileVersion // as far as the file has been read
	state   State
	unread  []record // the texts that TakeTexts has yet to return
}

// fileVersion differs after any write to a file.
type fileVersion struct {
	size, modified int64
	deleted        bool
}

// Log returns the log of a conversation. The file is opened at first use, and made if the conversation is new.
func (s *Store) Log(ref Ref) *Log { return &Log{store: s, ref: ref} }

// Close releases the file. The log opens it again if it is used further.
func (l *Log) Close() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

// State returns the state as it was last read. The caller must not change what it points to.
func (l *Log) State() State { return l.state }

// Refresh reads what others have stored. If that is nothing, it costs one system call.
func (l *Log) Refresh() (changed bool, _ error) {
	if l.file != nil {
		version, err := versionOf(l.file)
		if err == nil && version == l.version {
			return false, nil
		}
	}
	return true, l.locked(l.load)
}

// Update reads what others have stored, lets change alter the state, and stores that with the texts that change
// returns. No other process comes between.
func (l *Log) Update(change func(*State) Texts) error {
	return l.locked(func() error {
		if err := l.load(); err != nil {
			return err
		}
		return l.write(change)
	})
}

// TakeTexts returns the texts that still count, of those that others have stored since the last call.
// It may return a text again.
func (l *Log) TakeTexts() Texts {
	var texts Texts
	byKind := texts.byKind()
	for _, r := range l.unread {
		if list := byKind[r.Kind]; list != nil && r.Generation == l.state.generation(r.Kind) {
			*list = append(*list, l.ref.key.open(r.Kind, r.Sealed)...)
		}
	}
	l.unread = nil
	return texts
}

func (l *Log) locked(do func() error) error {
	if err := l.store.locked(do); err != nil {
		l.Close() // so that the next Refresh tries again
		return fmt.Errorf("failed to use the stored conversation: %w", err)
	}
	return nil
}

// The methods below need the store's lock held.

// load brings the log up to date, and moves it to the conversation that its client is in.
func (l *Log) load() error {
	if l.ref.Client != "" {
		if err := l.followClient(); err != nil {
			return err
		}
	}
	if l.file == nil {
		return l.open(l.state.Taint)
	}
	if err := l.read(); err != nil || !l.version.deleted {
		return err
	}
	// To delete the file is no reset, even if another process has made a new one since.
	known := l.state.Taint
	l.Close()
	if err := l.open(known); err != nil {
		return err
	}
	return l.write(Taints(known))
}

// open opens and reads the file. If the conversation is unknown, it starts with the given taint.
func (l *Log) open(ifUnknown *Taint) error {
	path := l.store.path(l.ref.ID + logSuffix)
	err := os.Chtimes(path, time.Time{}, time.Now()) // keeps the file from being pruned
	if errors.Is(err, fs.ErrNotExist) {
		err = l.create(path, ifUnknown)
	}
	if err != nil {
		return err
	}
	l.file, err = os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	l.header = nil
	return l.read()
}

func (l *Log) create(path string, taint *Taint) error {
	source, err := os.ReadFile(l.store.path(l.ref.ID))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case len(source) == 0:
		taint = nil
	default:
		taint = &Taint{Source: string(source) + ", earlier in this conversation"}
	}
	if err := os.WriteFile(path, record{State: &State{Taint: taint}}.appendTo(newHeader()), 0o600); err != nil {
		_ = os.Remove(path) // half a file would count as damaged
		return err
	}
	return nil
}

func newHeader() []byte { return []byte(rand.Text()[:headerSize-1] + "\n") }

// read reads the records that have been appended or, if the file has been rewritten, all records.
func (l *Log) read() error {
	version, err := versionOf(l.file)
	if err != nil {
		return err
	}
	header := make([]byte, min(int64(headerSize), version.size))
	if _, err := l.file.ReadAt(header, 0); err != nil {
		return err
	}
	from := l.version.size
	if l.header == nil || !bytes.Equal(header, l.header) || version.size < from {
		from = int64(len(header))
		l.state = State{Taint: damagedRecord} // unless the file has a state
		l.unread = nil
	}
	lines := make([]byte, version.size-from)
	if _, err := l.file.ReadAt(lines, from); err != nil {
		return err
	}
	l.apply(lines)
	l.header = header
	l.version = version
	return nil
}

// apply takes in some records. A line that cannot be read may have been the taint.
func (l *Log) apply(lines []byte) {
	for line := range bytes.Lines(lines) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var r record
		err := json.Unmarshal(line, &r)
		switch {
		case err != nil:
			l.state.AddTaint(damagedRecord)
		case r.State != nil:
			l.state = *r.State
		default:
			l.unread = append(l.unread, r)
		}
	}
	l.state.ID = l.ref.ID
}

// write stores what change alters and returns. If that is nothing, the file is not touched.
func (l *Log) write(change func(*State) Texts) error {
	state := l.state
	state.Relied = slices.Clone(state.Relied)
	texts := change(&state)
	var lines []byte
	if !reflect.DeepEqual(state, l.state) {
		lines = record{State: &state}.appendTo(lines)
	}
	for kind, list := range texts.byKind() {
		if len(*list) == 0 || l.ref.key == (key{}) {
			continue
		}
		r := record{Kind: kind, Generation: state.generation(kind), Sealed: l.ref.key.seal(kind, *list)}
		if line := r.appendTo(nil); len(line) <= keptPerKind {
			lines = append(lines, line...)
		}
	}
	if lines == nil {
		return nil
	}
	if err := l.appendLines(lines); err != nil {
		return err
	}
	l.state = state
	if l.version.size > maxLogSize {
		return l.rewrite()
	}
	return nil
}

// appendLines starts a new line first, since a writer that was killed may have left the last one open.
func (l *Log) appendLines(lines []byte) error {
	end := l.version.size
	if end < int64(headerSize) { // the file was cut
		l.header = newHeader()
		end = 0
		lines = slices.Concat(l.header, lines)
	} else {
		lines = slices.Concat([]byte("\n"), lines)
	}
	_, err := l.file.WriteAt(lines, end)
	if err != nil {
		_ = l.file.Truncate(end) // if that fails too, readers find a damaged line
		return err
	}
	l.version, err = versionOf(l.file)
	return err
}

// rewrite shortens the file to its state and its latest texts.
func (l *Log) rewrite() error {
	l.header = nil
	if err := l.read(); err != nil {
		return err
	}
	var kept [][]byte
	sizes := map[textKind]int{}
	for _, r := range slices.Backward(l.unread) {
		line := r.appendTo(nil)
		sizes[r.Kind] += len(line)
		if r.Generation == l.state.generation(r.Kind) && sizes[r.Kind] <= keptPerKind {
			kept = append(kept, line)
		}
	}
	kept = append(kept, record{State: &l.state}.appendTo(newHeader()))
	slices.Reverse(kept)
	content := slices.Concat(kept...)
	// A crash between these two steps leaves the end of the old file, whose last state is the same.
	if _, err := l.file.WriteAt(content, 0); err != nil {
		return err
	}
	if err := l.file.Truncate(int64(len(content))); err != nil {
		return err
	}
	return l.read()
}
