package wire

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxBatch = 1000

var errLongBatch = fmt.Errorf("a batch is longer than the limit of %d messages", maxBatch)

// lenient reads what the most forgiving client would.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// split returns the one message in data, or those of a batch, as servers of 2025-03-26 may send.
func split(data []byte) (batch []jsontext.Value, err error) {
	for part, err := range parts(data) {
		switch {
		case err != nil:
			return nil, errors.New("a batch is not valid JSON")
		case len(batch) == maxBatch:
			return nil, errLongBatch
		}
		batch = append(batch, part)
	}
	return batch, nil
}

// Elements yields those of an array that is part of a message already read, without copying them.
func Elements(array jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for element, err := range parts(array) {
			if err != nil || !yield(element) {
				return
			}
		}
	}
}

// parts yields the elements of an array, or else all of data.
func parts(data jsontext.Value) iter.Seq2[jsontext.Value, error] {
	return func(yield func(jsontext.Value, error) bool) {
		if data.Kind() != '[' {
			yield(data, nil)
			return
		}
		dec := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
		_, _ = dec.ReadToken() // the bracket
		for dec.PeekKind() != ']' {
			if part, err := readValue(dec, data); !yield(part, err) || err != nil {
				return
			}
		}
		if err := readEnd(dec, data); err != nil {
			yield(nil, err)
		}
	}
}
