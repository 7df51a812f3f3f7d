package document

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// TimeoutKeys are those of a client's entry that hold a timeout, as a number.
var TimeoutKeys = []string{"timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"}

var leadingKeys = strings.Fields("name type command args cwd url file at after")

// InReadingOrder puts first the keys that people do.
func InReadingOrder(v *tree.Value) []tree.Member {
	rank := func(m tree.Member) int { return cmp.Or(1+slices.Index(leadingKeys, m.Name), 1+len(leadingKeys)) }
	return slices.SortedStableFunc(slices.Values(v.Members()), func(a, b tree.Member) int { return rank(a) - rank(b) })
}

// renderJSON writes a value on one line if step is empty. Otherwise indent is that of its first line.
func renderJSON(v *tree.Value, indent, step string) string {
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, renderJSON(item, indent+step, step))
	}
	for _, m := range InReadingOrder(v) {
		parts = append(parts, tree.NewString(m.Name).String()+": "+renderJSON(m.Value, indent+step, step))
	}
	switch inner := "\n" + indent + step; {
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

func renderTable(at tree.Pointer, v *tree.Value) string {
	keys := at.Tokens()
	for i, key := range keys {
		keys[i] = tomlKey(key)
	}
	return strings.Join(slices.Concat([]string{"[" + strings.Join(keys, ".") + "]"}, tomlPairs(v)), "\n")
}

func tomlPairs(v *tree.Value) (pairs []string) {
	for _, m := range InReadingOrder(v) {
		value := tomlValue(m.Value)
		if slices.Contains(TimeoutKeys, m.Name) {
			value = strings.ToLower(strings.Trim(value, `"`)) // a document holds a float as text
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

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func tomlKey(name string) string {
	if bareKey.MatchString(name) {
		return name
	}
	return tree.NewString(name).String()
}

// renderYAML indents every line but the first, and leaves the last one open.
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

func yamlNode(v *tree.Value, multiline yaml.Style) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v.Kind() {
	case tree.Object:
		n.Kind = yaml.MappingNode
		for _, m := range InReadingOrder(v) {
			n.Content = append(n.Content, yamlNode(tree.NewString(m.Name), yaml.DoubleQuotedStyle), yamlNode(m.Value, multiline))
		}
	case tree.Array:
		n.Kind, n.Style = yaml.SequenceNode, yaml.FlowStyle
		for _, item := range v.Items() {
			if n.Content = append(n.Content, yamlNode(item, multiline)); item.Kind() == tree.Object {
				n.Style = 0
			}
		}
	case tree.String:
		n.Tag, n.Value = "!!str", v.Text()
		// An outline would end a block before a last line that is blank or looks like a comment.
		if last := strings.TrimSpace(n.Value[lineStart(n.Value, len(n.Value)):]); last == "" || last[0] == '#' {
			n.Style = yaml.DoubleQuotedStyle
		} else if strings.Contains(n.Value, "\n") {
			n.Style = multiline
		}
	default:
		n.Value = v.String()
	}
	return n
}
