package schema

import "slices"

// This file holds the keywords whose meaning depends on their neighbours, so
// that loosening a neighbour can reject an instance. Each is unchanged only if
// the neighbours that matter are.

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

// unevaluated returns the uses of unevaluatedProperties or unevaluatedItems
// that record and list could not treat as "additional".
func (t term) unevaluated(class typeSet) []*node {
	switch class {
	case objects:
		return slices.DeleteFunc(t.all("unevaluatedProperties"), func(k *node) bool { return k.parent.selfContained() })
	case arrays:
		return slices.DeleteFunc(t.all("unevaluatedItems"), func(k *node) bool {
			return k.parent.selfContained() && k.parent.get("contains") == nil
		})
	default:
		return nil
	}
}

func (c *comparer) unevaluated(old, new *node) outcome {
	if len(conjoin(old))+len(conjoin(new)) == 0 {
		return outcome{}
	}
	p, e := c.schemas(old, new), presence(old, new)
	if old != nil && new != nil && c.evaluateAlike(old.parent, new.parent) {
		e = p.effect.exact()
	}
	o := changed(e, old, new)
	o.expose(p)
	return o
}

// evaluateAlike reports whether two schemas evaluate the same members and items
// of any instance that both accept. It asks that they be built the same way.
func (c *comparer) evaluateAlike(old, new *node) bool {
	type couple struct{ old, new *node }
	seen := map[couple]bool{}
	for queue := []couple{{old, new}}; len(queue) > 0; queue = queue[1:] {
		was, is := queue[0].old, queue[0].new
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		c.spend(1)
		if !slices.Equal(was.footprint(), is.footprint()) ||
			c.schemas(was.keyword("contains"), is.keyword("contains")).effect != 0 {
			return false
		}
		for _, keyword := range inPlaceKeywords {
			olds, news := was.subschemas(keyword), is.subschemas(keyword)
			if len(olds) != len(news) {
				return false
			}
			// What an option or a test evaluates counts only if it matches.
			optional := keyword == "if" || slices.Contains(unionKeywords, keyword)
			for i := range olds {
				if optional && c.schemas(olds[i], news[i]).effect != 0 {
					return false
				}
				queue = append(queue, couple{olds[i], news[i]})
			}
		}
	}
	return true
}

// footprint lists the places of the subschemas by which n evaluates members and items.
func (n *node) footprint() []string {
	var places []string
	for _, keyword := range slices.Concat([]string{"properties"}, unnamedKeywords, itemKeywords, dependencyKeywords) {
		for _, sub := range n.subschemas(keyword) {
			places = append(places, keyword, sub.token)
		}
	}
	return places
}
