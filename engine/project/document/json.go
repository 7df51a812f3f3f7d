package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// jsonReader reads the wanted parts of a JSON config strictly, and skips the rest leniently.
type jsonReader struct {
	doc  *document
	text []byte // without comments
	dec  *jsontext.Decoder
}

func (d *document) parseJSON(text []byte, wanted [][]string) error {
	text, err := textfile.StripComments(text)
	if err != nil || len(text) == 0 {
		return err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if dec.PeekKind() != '{' {
		return errors.New("line 1: expected an object")
	}
	d.value, err = jsonReader{doc: d, text: text, dec: dec}.readWanted("", wanted)
	return textfile.ExplainJSONError(text, err)
}

// readWanted reads the next value. Of an object it keeps only the members on the wanted paths.
func (r jsonReader) readWanted(at tree.Pointer, wanted [][]string) (*tree.Value, error) {
	pathEndsHere := slices.ContainsFunc(wanted, func(path []string) bool { return len(path) == 0 })
	if pathEndsHere || r.dec.PeekKind() != '{' {
		return r.readWhole(at)
	}
	if _, err := r.dec.ReadToken(); err != nil {
		return nil, err
	}
	var members []tree.Member
	for r.dec.PeekKind() != '}' {
		token, err := r.dec.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		inside := pathsBelow(wanted, key)
		if inside == nil {
			if err := r.dec.SkipValue(); err != nil {
				return nil, err
			}
			continue
		}
		value, err := r.readMember(at, key, inside)
		if err != nil {
			return nil, err
		}
		members = append(members, tree.Member{Name: key, Value: value})
	}
	_, err := r.dec.ReadToken()
	return tree.NewObject(members...), err
}

// pathsBelow returns the rest of each path that starts with key.
func pathsBelow(paths [][]string, key string) [][]string {
	var below [][]string
	for _, path := range paths {
		if path[0] == key || path[0] == "*" {
			below = append(below, path[1:])
		}
	}
	return below
}

// readMember reads the value of the key that was just read, and records the line of the key.
func (r jsonReader) readMember(object tree.Pointer, key string, wanted [][]string) (*tree.Value, error) {
	at := object.Child(key)
	line := r.doc.lineAt(r.text, int(r.dec.InputOffset()))
	if err := r.doc.size.add(len(key), 1); err != nil {
		return nil, err
	}
	if r.doc.lines[at] != 0 {
		return nil, fmt.Errorf("line %d: duplicate key %q", line, key)
	}
	value, err := r.readWanted(at, wanted)
	r.doc.lines[at] = line
	return value, err
}

// readWhole reads the next value with all that it holds, and records the lines of its members.
func (r jsonReader) readWhole(at tree.Pointer) (*tree.Value, error) {
	raw, err := r.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	values, _ := textfile.Measure(raw) // StripComments has checked the limits on the whole text
	if err := r.doc.size.add(len(raw), values); err != nil {
		return nil, err
	}
	start := int(r.dec.InputOffset()) - len(raw)
	linesAbove := r.doc.lineAt(r.text, start) - 1
	const deepestField = 4
	for below, line := range textfile.Lines(raw, deepestField) {
		r.doc.lines[at+tree.Pointer(below)] = linesAbove + line
	}
	value, err := tree.Parse(raw)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		syntax.ByteOffset += int64(start)
	}
	return value, err
}
