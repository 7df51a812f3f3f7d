package surface

import (
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Limits on definitions, in bytes of JSON. Analysis takes about thirty times a text's size in memory, so what is
// past a limit is replaced by a small stand-in as it is read. A stand-in is always a finding, and is never served.
const (
	MaxDefinition = 1 << 20
	MaxSurface    = 32 << 20 // all of one server's definitions together
	// MaxName is the length of the longest name or URI that is looked into, and that a stand-in keeps.
	MaxName = 4 << 10
)

// oversizeMember makes a definition a stand-in. It is part of the definition, so that a stand-in is still one after it
// has been stored. A server that sends the member itself only has that definition refused.
const oversizeMember = "sentinel/oversize"

// Oversize describes what a stand-in replaces.
type Oversize struct {
	Bytes int
	// Items is the length of a whole list that was replaced, and zero for one definition.
	Items int
}

// Oversize reports whether the item is a stand-in, and for what.
func (it Item) Oversize() (Oversize, bool) {
	member := it.Definition.Get(oversizeMember)
	if member == nil {
		return Oversize{}, false
	}
	size, _ := strconv.Atoi(member.Get("bytes").String())
	items, _ := strconv.Atoi(member.Get("items").String())
	return Oversize{size, items}, true
}

// IsStandIn reports whether the item stands for something that is past a limit.
func (it Item) IsStandIn() bool { return it.Definition.Get(oversizeMember) != nil }

// StandIn returns the definition that replaces one, or a whole list, that is past a limit.
// hash identifies the original.
func StandIn(kind Kind, name string, over Oversize, hash Hash) *tree.Value {
	facts := tree.NewObject(
		tree.Member{Name: "bytes", Value: tree.Literal(strconv.Itoa(over.Bytes))},
		tree.Member{Name: "hash", Value: tree.NewString(hash.String())},
	)
	if over.Items > 0 {
		facts = facts.With("items", tree.Literal(strconv.Itoa(over.Items)))
	}
	definition := tree.NewObject(tree.Member{Name: oversizeMember, Value: facts})
	if len(name) > MaxName {
		name = hash.String()
	}
	if name != "" {
		definition = definition.With(kind.Key(), tree.NewString(name))
	}
	return definition
}

// Bounded returns the item, or its stand-in if it is too large.
func (it Item) Bounded() Item {
	if it.Size <= MaxDefinition {
		return it
	}
	replaced := NewItem(it.Kind, StandIn(it.Kind, it.Name, Oversize{Bytes: it.Size}, it.Hash))
	replaced.Sent.Index = it.Sent.Index
	return replaced
}

// Bounded returns the surface with a stand-in for each definition that is larger than MaxDefinition, and for each
// list that takes the surface past MaxSurface.
func (s Surface) Bounded() Surface {
	if len(s.ServerVersion) > MaxDefinition {
		info := NewItem(ServerInfo, tree.NewObject().With("version", tree.NewString(s.ServerVersion)))
		s = s.WithItems(append([]Item{info}, s.items[len(s.List(ServerInfo)):]...))
		s.ServerVersion = ""
	}
	var items []Item
	total := 0
	for _, kind := range Kinds {
		list, size := slices.Clone(s.List(kind)), 0
		for i := range list {
			list[i] = list[i].Bounded()
			size += list[i].Size
		}
		if kind.IsList() && len(list) > 0 && total+size > MaxSurface {
			list = []Item{NewItem(kind, StandIn(kind, "", Oversize{size, len(list)}, Hash(root(list))))}
		} else {
			total += size
		}
		items = append(items, list...)
	}
	return s.WithItems(items)
}
