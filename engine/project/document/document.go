// Package document reads and edits config files in JSON, TOML and YAML.
//
// [Parse] returns the root [Node] of a file. A Node knows its line, and has
// methods that read it as text, a list or a map. Those methods return no error:
// they record the first one in the document, so that a caller reads all that it
// wants and then checks [Node.Err] once.
//
// [Open] returns a [Draft], which edits a file one member at a time by splicing
// its text. Every other byte stays, including comments, line ends and the
// encoding. That is what lets "sentinel unwrap" restore a config exactly.
//
// A config may come from a stranger's pull request, so its size and depth are
// limited (limits.go), and secrets are removed from the parsers' errors.
package document

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// document is a parsed config, which all of its nodes share.
type document struct {
	name  string
	text  []byte
	value *tree.Value
	lines map[tree.Pointer]int
	yaml  map[tree.Pointer]yamlSource // nil unless the config is YAML
	err   error                       // the first error that a node recorded

	// These are used only while parsing.
	size       size
	offset     int // how far lineAt has read
	lineBreaks int // before offset
}

type format uint8

const (
	jsonFormat format = iota
	tomlFormat
	yamlFormat
)

func formatOf(file string) format {
	switch filepath.Ext(file) {
	case ".toml":
		return tomlFormat
	case ".yaml", ".yml":
		return yamlFormat
	default:
		return jsonFormat
	}
}

// Parse returns the root of a config, in the format that the extension of name shows.
//
// Many configs hold other settings, whose flaws must not fail Sentinel. So Parse
// reads only the wanted paths of keys from JSON, where "*" is any key, and only
// "mcp_servers" from TOML. It reads YAML whole.
func Parse(text []byte, name string, wanted [][]string) (Node, error) {
	return parse(formatOf(name), text, name, wanted)
}

// ParseYAML is like [Parse], but reads YAML whatever the name.
func ParseYAML(text []byte, name string) (Node, error) { return parse(yamlFormat, text, name, nil) }

func parse(f format, text []byte, name string, wanted [][]string) (Node, error) {
	d := &document{name: name, text: text, lines: map[tree.Pointer]int{}}
	var err error
	switch f {
	case tomlFormat:
		err = d.parseTOML(text)
		if err == nil {
			err = d.addHidden(text)
		}
	case yamlFormat:
		err = d.parseYAML(text)
	default:
		err = d.parseJSON(text, wanted)
	}
	if err != nil {
		// Parsers quote the text around an error, which may hold a secret.
		return Node{}, fmt.Errorf("%s: %s", name, redact.Known{}.Text(err.Error()))
	}
	return Node{Value: d.value, doc: d}, nil
}

// lineAt returns the line of an offset in text. It continues from the previous
// call, so as to read the text only once: offsets must never decrease.
func (d *document) lineAt(text []byte, offset int) int {
	d.lineBreaks += bytes.Count(text[d.offset:offset], []byte("\n"))
	d.offset = offset
	return d.lineBreaks + 1
}
