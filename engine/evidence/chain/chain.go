// Package chain is the hash chain of which the ledger and each journal are one.
package chain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

// Head is the end of a chain. The zero Head is that of an empty one.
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
func (e Entry) End() Head { return Head{e.Seq, e.Hash} }

func (e Entry) sum() Hash {
	b := strconv.AppendUint(append(make([]byte, 0, 256), Format+"\n"...), e.Seq, 10)
	b = append(append(append(append(append(b, '\n'), e.Time...), '\n'), e.Kind...), '\n')
	b = append(hex.AppendEncode(b, e.Prev[:]), '\n')
	return sha256.Sum256(append(hex.AppendEncode(b, e.PayloadHash[:]), '\n'))
}

// Append appends the only spelling of the entry, without a line end.
func (e Entry) Append(b []byte) []byte {
	b = strconv.AppendUint(append(b, `{"seq":`...), e.Seq, 10)
	b = append(append(append(append(b, `,"time":"`...), e.Time...), `","kind":"`...), e.Kind...)
	b = hex.AppendEncode(append(b, `","prev":"`...), e.Prev[:])
	b = hex.AppendEncode(append(b, `","payloadHash":"`...), e.PayloadHash[:])
	b = hex.AppendEncode(append(b, `","hash":"`...), e.Hash[:])
	return append(append(append(b, `","payload":`...), e.Payload...), '}')
}

// Next returns the entry that follows h.
func (h Head) Next(kind Kind, payload []byte) Entry {
	e := Entry{
		Seq: h.Seq + 1, Time: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), Kind: kind,
		Prev: h.Hash, PayloadHash: sha256.Sum256(payload), Payload: payload,
	}
	e.Hash = e.sum()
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

// PlainWord matches what needs no escape in a line.
var PlainWord = regexp.MustCompile(`^[\w:.-]+$`)

// Parse accepts other spacing, and no other change of spelling.
func Parse(line []byte) (e Entry, ok bool) {
	if json.Unmarshal(line, &e) != nil || !PlainWord.MatchString(e.Time+string(e.Kind)) {
		return e, false
	}
	if bytes.Equal(e.Append(nil), line) {
		return e, true
	}
	compact := jsontext.Value(bytes.Clone(line))
	return e, compact.Compact() == nil && e.Payload.Compact() == nil && bytes.Equal(e.Append(nil), compact)
}

// Follow checks that a line comes next, and moves the head on to it.
func (h *Head) Follow(line []byte) (Entry, error) {
	e, ok := Parse(line)
	if !ok {
		return e, &Broken{Seq: h.Seq + 1, Cause: "the entry is not well formed"}
	}
	return e, h.advance(e)
}

func (h *Head) advance(e Entry) error {
	broken := &Broken{Seq: h.Seq + 1}
	switch {
	case e.Seq != broken.Seq:
		broken.Cause = fmt.Sprintf("seq=%d stands in its place, so entries were removed or reordered", e.Seq)
	case e.PayloadHash != sha256.Sum256(e.Payload):
		broken.Cause = "payload does not match its recorded hash"
	case e.Hash != e.sum():
		broken.Cause = "the entry does not match its recorded hash"
	case e.Prev != h.Hash:
		broken.Cause = "the entry before it is not the one that it was linked to"
	default:
		*h = e.End()
		return nil
	}
	return broken
}
