package wire

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// meantAsMessage tells a message, even a broken one, from a banner or a log
// line. A broken message must not be skipped: a more lenient client would act
// on it.
func meantAsMessage(line jsontext.Value) bool {
	// "[debug] sent {...}" is a log line; an object with NaN in it is not.
	opensObject := bytes.HasPrefix(bytes.TrimLeft(line, "[ \t\r"), []byte("{"))
	if !opensObject && line.Kind() != '[' {
		return false
	}
	var broken bool
	for part, err := range parts(line) {
		if broken = broken || err != nil; part.Kind() != '{' {
			continue
		}
		var e struct {
			Version jsontext.Value `json:"jsonrpc,case:ignore"`
			ID      jsontext.Value `json:"id,case:ignore"`
			Result  jsontext.Value `json:"result,case:ignore"`
		}
		broken = json.Unmarshal(part, &e, lenient) != nil || broken
		if e.Version != nil || e.ID != nil && e.Result != nil {
			return true
		}
	}
	return broken && opensObject && bytes.Contains(line, []byte(`"jsonrpc"`))
}

var errCarriageReturn = errors.New("a line has a message beside a carriage return, where only some clients end the line: the server must print progress to stderr")

// hidesMessage reports whether a reader that ends a line at a carriage return would find a message inside this one.
func hidesMessage(line []byte) bool {
	if line = bytes.TrimSpace(line); bytes.IndexByte(line, '\r') < 0 {
		return false
	}
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		if meantAsMessage(part) {
			return true
		}
	}
	return false
}
