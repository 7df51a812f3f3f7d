package document

import (
	"fmt"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// Err returns the first error that any node of n's document has recorded.
func (n Node) Err() error { return n.doc.err }

// Failf records an error at the position of n's value.
func (n Node) Failf(format string, args ...any) { n.failAt(n.doc.yaml[n.At].value, format, args...) }

// FailAtKey records an error at the position of n's key.
func (n Node) FailAtKey(format string, args ...any) { n.failAt(n.doc.yaml[n.At].key, format, args...) }

// failAt records an error unless the document has one. Only YAML has a source, and so a column.
func (n Node) failAt(source *yaml.Node, format string, args ...any) {
	if n.doc.err != nil {
		return
	}
	position := fmt.Sprintf("line %d", n.Line())
	if source != nil && source.Kind == yaml.ScalarNode {
		position = fmt.Sprintf("line %d, column %d", source.Line, source.Column)
	}
	n.doc.err = fmt.Errorf("%s: %s: %w", n.doc.name, position, fmt.Errorf(format, args...))
}

// FailInText records an error at the character with this offset in n's text. The document must be YAML.
func (n Node) FailInText(offset int, err error) {
	source := *n.doc.yaml[n.At].value
	source.Line, source.Column = n.positionInText(offset)
	n.failAt(&source, "%w", err)
}

// positionInText returns where the file has the character with this offset in n's text.
//
// Quoting and folding only add characters and change white space. So the visible
// characters before the offset are all in the file, in order, and can be found one by one.
func (n Node) positionInText(offset int) (line, column int) {
	startLine, startColumn := startOfText(n.doc.yaml[n.At].value)
	line, column = startLine, startColumn
	toSkip := []rune(strings.Join(strings.Fields(n.Text()[:offset]), ""))
	for i, text := range strings.Split(string(n.doc.text), "\n") {
		for j, r := range []rune(text) {
			beforeStart := i+1 < startLine || i+1 == startLine && j+1 < startColumn
			if beforeStart || unicode.IsSpace(r) {
				continue
			}
			if len(toSkip) == 0 {
				if offset < len(n.Text()) {
					return i + 1, j + 1
				}
				return line, column // just after the last character
			}
			if r == toSkip[0] {
				toSkip = toSkip[1:]
				line, column = i+1, j+2
			}
		}
	}
	return line, column
}

// startOfText returns the position of a scalar's text, after its opening quote or the header of its block.
func startOfText(scalar *yaml.Node) (line, column int) {
	switch {
	case scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return scalar.Line + 1, 1
	case scalar.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return scalar.Line, scalar.Column + 1
	default:
		return scalar.Line, scalar.Column
	}
}
