package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// mergeTag marks the key "<<", whose value is merged into the map that holds it.
const mergeTag = "!!merge"

func (d *document) parseYAML(text []byte) (err error) {
	defer func() {
		if recover() != nil { // the library panics on some odd keys
			err = errors.New("not valid YAML")
		}
	}()
	if err := checkLength(text); err != nil {
		return err
	}
	var top yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(text))
	err = dec.Decode(&top)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w%s", shortYAMLError(err), likelyCause(text, err))
	}
	if err := checkNoMoreDocuments(dec); err != nil {
		return err
	}
	root := top.Content[0]
	if err := d.size.addYAML(root, 0, 0); err != nil {
		return err
	}
	// Only decoding into a value refuses a bad merge or tag.
	if err := top.Decode(new(any)); err != nil {
		return shortYAMLError(err)
	}
	d.value = d.fromYAML(root, "")
	d.yaml = map[tree.Pointer]yamlSource{}
	d.recordSources(nil, root, "")
	return nil
}

// checkNoMoreDocuments reads the rest of a YAML stream, which may hold only empty documents.
func checkNoMoreDocuments(dec *yaml.Decoder) error {
	for {
		var next yaml.Node
		err := dec.Decode(&next)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || next.Content[0].Tag != "!!null" {
			return errors.New("holds a second YAML document, which would be ignored")
		}
	}
}

// shortYAMLError keeps only the library's first message, without its prefix.
func shortYAMLError(err error) error {
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(list.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// likelyCause returns a hint to append to a syntax error, if the cause may be invisible in an editor.
func likelyCause(text []byte, err error) string {
	if strings.HasSuffix(err.Error(), "cannot start any token") {
		return "; indent with spaces, not tabs, and quote a value that starts with `, @ or %"
	}
	if at := bytes.IndexRune(text, '\u00a0'); at >= 0 {
		line := textfile.Line(text, int64(at))
		return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", line)
	}
	return ""
}

// fromYAML converts a node with its aliases and merges expanded, and records its lines.
func (d *document) fromYAML(n *yaml.Node, at tree.Pointer) *tree.Value {
	switch n.Kind {
	case yaml.AliasNode:
		return d.fromYAML(n.Alias, at)
	case yaml.SequenceNode:
		items := make([]*tree.Value, len(n.Content))
		for i, item := range n.Content {
			d.lines[at.Index(i)] = item.Line
			items[i] = d.fromYAML(item, at.Index(i))
		}
		return tree.NewArray(items...)
	case yaml.MappingNode:
		return d.fromYAMLMap(n, at)
	default:
		return fromYAMLScalar(n)
	}
}

func (d *document) fromYAMLMap(n *yaml.Node, at tree.Pointer) *tree.Value {
	var members []tree.Member
	var merged []*tree.Value
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		d.lines[at.Child(key.Value)] = key.Line
		value := d.fromYAML(pair[1], at.Child(key.Value))
		if key.Tag == mergeTag { // the value is a map, or a list of maps
			merged = append([]*tree.Value{value}, value.Items()...)
		} else {
			members = append(members, tree.Member{Name: key.Value, Value: value})
		}
	}
	for _, other := range merged {
		members = append(members, other.Members()...)
	}
	// The map's own keys win over merged ones, and an earlier merged map over a later one.
	var unique []tree.Member
	seen := map[string]bool{}
	for _, m := range members {
		if !seen[m.Name] {
			seen[m.Name] = true
			unique = append(unique, m)
		}
	}
	return tree.NewObject(unique...)
}

// fromYAMLScalar keeps numbers and dates as the text that was typed: 1.10 is a
// version more often than it is 1.1. [Node.Typed] gives the numbers.
func fromYAMLScalar(n *yaml.Node) *tree.Value {
	switch n.Tag {
	case "!!bool":
		return tree.Literal(strconv.FormatBool(strings.EqualFold(n.Value, "true")))
	case "!!null":
		return tree.Literal("null")
	default:
		return tree.NewString(n.Value)
	}
}

// yamlSource is where a value was written, for the column in an error. An item of a list has no key.
type yamlSource struct{ key, value *yaml.Node }

// recordSources records the source of n and of all that it holds.
// If a place has several sources, the first wins, as in a merge.
func (d *document) recordSources(key, n *yaml.Node, at tree.Pointer) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	isMerged := key != nil && key.Tag == mergeTag
	if !isMerged {
		if _, known := d.yaml[at]; known {
			return
		}
		d.yaml[at] = yamlSource{key, n}
	}
	switch {
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Tag == mergeTag {
				defer d.recordSources(pair[0], pair[1], at) // after the map's own keys, which win
			} else {
				d.recordSources(pair[0], pair[1], at.Child(pair[0].Value))
			}
		}
	case isMerged:
		for _, merged := range n.Content {
			d.recordSources(key, merged, at)
		}
	default:
		for i, item := range n.Content {
			d.recordSources(nil, item, at.Index(i))
		}
	}
}

// yamlMember returns the key and value of a member of a map, or nil if there is none.
func yamlMember(n *yaml.Node, name string) (key, value *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
