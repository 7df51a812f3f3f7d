package textfile

import "fmt"

// Load reads a file and parses its text. An error from parse is prefixed with the path.
func Load[T any](path string, parse func(text []byte) (T, error)) (T, error) {
	var zero T
	text, err := Read(path)
	if err != nil {
		return zero, err
	}
	value, err := parse(text)
	if err != nil {
		return zero, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
