// Package document reads a config in JSON, TOML or YAML with the line of each
// value, and edits one a member at a time, so that every other byte stays.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// document is a JSON, TOML or YAML config, with the line of each value.
type document struct {
	name  string
	value *tree.Value
	lines map[string]int // by JSON pointer
	yaml  map[tree.Pointer]source
	text  []byte
	err   error // the first complaint of a node

	read           extent
	offset, breaks int // how far lineAt has come, and the line breaks before that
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

// lineAt takes offsets that never fall, and so reads the text once.
func (d *document) lineAt(text []byte, offset int) int {
	d.breaks += bytes.Count(text[d.offset:offset], []byte("\n"))
	d.offset = offset
	return d.breaks + 1
}

// Parse returns the root of a config in the format that its name shows. Many hold
// other settings, whose flaws are not our concern, so of JSON it reads only the
// wanted paths of keys; "*" is any key.
func Parse(text []byte, name string, wanted [][]string) (Node, error) {
	return formatOf(name).parse(text, name, wanted)
}

// ParseYAML is Parse for YAML under any name.
func ParseYAML(text []byte, name string) (Node, error) { return yamlFormat.parse(text, name, nil) }

func (f format) parse(text []byte, name string, wanted [][]string) (_ Node, err error) {
	d := &document{name: name, lines: map[string]int{}, text: text}
	switch f {
	case tomlFormat:
		err = d.parseTOML(text)
	case yamlFormat:
		err = d.parseYAML(text)
	default:
		err = d.parseJSON(text, wanted)
	}
	if err != nil {
		// Parsers quote the text around an error.
		return Node{}, fmt.Errorf("%s: %s", name, redact.Known{}.Text(err.Error()))
	}
	return Node{Value: d.value, doc: d}, nil
}

func (d *document) parseJSON(text []byte, wanted [][]string) error {
	text, err := textfile.StripComments(text)
	if err != nil || len(text) == 0 {
		return err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if dec.PeekKind() != '{' {
		return errors.New("line 1: expected an object")
	}
	d.value, err = d.fromJSON(text, dec, "", wanted)
	return textfile.ExplainJSONError(text, err)
}

func (d *document) fromJSON(text []byte, dec *jsontext.Decoder, at tree.Pointer, wanted [][]string) (*tree.Value, error) {
	if dec.PeekKind() != '{' || slices.ContainsFunc(wanted, func(keys []string) bool { return len(keys) == 0 }) {
		return d.wholeJSON(text, dec, at)
	}
	var members []tree.Member
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = dec.ReadToken(); err != nil {
			break
		}
		member := tree.Member{Name: token.String()}
		var inside [][]string
		for _, keys := range wanted {
			if keys[0] == member.Name || keys[0] == "*" {
				inside = append(inside, keys[1:])
			}
		}
		if inside == nil {
			err = dec.SkipValue()
			continue
		}
		child, line := at.Child(member.Name), d.lineAt(text, int(dec.InputOffset()))
		if err := d.read.add(len(member.Name), 1); err != nil {
			return nil, err
		}
		if d.lines[string(child)] != 0 {
			return nil, fmt.Errorf("line %d: duplicate key %q", line, member.Name)
		}
		member.Value, err = d.fromJSON(text, dec, child, inside)
		members, d.lines[string(child)] = append(members, member), line
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return tree.NewObject(members...), err
}

// wholeJSON reads the next value strictly.
func (d *document) wholeJSON(text []byte, dec *jsontext.Decoder, at tree.Pointer) (*tree.Value, error) {
	raw, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	values, _ := textfile.Measure(raw) // the whole text has passed
	if err := d.read.add(len(raw), values); err != nil {
		return nil, err
	}
	above := d.lineAt(text, int(dec.InputOffset())-len(raw)) - 1
	const deepestField = 4
	for below, line := range textfile.Lines(raw, deepestField) {
		d.lines[string(at)+below] = above + line
	}
	value, err := tree.Parse(raw)
	if syn, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		syn.ByteOffset += int64(d.offset)
	}
	return value, err
}

func (d *document) parseTOML(text []byte) error {
	if err := checkTOML(text); err != nil {
		return err
	}
	var config struct {
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	if err := toml.Unmarshal(text, &config); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
		return err
	}
	// JSON has no number for a timeout of inf.
	asText := json.MarshalFunc(func(f float64) ([]byte, error) { return json.Marshal(fmt.Sprint(f)) })
	data, err := json.Marshal(config, json.WithMarshalers(asText))
	if err != nil {
		return err
	}
	values, err := textfile.Measure(data)
	if err != nil {
		return textfile.ErrPath // a config is too small for the other limit, and the line is not the file's
	}
	if err := d.read.add(0, values); err != nil {
		return err
	}
	var p unstable.Parser
	var table tree.Pointer
	for p.Reset(text); p.NextExpression(); {
		expr := p.Expression()
		at := table
		if expr.Kind != unstable.KeyValue {
			at = ""
		}
		for keys := expr.Key(); keys.Next() && len(at) <= textfile.MaxPath; {
			if at = at.Child(string(keys.Node().Data)); d.lines[string(at)] == 0 {
				d.lines[string(at)] = d.lineAt(text, int(keys.Node().Raw.Offset))
			}
		}
		if expr.Kind != unstable.KeyValue {
			table = at
		}
	}
	d.value, err = tree.Parse(data)
	return err
}

func (d *document) parseYAML(text []byte) (err error) {
	defer func() {
		if recover() != nil { // the library panics on some odd keys
			err = errors.New("not valid YAML")
		}
	}()
	if err := new(extent).add(len(text), 0); err != nil {
		return err
	}
	var top, second yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(text))
	if err := dec.Decode(&top); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w%s", plainYAML(err), likelyCause(text, err))
	}
	for err := dec.Decode(&second); !errors.Is(err, io.EOF); err = dec.Decode(&second) {
		if err != nil || second.Content[0].Tag != "!!null" {
			return errors.New("holds a second YAML document, which would be ignored")
		}
	}
	if err := d.read.addYAML(top.Content[0], 0, 0); err != nil {
		return err
	}
	// Only decoding into a value refuses a bad merge or tag.
	if err := top.Decode(new(any)); err != nil {
		return plainYAML(err)
	}
	d.yaml = map[tree.Pointer]source{}
	d.value = d.fromYAML(top.Content[0], "")
	d.locate(nil, top.Content[0], "")
	return nil
}

func plainYAML(err error) error {
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(list.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// likelyCause names what cannot be seen in an editor, or in the library's message.
func likelyCause(text []byte, err error) string {
	if strings.HasSuffix(err.Error(), "cannot start any token") {
		return "; indent with spaces, not tabs, and quote a value that starts with `, @ or %"
	}
	if at := bytes.IndexRune(text, '\u00a0'); at >= 0 {
		return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", textfile.Line(text, int64(at)))
	}
	return ""
}

// fromYAML keeps numbers and dates as the text that was typed: 1.10 is a
// version more often than it is 1.1.
func (d *document) fromYAML(n *yaml.Node, at tree.Pointer) *tree.Value {
	switch n.Kind {
	case yaml.AliasNode:
		return d.fromYAML(n.Alias, at)
	case yaml.SequenceNode:
		items := make([]*tree.Value, len(n.Content))
		for i, item := range n.Content {
			d.lines[string(at.Index(i))] = item.Line
			items[i] = d.fromYAML(item, at.Index(i))
		}
		return tree.NewArray(items...)
	case yaml.MappingNode:
		var members []tree.Member
		var merged []*tree.Value
		for pair := range slices.Chunk(n.Content, 2) {
			name := pair[0].Value
			d.lines[string(at.Child(name))] = pair[0].Line
			value := d.fromYAML(pair[1], at.Child(name))
			if pair[0].Tag == "!!merge" {
				merged = append([]*tree.Value{value}, value.Items()...)
			} else {
				members = append(members, tree.Member{Name: name, Value: value})
			}
		}
		for _, other := range merged {
			members = append(members, other.Members()...)
		}
		taken := map[string]bool{}
		return tree.NewObject(slices.DeleteFunc(members, func(m tree.Member) bool {
			repeated := taken[m.Name]
			taken[m.Name] = true
			return repeated
		})...)
	default:
		return scalar(n)
	}
}

func scalar(n *yaml.Node) *tree.Value {
	switch n.Tag {
	case "!!bool":
		return tree.Literal(strconv.FormatBool(strings.EqualFold(n.Value, "true")))
	case "!!null":
		return tree.Literal("null")
	default:
		return tree.NewString(n.Value)
	}
}
