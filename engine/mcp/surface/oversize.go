package surface

import (
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Limits on definitions, in bytes of JSON. Analysis takes about thirty times a text's size in memory, so a
// definition that exceeds a limit is replaced, as it is read, by a small stand-in that records its size and hash.
// A stand-in is always a finding, and is never served.
const (
	MaxDefinition = 1 << 20
	MaxSurface    = 32 << 20 // all of one server's definitions together
	// MaxName is the length of the longest name or URI that is analysed, and that a stand-in keeps.
	MaxName = 4 << 10
)

// oversizeMember is the member that marks a definition as a stand-in. Being part of the definition, the mark
// survives storage. A server that sends this member gains nothing: its definition is refused.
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
	return Oversize{Bytes: size, Items: items}, true
}

// IsStandIn reports whether the item replaces a definition or a list that exceeds a limit.
func (it Item) IsStandIn() bool { return it.Definition.Get(oversizeMember) != nil }

// StandIn returns the definition that replaces an oversize definition or list, whose fingerprint is hash.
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
		// Move the version into an item, so that the loop below replaces it.
		info := NewItem(ServerInfo, tree.NewObject().With("version", tree.NewString(s.ServerVersion)))
		s = s.WithItems(append([]Item{info}, s.items[len(s.List(ServerInfo)):]...))
		s.ServerVersion = ""
	}
	var items []Item
	total := 0
	for _, kind := range Kinds {
		list := slices.Clone(s.List(kind))
		size := 0
		for i := range list {
			list[i] = list[i].Bounded()
			size += list[i].Size
		}
		if kind.IsList() && len(list) > 0 && total+size > MaxSurface {
			standIn := StandIn(kind, "", Oversize{Bytes: size, Items: len(list)}, Hash(merkleRoot(list)))
			list = []Item{NewItem(kind, standIn)}
		} else {
			total += size
		}
		items = append(items, list...)
	}
	return s.WithItems(items)
}
