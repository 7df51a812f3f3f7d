package document

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// TimeoutKeys are the keys of a client's entry that hold a timeout. They are written to TOML as numbers.
var TimeoutKeys = []string{"timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"}

var leadingKeys = strings.Fields("name type command args cwd url file at after")

// InReadingOrder returns the members of an object in the order in which people write them: the leading keys first.
func InReadingOrder(v *tree.Value) []tree.Member {
	rank := func(m tree.Member) int {
		if i := slices.Index(leadingKeys, m.Name); i >= 0 {
			return i
		}
		return len(leadingKeys)
	}
	return slices.SortedStableFunc(slices.Values(v.Members()), func(a, b tree.Member) int { return rank(a) - rank(b) })
}

// renderJSON formats a value whose first line is at indent, and indents each level by step more.
// If step is empty, the result is one line.
func renderJSON(v *tree.Value, indent, step string) string {
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, renderJSON(item, indent+step, step))
	}
	for _, m := range InReadingOrder(v) {
		parts = append(parts, tree.NewString(m.Name).String()+": "+renderJSON(m.Value, indent+step, step))
	}
	inner := "\n" + indent + step
	switch {
	case parts == nil:
		return v.String()
	case v.Kind() == tree.Array && strings.Contains(parts[0], "\n"):
		return "[" + inner + strings.Join(parts, ","+inner) + "\n" + indent + "]"
	case v.Kind() == tree.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	case step == "":
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return "{" + inner + strings.Join(parts, ","+inner) + "\n" + indent + "}"
	}
}

// renderTable formats an object as the TOML table with that path.
func renderTable(at tree.Pointer, v *tree.Value) string {
	keys := at.Tokens()
	for i, key := range keys {
		keys[i] = tomlKey(key)
	}
	return strings.Join(slices.Concat([]string{"[" + strings.Join(keys, ".") + "]"}, tomlPairs(v)), "\n")
}

func tomlPairs(v *tree.Value) []string {
	var pairs []string
	for _, m := range InReadingOrder(v) {
		value := tomlValue(m.Value)
		if slices.Contains(TimeoutKeys, m.Name) {
			value = strings.ToLower(strings.Trim(value, `"`)) // parseTOML has made a float a string
		}
		pairs = append(pairs, tomlKey(m.Name)+" = "+value)
	}
	return pairs
}

func tomlValue(v *tree.Value) string {
	switch v.Kind() {
	case tree.Object:
		return "{" + strings.Join(tomlPairs(v), ", ") + "}"
	case tree.Array:
		var items []string
		for _, item := range v.Items() {
			items = append(items, tomlValue(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return v.String()
	}
}

var bareKey = lazyregexp.New(`^[\w-]+$`)

func tomlKey(name string) string {
	if bareKey.MatchString(name) {
		return name
	}
	return tree.NewString(name).String()
}

// renderYAML formats a value with indent before every line but the first, and no line break after the last.
func renderYAML(v *tree.Value, indent string) string {
	text := encodeYAML(yamlNode(v, yaml.LiteralStyle))
	// The library misplaces some blocks that start with white space.
	if doc, err := ParseYAML([]byte(text), ""); err != nil || !doc.Value.Equal(v) {
		text = encodeYAML(yamlNode(v, yaml.DoubleQuotedStyle))
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+indent)
}

func encodeYAML(n *yaml.Node) string {
	var text strings.Builder
	enc := yaml.NewEncoder(&text)
	enc.SetIndent(2)
	_ = enc.Encode(n) // every result is read back before it is written
	return text.String()
}

// yamlNode converts a value for the encoder. multiline is the style for strings of several lines.
func yamlNode(v *tree.Value, multiline yaml.Style) *yaml.Node {
	switch v.Kind() {
	case tree.Object:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, m := range InReadingOrder(v) {
			n.Content = append(n.Content, yamlString(m.Name, yaml.DoubleQuotedStyle), yamlNode(m.Value, multiline))
		}
		return n
	case tree.Array:
		n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range v.Items() {
			n.Content = append(n.Content, yamlNode(item, multiline))
			if item.Kind() == tree.Object {
				n.Style = blockStyle
			}
		}
		return n
	case tree.String:
		return yamlString(v.Text(), multiline)
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
	}
}

// blockStyle writes a map or a list with one member on each line.
const blockStyle yaml.Style = 0

func yamlString(text string, multiline yaml.Style) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	lastLine := text[lineStart(text, len(text)):]
	if isBlankOrComment(lastLine) { // endOfBlock would leave that line out of a block
		n.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(text, "\n") {
		n.Style = multiline
	}
	return n
}
