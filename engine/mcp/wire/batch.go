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

// lenient makes a decoder accept what the most forgiving client would.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// split returns the messages in data: one, or the members of a batch, which servers of 2025-03-26 may send.
func split(data []byte) ([]jsontext.Value, error) {
	var batch []jsontext.Value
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

// Elements yields the elements of an array without copying them. The array must be part of a decoded message.
func Elements(array jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for element, err := range parts(array) {
			if err != nil || !yield(element) {
				return
			}
		}
	}
}

// parts yields the elements of data if it is an array, and otherwise data itself.
func parts(data jsontext.Value) iter.Seq2[jsontext.Value, error] {
	return func(yield func(jsontext.Value, error) bool) {
		if data.Kind() != '[' {
			yield(data, nil)
			return
		}
		dec := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
		_, _ = dec.ReadToken() // the bracket
		for dec.PeekKind() != ']' {
			part, err := readValue(dec, data)
			if !yield(part, err) || err != nil {
				return
			}
		}
		if err := readEnd(dec, data); err != nil {
			yield(nil, err)
		}
	}
}
