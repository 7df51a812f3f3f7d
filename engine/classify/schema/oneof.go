package schema

import (
	"maps"
	"slices"
)

type exclusionKey struct {
	old, new *node
	class    typeSet
}

// exclusiveness compares the demands of oneOf that no two options match.
func (c *comparer) exclusiveness(o *outcome, class typeSet, old, new branch) {
	c.conjunction(o, old.exclusive(), new.exclusive(), func(was, is *node) outcome {
		if was != nil && is != nil && c.sameOptions(exclusionKey{was, is, class}) {
			return outcome{}
		}
		return changed(presence(was, is), was, is)
	})
}

// sameOptions reports whether two oneOf have equal options for a class, in any order.
func (c *comparer) sameOptions(key exclusionKey) bool {
	same, ok := c.exclusions[key]
	if ok {
		return same
	}
	old, new := key.old.options(key.class), key.new.options(key.class)
	same = len(old) == len(new)
	for i := 0; same && i < len(old); i++ {
		j := slices.IndexFunc(new[i:], func(is term) bool {
			return c.pair(old[i], is, key.class).effect == 0
		})
		if same = j >= 0; same {
			new[i], new[i+j] = new[i+j], new[i]
		}
	}
	c.exclusions[key] = same
	return same
}

// options returns those of a union that an instance of the class might match.
func (n *node) options(class typeSet) []term {
	var options []term
	for _, option := range n.elements() {
		if t := conjoin(option); len(n.doc.expand(t).byClass[class]) > 0 {
			options = append(options, t)
		}
	}
	return options
}

// overlap returns the classes in which an instance of base might match two options.
func (d *document) overlap(base branch, options [][]branch) typeSet {
	within := map[typeSet][][]branch{}
	for _, option := range options {
		option = d.product([]branch{base}, option)
		for _, class := range classes {
			if branches := d.restrict(option, class); len(branches) > 0 {
				within[class] = append(within[class], branches)
			}
		}
	}
	var overlapping typeSet
	for _, class := range classes {
		rivals := within[class]
		if len(rivals) > 1 && !d.distinct(rivals, func(b branch) *enum { return b.enum }) && !d.discriminated(rivals) {
			overlapping |= class
		}
	}
	return overlapping
}

// discriminated reports whether the value of some required property tells the options apart.
func (d *document) discriminated(options [][]branch) bool {
	sample := options[0][0]
	if sample.types != objects {
		return false
	}
	return slices.ContainsFunc(slices.Sorted(maps.Keys(sample.term.required())), func(name string) bool {
		return d.distinct(options, func(b branch) *enum {
			var schemas []*node
			for _, k := range b.term.all("properties") {
				schemas = append(schemas, k.child(name))
			}
			if e := conjoin(schemas...).enum(); e != nil && b.term.required()[name] != nil {
				return e
			}
			return nil
		})
	})
}

// distinct reports whether every branch has a finite set of values that no other option shares.
func (d *document) distinct(options [][]branch, values func(branch) *enum) bool {
	owner := map[string]int{}
	for i, option := range options {
		for _, b := range option {
			e := values(b)
			if e == nil {
				return false
			}
			e.spend()
			for text := range e.values {
				if j, taken := owner[text]; taken && j != i {
					return false
				}
				owner[text] = i
			}
		}
	}
	return true
}
