package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// report unfolds the graph of outcomes into differences. It has a budget of
// its own, since a small graph can unfold into a vast tree.
type report struct {
	budget      budget
	walker      treeWalk[view]
	differences []Difference
	fallbacks   []Difference
	index       map[place]int // into differences
}

// place identifies a difference. Those found twice, in several classes or
// branches, are reported once.
type place struct {
	kind    Kind
	trail   string
	keyword string
	path    tree.Pointer
}

func placeOf(d Difference) place {
	var trail strings.Builder
	for _, name := range d.Trail {
		trail.WriteString(strconv.Itoa(len(name)) + ":" + name)
	}
	return place{kind: d.Kind, trail: trail.String(), keyword: d.Keyword, path: d.Path}
}

// walk reports the notes of v, and of all that v links to. The trail leads to v's place in the instance.
func (r *report) walk(v view, trail []string) {
	r.walker.visit(v, func() {
		r.budget.spend(v.size())
		for _, n := range v.notes {
			if v.loosenedOnly {
				if !n.loosens() {
					continue
				}
				n.effect = widens
			}
			if v.unconstrained != nil && n.kind != Unproved {
				n.kind = Unconstrained
				n.new.at = v.unconstrained
			}
			r.note(n, slices.Concat(trail, n.name))
		}
		for _, l := range v.links {
			l.to.loosenedOnly = l.to.loosenedOnly || v.loosenedOnly
			l.to.unconstrained = cmp.Or(v.unconstrained, l.to.unconstrained)
			r.budget.descend(func() {
				r.budget.spend(len(trail))
				r.walk(l.to, slices.Concat(trail, l.name))
			})
		}
	})
}

func (r *report) note(n note, trail []string) {
	d := Difference{
		Kind: n.kind, Relation: n.effect.relation(), Keyword: n.keyword,
		Path: n.at().path(), Trail: trail, Old: n.old.value, New: n.new.value,
	}
	r.budget.spendOnPlace(d.Path, trail)
	if n.fallback {
		r.fallbacks = append(r.fallbacks, d)
		return
	}
	isNew := r.add(d)
	if isNew {
		r.budget.spend(stepsPerResult)
	}
}

// add records d, or merges it into the difference at the same place. It reports whether d is new.
func (r *report) add(d Difference) bool {
	at := placeOf(d)
	if i, ok := r.index[at]; ok {
		r.differences[i].Relation |= d.Relation
		return false
	}
	if r.index == nil {
		r.index = map[place]int{}
	}
	r.index[at] = len(r.differences)
	r.differences = append(r.differences, d)
	return true
}

// giveUp records that the analysis stopped at a keyword, or at a limit if there is none.
func (r *report) giveUp(keyword string, at *node) {
	r.add(Difference{Kind: Unanalysed, Relation: Incomparable, Keyword: keyword, Path: at.path()})
}

// finish adds the fallbacks for properties that nothing else reported, and sorts the differences.
func (r *report) finish() Comparison {
	reported := map[place]bool{}
	for at := range r.index {
		reported[place{kind: at.kind, trail: at.trail}] = true
	}
	for _, d := range r.fallbacks {
		if at := (place{kind: d.Kind, trail: placeOf(d).trail}); !reported[at] {
			reported[at] = true
			r.differences = append(r.differences, d)
		}
	}
	slices.SortStableFunc(r.differences, func(a, b Difference) int { return slices.Compare(a.Trail, b.Trail) })

	result := Comparison{Differences: r.differences}
	for _, d := range r.differences {
		result.Relation |= d.Relation
	}
	return result
}
