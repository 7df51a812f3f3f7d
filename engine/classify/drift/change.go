package drift

import (
	"iter"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// namesakes yields, for each name in either surface, its items in both.
func namesakes(old, new surface.Surface) iter.Seq2[[]surface.Item, []surface.Item] {
	take := func(items *[]surface.Item, first surface.Item) []surface.Item {
		n := 0
		for n < len(*items) && (*items)[n].Compare(first) == 0 {
			n++
		}
		taken := (*items)[:n]
		*items = (*items)[n:]
		return taken
	}
	return func(yield func(was, is []surface.Item) bool) {
		for a, b := old.Items(), new.Items(); len(a)+len(b) > 0; {
			var first surface.Item
			if len(b) == 0 || len(a) > 0 && a[0].Compare(b[0]) < 0 {
				first = a[0]
			} else {
				first = b[0]
			}
			if !yield(take(&a, first), take(&b, first)) {
				return
			}
		}
	}
}

// edit is one value that differs between two definitions. Either side may be absent.
type edit struct {
	path     tree.Pointer
	old, new *tree.Value
}

// edits returns the smallest values that differ.
func edits(path tree.Pointer, old, new *tree.Value) (found []edit) {
	switch {
	case old.Equal(new), path.Last() == "required" && sameElements(old, new):
	case old.Kind() == tree.Object && new.Kind() == tree.Object:
		for _, m := range old.Members() {
			found = append(found, edits(path.Child(m.Name), m.Value, new.Get(m.Name))...)
		}
		for _, m := range new.Members() {
			if old.Get(m.Name) == nil {
				found = append(found, edit{path.Child(m.Name), nil, m.Value})
			}
		}
	case len(old.Items()) > 0 && len(old.Items()) == len(new.Items()) && old.Items()[0].Kind() == tree.Object:
		for i, item := range old.Items() {
			found = append(found, edits(path.Index(i), item, new.Items()[i])...)
		}
	default:
		found = append(found, edit{path, old, new})
	}
	return found
}

func sameElements(a, b *tree.Value) bool {
	sorted := func(list *tree.Value) (texts []string) {
		for _, item := range list.Items() {
			texts = append(texts, item.String())
		}
		slices.Sort(texts)
		return texts
	}
	return a.Kind() == tree.Array && b.Kind() == tree.Array && slices.Equal(sorted(a), sorted(b))
}

// Same reports whether two definitions differ in nothing that is drift.
func Same(a, b surface.Item) bool {
	return a.Hash == b.Hash || len(edits("", a.Definition, b.Definition)) == 0
}

// isWording reports whether the edit changes prose, and nothing else.
func (e edit) isWording() bool {
	for _, v := range []*tree.Value{e.old, e.new} {
		if v != nil && v.Kind() != tree.String {
			return false
		}
	}
	return slices.Contains([]string{"description", "title", "instructions"}, e.path.Last()) ||
		strings.Contains(e.old.Text()+e.new.Text(), " ")
}

// namesChanged returns the names that an edit of "required" adds or drops.
func (e edit) namesChanged() (names []string) {
	if e.path.Last() != "required" {
		return nil
	}
	sides := map[string]int{}
	for side, list := range []*tree.Value{e.old, e.new} {
		for _, name := range list.Items() {
			sides[name.Text()] |= 1 << side
		}
	}
	for name, in := range sides {
		if in != 0b11 {
			names = append(names, name)
		}
	}
	return names
}

// valueAt returns the value in an item that a surface-wide path points to.
func valueAt(it surface.Item, path tree.Pointer) *tree.Value {
	if it.Definition == nil {
		return nil
	}
	return it.Definition.At(path[len(it.Path()):])
}

// shown returns a value as a person should read it: prose without quotes.
func shown(v *tree.Value) string {
	if v.Text() != "" {
		return v.Text()
	}
	return v.String()
}
