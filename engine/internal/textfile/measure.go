package textfile

import (
	"bytes"
	"fmt"
)

const (
	// MaxValues bounds memory, which size does not: "0," takes a hundred bytes once parsed.
	MaxValues = 4_000_000
	// MaxPath bounds the keys that lead to a value, which every value below them repeats in its pointer.
	MaxPath = 4 << 10
)

// The errors of Measure.
var (
	ErrValues = fmt.Errorf("more than the limit of %d JSON values", MaxValues)
	ErrPath   = fmt.Errorf("the keys that lead to a value are longer than the limit of %d KiB", MaxPath>>10)
)

// Measure counts the values in JSON text without parsing it, and refuses text
// past a limit. An empty array or object counts as two.
func Measure(text []byte) (values int, _ error) {
	var outerPaths []int // the length of the path to each open array and object
	path := 0            // the length of the keys that lead to the current value
	lastString := 0      // the length of the latest string, which a colon makes a key
	values = 1
	for i := 0; i < len(text) && values <= MaxValues; i++ {
		switch text[i] {
		case '"':
			lastString = stringLength(text[i+1:])
			i += lastString + 1
		case ':':
			path += lastString
			if path > MaxPath {
				return values, fmt.Errorf("line %d: %w", Line(text, int64(i)), ErrPath)
			}
		case '[', '{':
			outerPaths = append(outerPaths, path)
			values++
		case ']', '}':
			outerPaths = outerPaths[:max(0, len(outerPaths)-1)]
		case ',':
			values++
			if len(outerPaths) > 0 {
				path = outerPaths[len(outerPaths)-1]
			}
		}
	}
	if values > MaxValues {
		return values, ErrValues
	}
	return values, nil
}

// stringLength returns the offset of the first quote that is not escaped.
func stringLength(text []byte) int {
	for end := 0; ; end++ {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 {
			return len(text)
		}
		end += n
		if backslashes := end - len(bytes.TrimRight(text[:end], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}
