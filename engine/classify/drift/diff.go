package drift

import (
	"iter"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// itemsByName yields, for each name in either surface, its items in both.
func itemsByName(old, new surface.Surface) iter.Seq2[[]surface.Item, []surface.Item] {
	return func(yield func(was, is []surface.Item) bool) {
		oldItems, newItems := old.Items(), new.Items() // both sorted
		for len(oldItems)+len(newItems) > 0 {
			var next surface.Item
			if len(newItems) == 0 || len(oldItems) > 0 && oldItems[0].Compare(newItems[0]) < 0 {
				next = oldItems[0]
			} else {
				next = newItems[0]
			}
			var was, is []surface.Item
			was, oldItems = cutNamed(oldItems, next)
			is, newItems = cutNamed(newItems, next)
			if !yield(was, is) {
				return
			}
		}
	}
}

// cutNamed splits off the leading items that have the kind and name of like.
func cutNamed(items []surface.Item, like surface.Item) (named, rest []surface.Item) {
	n := 0
	for n < len(items) && items[n].Compare(like) == 0 {
		n++
	}
	return items[:n], items[n:]
}

// edit is one value that differs between two definitions. Either side may be absent.
type edit struct {
	path     tree.Pointer
	old, new *tree.Value
}

// edits returns the smallest values that differ.
func edits(path tree.Pointer, old, new *tree.Value) []edit {
	if old.Equal(new) || path.Last() == "required" && sameElements(old, new) {
		return nil
	}
	var found []edit
	switch {
	case old.Kind() == tree.Object && new.Kind() == tree.Object:
		for _, m := range old.Members() {
			found = append(found, edits(path.Child(m.Name), m.Value, new.Get(m.Name))...)
		}
		for _, m := range new.Members() {
			if old.Get(m.Name) == nil {
				found = append(found, edit{path: path.Child(m.Name), new: m.Value})
			}
		}
	case len(old.Items()) > 0 && len(old.Items()) == len(new.Items()) && old.Items()[0].Kind() == tree.Object:
		for i, item := range old.Items() {
			found = append(found, edits(path.Index(i), item, new.Items()[i])...)
		}
	default:
		found = append(found, edit{path: path, old: old, new: new})
	}
	return found
}

// sameElements reports whether a and b are arrays that differ at most in order.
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
func (e edit) namesChanged() []string {
	if e.path.Last() != "required" {
		return nil
	}
	was, is := textSet(e.old), textSet(e.new)
	var names []string
	for name := range was {
		if !is[name] {
			names = append(names, name)
		}
	}
	for name := range is {
		if !was[name] {
			names = append(names, name)
		}
	}
	return names
}

func textSet(list *tree.Value) map[string]bool {
	set := map[string]bool{}
	for _, item := range list.Items() {
		set[item.Text()] = true
	}
	return set
}

// valueAt returns the value in an item that a surface-wide path points to.
func valueAt(it surface.Item, path tree.Pointer) *tree.Value {
	if it.Definition == nil {
		return nil
	}
	return it.Definition.At(path[len(it.Path()):])
}
