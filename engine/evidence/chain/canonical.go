package chain

import (
	"bytes"
	"strconv"
)

// parseCanonical parses a line that is spelled exactly as Append spells it, several times faster than Parse does.
// The payload shares memory with line, and is not checked to be JSON.
func parseCanonical(line []byte) (e Entry, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`))
	// until consumes the text up to a separator, and the separator.
	until := func(separator string) []byte {
		value, after, found := bytes.Cut(rest, []byte(separator))
		rest = after
		ok = ok && found
		return value
	}
	e.Seq, _ = strconv.ParseUint(string(until(`,"time":"`)), 10, 64) // the comparison below finds every fault
	e.Time = string(until(`","kind":"`))
	e.Kind = Kind(until(`","prev":"`))
	_ = e.Prev.UnmarshalText(until(`","payloadHash":"`))
	_ = e.PayloadHash.UnmarshalText(until(`","hash":"`))
	_ = e.Hash.UnmarshalText(until(`","payload":`))
	payload, closed := bytes.CutSuffix(rest, []byte("}"))
	if !ok || !closed || !PlainWord.MatchString(e.Time+string(e.Kind)) {
		return e, false
	}
	// The line is canonical if spelling the members again gives the same text, up to the payload.
	const usualHeader = 384
	withoutPayload := e.Append(make([]byte, 0, usualHeader))
	e.Payload = payload
	return e, bytes.Equal(withoutPayload[:len(withoutPayload)-1], line[:len(line)-len(rest)])
}

// ParseVerified returns the entry in a line that Scan has accepted. Its payload may share memory with line.
func ParseVerified(line []byte) Entry {
	e, ok := parseCanonical(line)
	if !ok {
		e, _ = Parse(line)
	}
	return e
}
