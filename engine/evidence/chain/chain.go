// Package chain is the format of the hash chains that Sentinel keeps: the ledger, and the journal of each run.
//
// A chain is a sequence of [Entry] values, one line of JSON each. An entry's hash covers its number, time and kind,
// the hash of its payload, and the hash of the entry before it. So a [Head], the number and hash of one entry,
// vouches for everything up to that entry.
//
// To write, call [Head.Next] and [Entry.Append]. To verify, call [Walk], or [Scan] for a file whose last line a crash
// may have cut. Both report the first entry that is not as it was recorded as a [*Broken].
package chain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Format is hashed with each entry, and heads a checkpoint.
const Format = "sentinel-ledger/1"

// Hash is a SHA-256, written in hexadecimal.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return hex.ErrLength
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Head is the end of a chain. The zero Head is the head of an empty chain.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash Hash   `json:"hash"`
}

// Kind says what the payload of an entry is.
type Kind string

// Entry is one line of a chain.
type Entry struct {
	Seq         uint64         `json:"seq"`
	Time        string         `json:"time"` // RFC 3339, in UTC
	Kind        Kind           `json:"kind"`
	Prev        Hash           `json:"prev"`
	PayloadHash Hash           `json:"payloadHash"`
	Hash        Hash           `json:"hash"`
	Payload     jsontext.Value `json:"payload"`
}

// End returns the head of a chain that ends with the entry.
func (e Entry) End() Head { return Head{Seq: e.Seq, Hash: e.Hash} }

// computeHash hashes the format and five members of the entry, each on a line of its own.
func (e Entry) computeHash() Hash {
	b := append(make([]byte, 0, 256), Format+"\n"...)
	b = append(strconv.AppendUint(b, e.Seq, 10), '\n')
	b = append(append(b, e.Time...), '\n')
	b = append(append(b, e.Kind...), '\n')
	b = append(hex.AppendEncode(b, e.Prev[:]), '\n')
	b = append(hex.AppendEncode(b, e.PayloadHash[:]), '\n')
	return sha256.Sum256(b)
}

// Append appends the entry to b in its canonical spelling, without a line end.
func (e Entry) Append(b []byte) []byte {
	b = strconv.AppendUint(append(b, `{"seq":`...), e.Seq, 10)
	b = append(append(b, `,"time":"`...), e.Time...)
	b = append(append(b, `","kind":"`...), e.Kind...)
	b = hex.AppendEncode(append(b, `","prev":"`...), e.Prev[:])
	b = hex.AppendEncode(append(b, `","payloadHash":"`...), e.PayloadHash[:])
	b = hex.AppendEncode(append(b, `","hash":"`...), e.Hash[:])
	b = append(append(b, `","payload":`...), e.Payload...)
	return append(b, '}')
}

// Next returns the entry that follows h, dated now.
func (h Head) Next(kind Kind, payload []byte) Entry {
	e := Entry{
		Seq:         h.Seq + 1,
		Time:        time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
		Kind:        kind,
		Prev:        h.Hash,
		PayloadHash: sha256.Sum256(payload),
		Payload:     payload,
	}
	e.Hash = e.computeHash()
	return e
}

// Broken reports evidence that is not as it was recorded.
type Broken struct {
	Run   string `json:"run,omitzero"` // empty for the ledger
	Seq   uint64 `json:"seq"`
	Cause string `json:"cause"`
	Hint  string `json:"hint,omitzero"` // what a person can do about it
}

func (b *Broken) Error() string {
	text := fmt.Sprintf("chain broken at seq=%d: %s", b.Seq, b.Cause)
	if b.Run != "" {
		return "run " + b.Run + ": " + text
	}
	return text
}

// PlainWord matches text that needs no escape in JSON, or in the name of a file.
var PlainWord = lazyregexp.New(`^[\w:.-]+$`)

// Parse reads an entry without checking its hashes. The line must be spelled as [Entry.Append] spells it, apart from
// white space: two readers must not be able to see different values in one line.
func Parse(line []byte) (e Entry, ok bool) {
	if err := json.Unmarshal(line, &e); err != nil {
		return e, false
	}
	if !PlainWord.MatchString(e.Time + string(e.Kind)) {
		return e, false
	}
	if bytes.Equal(e.Append(nil), line) {
		return e, true
	}
	compact := jsontext.Value(bytes.Clone(line))
	if err := errors.Join(compact.Compact(), e.Payload.Compact()); err != nil {
		return e, false
	}
	return e, bytes.Equal(e.Append(nil), compact)
}

// Follow verifies that line is the entry after h, and moves h on to that entry.
func (h *Head) Follow(line []byte) (Entry, error) {
	e, ok := Parse(line)
	if !ok {
		return e, &Broken{Seq: h.Seq + 1, Cause: "the entry is not well formed"}
	}
	return e, h.advance(e)
}

// advance is Follow for an entry that has been parsed.
func (h *Head) advance(e Entry) error {
	broken := &Broken{Seq: h.Seq + 1}
	switch {
	case e.Seq != broken.Seq:
		broken.Cause = fmt.Sprintf("seq=%d stands in its place, so entries were removed or reordered", e.Seq)
	case e.PayloadHash != sha256.Sum256(e.Payload):
		broken.Cause = "payload does not match its recorded hash"
	case e.Hash != e.computeHash():
		broken.Cause = "the entry does not match its recorded hash"
	case e.Prev != h.Hash:
		broken.Cause = "the entry before it is not the one that it was linked to"
	default:
		*h = e.End()
		return nil
	}
	return broken
}
