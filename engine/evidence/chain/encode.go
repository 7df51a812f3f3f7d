package chain

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Encode returns the JSON in which a payload is stored.
func Encode[T any](v T) ([]byte, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return InASCII(text), err
}

// InASCII rewrites JSON with an escape for every character beyond printable ASCII, and for the commands of CI runners.
// So no terminal obeys a record that is printed, and no tool changes one by converting its encoding.
func InASCII(text []byte) []byte {
	if bytes.Contains(text, []byte("##")) {
		text = []byte(visible.RunnerCommands.Replace(string(text)))
	}
	var ascii []byte
	for {
		i := slices.IndexFunc(text, func(c byte) bool { return c > '~' })
		if i < 0 && ascii == nil {
			return text
		}
		if i < 0 {
			return append(ascii, text...)
		}
		r, size := utf8.DecodeRune(text[i:])
		ascii = append(slices.Grow(ascii, len(text)), text[:i]...)
		text = text[i+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = hex.AppendEncode(append(ascii, `\u`...), binary.BigEndian.AppendUint16(nil, unit))
		}
	}
}
