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
	maxConfig = 2 << 20
	maxValues = 200_000
	maxKeys   = 10_000 // the YAML and TOML libraries compare each key with all before it
)

// extent is how much of a config was read. An alias counts as all that it stands for.
type extent struct{ bytes, values int }

func (e *extent) add(bytes, values int) error {
	if e.bytes += bytes; e.bytes > maxConfig {
		return fmt.Errorf("the settings are larger than the limit of %d MiB", maxConfig>>20)
	}
	if e.values += values; e.values > maxValues {
		return fmt.Errorf("the settings have more than the limit of %d values", maxValues)
	}
	return nil
}

func (e *extent) addYAML(n *yaml.Node, depth, path int) error {
	switch err := e.add(len(n.Value), 1); {
	case err != nil:
		return fmt.Errorf("%w, with aliases expanded", err)
	case depth > tree.MaxDepth:
		return fmt.Errorf("line %d: nested more than %d deep", n.Line, tree.MaxDepth)
	case path > textfile.MaxPath:
		return fmt.Errorf("line %d: %w", n.Line, textfile.ErrPath)
	case n.Kind == yaml.AliasNode:
		return e.addYAML(n.Alias, depth, path)
	case n.Kind == yaml.MappingNode:
		if err := checkKeys(n); err != nil {
			return err
		}
	}
	for i, inner := range n.Content {
		key := 0
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = len(n.Content[i-1].Value)
		}
		if err := e.addYAML(inner, depth+1, path+key); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys stops at the first duplicate, where the library would describe every pair.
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

// checkTOML leaves a fault of syntax to the decoder, which gives its line.
func checkTOML(text []byte) error {
	if err := new(extent).add(len(text), 0); err != nil {
		return err
	}
	var p unstable.Parser
	keys := 0
	for p.Reset(text); p.NextExpression(); {
		if keys += keysIn(p.Expression()); keys > maxKeys {
			return fmt.Errorf("the settings have more than the limit of %d keys", maxKeys)
		}
	}
	return nil
}

func keysIn(n *unstable.Node) (keys int) {
	if n.Kind == unstable.Key {
		return 1
	}
	for inner := n.Children(); inner.Next(); {
		keys += keysIn(inner.Node())
	}
	return keys
}
