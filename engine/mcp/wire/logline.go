package wire

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// meantAsMessage reports whether a line of a server's output is a message, even a broken one, and not a banner or
// a log line. A broken message must not be skipped, because a more lenient client would act on it.
func meantAsMessage(line jsontext.Value) bool {
	// "[debug] sent {...}" is a log line; an object with NaN in it is not.
	opensObject := bytes.HasPrefix(bytes.TrimLeft(line, "[ \t\r"), []byte("{"))
	if !opensObject && line.Kind() != '[' {
		return false
	}
	broken := false
	for part, err := range parts(line) {
		if err != nil {
			broken = true
		}
		if part.Kind() != '{' {
			continue
		}
		var e struct {
			Version jsontext.Value `json:"jsonrpc,case:ignore"`
			ID      jsontext.Value `json:"id,case:ignore"`
			Result  jsontext.Value `json:"result,case:ignore"`
		}
		if err := json.Unmarshal(part, &e, lenient); err != nil {
			broken = true
		}
		if e.Version != nil || e.ID != nil && e.Result != nil {
			return true
		}
	}
	return broken && opensObject && bytes.Contains(line, []byte(`"jsonrpc"`))
}

var errCarriageReturn = errors.New("a line has a message beside a carriage return, " +
	"where only some clients end the line: the server must print progress to stderr")

// hidesMessage reports whether a client that ends lines at a carriage return would find a message inside line.
func hidesMessage(line []byte) bool {
	line = bytes.TrimSpace(line)
	if bytes.IndexByte(line, '\r') < 0 {
		return false
	}
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		if meantAsMessage(part) {
			return true
		}
	}
	return false
}
