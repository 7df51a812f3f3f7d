package document

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

const (
	maxBytes  = 2 << 20
	maxValues = 200_000
	maxKeys   = 10_000 // the YAML and TOML libraries compare each key with all before it
)

// size is how much of a config has been read. A YAML alias counts as all that it stands for.
type size struct{ bytes, values int }

// add counts more of a config, and returns an error once that exceeds a limit.
func (s *size) add(bytes, values int) error {
	s.bytes += bytes
	s.values += values
	if s.bytes > maxBytes {
		return fmt.Errorf("the settings are larger than the limit of %d MiB", maxBytes>>20)
	}
	if s.values > maxValues {
		return fmt.Errorf("the settings have more than the limit of %d values", maxValues)
	}
	return nil
}

// checkLength limits a text that will be parsed whole.
func checkLength(text []byte) error { return new(size).add(len(text), 0) }

// addYAML counts a node and all that it holds. pathLength is the length of the keys that lead to the node.
func (s *size) addYAML(n *yaml.Node, depth, pathLength int) error {
	if err := s.add(len(n.Value), 1); err != nil {
		return fmt.Errorf("%w, with aliases expanded", err)
	}
	switch {
	case depth > tree.MaxDepth:
		return fmt.Errorf("line %d: nested more than %d deep", n.Line, tree.MaxDepth)
	case pathLength > textfile.MaxPath:
		return fmt.Errorf("line %d: %w", n.Line, textfile.ErrPath)
	case n.Kind == yaml.AliasNode:
		return s.addYAML(n.Alias, depth, pathLength)
	case n.Kind == yaml.MappingNode:
		if err := checkKeys(n); err != nil {
			return err
		}
	}
	for i, inner := range n.Content {
		keyLength := 0
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			keyLength = len(n.Content[i-1].Value)
		}
		if err := s.addYAML(inner, depth+1, pathLength+keyLength); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys limits the keys of a YAML map, and reports the first duplicate. The library would describe every pair.
func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*maxKeys {
		return fmt.Errorf("line %d: a map has more than the limit of %d keys", mapping.Line, maxKeys)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: a key must be text, not an alias, a list or a map", key.Line)
		}
		if first, seen := lines[key.Value]; seen {
			return fmt.Errorf("line %d: mapping key %q already defined at line %d", key.Line, key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}

// checkTOMLSize limits the length and the keys of a text.
// It leaves a syntax error to the decoder, which gives its line.
func checkTOMLSize(text []byte) error {
	if err := checkLength(text); err != nil {
		return err
	}
	var parser unstable.Parser
	parser.Reset(text)
	keys := 0
	for parser.NextExpression() {
		keys += countKeys(parser.Expression())
		if keys > maxKeys {
			return fmt.Errorf("the settings have more than the limit of %d keys", maxKeys)
		}
	}
	return nil
}

func countKeys(n *unstable.Node) int {
	if n.Kind == unstable.Key {
		return 1
	}
	keys := 0
	children := n.Children()
	for children.Next() {
		keys += countKeys(children.Node())
	}
	return keys
}
