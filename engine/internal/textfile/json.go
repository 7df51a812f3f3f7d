package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// StripComments returns JSON text with its comments and trailing commas
// blanked, so that every other byte keeps its place. Of a text that holds
// only comments, nothing is left. It refuses what Measure does.
func StripComments(text []byte) ([]byte, error) {
	text, err := standardize(LineFeeds(text))
	if err != nil {
		return nil, err
	}
	_, err = Measure(text)
	return text, err
}

// standardize blanks comments and trailing commas. It returns a text as it is if that is standard JSON already,
// or too large to parse safely.
func standardize(text []byte) ([]byte, error) {
	if jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return text, nil
	}
	const maxBrackets, maxCommas = 200_000, 500_000 // the parser recurses, and keeps every value
	brackets := bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
	if brackets > maxBrackets || bytes.Count(text, []byte(",")) > maxCommas {
		return text, nil
	}
	text = bytes.Clone(bytes.TrimRight(text, " \t\r\n"))
	lastLine := text[bytes.LastIndexByte(text, '\n')+1:]
	if bytes.Contains(lastLine, []byte("//")) {
		text = append(text, '\n') // the parser needs a line feed to end a comment
	}
	plain, err := hujson.Standardize(text)
	if err == nil {
		return plain, nil
	}
	if _, err := hujson.Parse(append(text, " null"...)); err == nil { // the text holds only comments
		return nil, nil
	}
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	// The parser quotes the literal, which may be a secret.
	if place, _, ok := strings.Cut(message, "invalid literal"); ok {
		message = place + "not a JSON value; text needs double quotes, and a backslash is written twice"
	}
	return nil, errors.New(message)
}

// LineFeeds returns JSON text with a line feed for each lone carriage return.
// Editors end a line at one, and so a comment, which could otherwise hide a server.
func LineFeeds(text []byte) []byte {
	if bytes.Count(text, []byte("\r")) == bytes.Count(text, []byte("\r\n")) {
		return text
	}
	text = bytes.Clone(text)
	for i, c := range text {
		if c == '\r' && !bytes.HasPrefix(text[i+1:], []byte("\n")) {
			text[i] = '\n'
		}
	}
	return text
}

// Line returns the number of the line that holds the byte at offset.
func Line(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
}

// ExplainJSONError restates an error from decoding text as JSON, with its line and
// without Go's type names.
func ExplainJSONError(text []byte, err error) error {
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if len(bytes.TrimSpace(text)) == 0 {
			return errors.New("the file is empty")
		}
		line := Line(text, syntactic.ByteOffset)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("line %d: duplicate key %q", line, syntactic.JSONPointer.LastToken())
		}
		return fmt.Errorf("line %d: %w", line, syntactic.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := semantic.Err
		if cause == nil {
			cause = errors.New("a value of the wrong type")
		}
		return fmt.Errorf("line %d: %w at %.100q", Line(text, semantic.ByteOffset), cause, semantic.JSONPointer)
	}
	return err
}

// Lines maps the JSON pointer of each value in text, down to depth, to the
// line on which it starts. It stops at the first syntax error.
func Lines(text []byte, depth int) map[string]int {
	lines := map[string]int{}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	line := 1
	var counted int64 // the offset up to which lines have been counted
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return lines
		}
		kind := token.Kind()
		nested := dec.StackDepth()
		if kind == '{' || kind == '[' {
			nested--
		}
		if kind == '}' || kind == ']' || nested > depth {
			continue
		}
		line += bytes.Count(text[counted:dec.InputOffset()], []byte("\n"))
		counted = dec.InputOffset()
		if at := string(dec.StackPointer()); lines[at] == 0 {
			lines[at] = line
		}
	}
}
