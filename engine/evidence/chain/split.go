package chain

import (
	"bytes"
	"encoding/hex"
	"strconv"
)

// split takes apart a line whose members are spelled as Append spells them, several times faster than Parse does.
// The payload is a part of line, and is not checked to be JSON.
func split(line []byte) (e Entry, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`))
	until := func(separator string) []byte {
		value, after, found := bytes.Cut(rest, []byte(separator))
		rest = after
		ok = ok && found
		return value
	}
	e.Seq, _ = strconv.ParseUint(string(until(`,"time":"`)), 10, 64) // the comparison below finds every fault
	e.Time = string(until(`","kind":"`))
	e.Kind = Kind(until(`","prev":"`))
	for _, member := range []struct {
		hash      *Hash
		separator string
	}{{&e.Prev, `","payloadHash":"`}, {&e.PayloadHash, `","hash":"`}, {&e.Hash, `","payload":`}} {
		if text := until(member.separator); len(text) == 2*len(member.hash) {
			_, _ = hex.Decode(member.hash[:], text)
		}
	}
	payload, closed := bytes.CutSuffix(rest, []byte("}"))
	if !ok || !closed || !PlainWord.MatchString(e.Time+string(e.Kind)) {
		return e, false
	}
	const usualHeader = 384
	withoutPayload := e.Append(make([]byte, 0, usualHeader))
	e.Payload = payload
	return e, bytes.Equal(withoutPayload[:len(withoutPayload)-1], line[:len(line)-len(rest)])
}

// ParseVerified returns the entry in a line that Scan has accepted. Its payload may be a part of line.
func ParseVerified(line []byte) Entry {
	e, ok := split(line)
	if !ok {
		e, _ = Parse(line)
	}
	return e
}
