package schema

import (
	"maps"
	"slices"
)

// A oneOf says more than an anyOf: that no two options match. So loosening one option
// can reject an instance, unless the options are known to be disjoint.

// exclusionKey identifies the comparison of two oneOf keywords for one class.
type exclusionKey struct {
	old, new *node
	class    typeSet
}

// compareExclusions compares the demands of oneOf that no two options match.
func (c *comparer) compareExclusions(o *outcome, class typeSet, old, new branch) {
	c.compareConditions(o, old.exclusive(), new.exclusive(), func(was, is *node) outcome {
		if was != nil && is != nil && c.sameOptions(exclusionKey{old: was, new: is, class: class}) {
			return outcome{}
		}
		return changed(presence(was, is), was, is)
	})
}

// sameOptions reports whether two oneOf have equal options for a class, in any order.
func (c *comparer) sameOptions(key exclusionKey) bool {
	same, ok := c.exclusions[key]
	if !ok {
		same = c.pairEqually(key.old.options(key.class), key.new.options(key.class), key.class)
		c.exclusions[key] = same
	}
	return same
}

// pairEqually reports whether each old option has an equal new one to itself. It reorders new.
func (c *comparer) pairEqually(old, new []conjunction, class typeSet) bool {
	if len(old) != len(new) {
		return false
	}
	for i, was := range old {
		j := slices.IndexFunc(new[i:], func(is conjunction) bool { return c.comparePair(was, is, class).effect == 0 })
		if j < 0 {
			return false
		}
		new[i], new[i+j] = new[i+j], new[i]
	}
	return true
}

// options returns the options of the anyOf or oneOf n that an instance of the class might match.
func (n *node) options(class typeSet) []conjunction {
	var options []conjunction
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
		enumOf := func(b branch) *enum { return b.enum }
		if len(rivals) > 1 && !d.distinct(rivals, enumOf) && !d.discriminated(rivals) {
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
	return slices.ContainsFunc(slices.Sorted(maps.Keys(sample.schemas.required())), func(name string) bool {
		return d.distinct(options, func(b branch) *enum {
			var schemas []*node
			for _, k := range b.schemas.all("properties") {
				schemas = append(schemas, k.child(name))
			}
			if e := conjoin(schemas...).enum(); e != nil && b.schemas.required()[name] != nil {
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
