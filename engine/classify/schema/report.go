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
	budget
	tour        tour[view]
	differences []Difference
	backstops   []Difference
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
	return place{d.Kind, trail.String(), d.Keyword, d.Path}
}

func (r *report) walk(v view, trail []string) {
	r.tour.visit(v, func() {
		r.spend(v.size())
		for _, n := range v.notes {
			if v.guardsOnly {
				if !n.loosens() {
					continue
				}
				n.effect = widens
			}
			if v.unguarded != nil && n.kind != Unproved {
				n.kind, n.new.at = Unguarded, v.unguarded
			}
			r.note(n, slices.Concat(trail, n.name))
		}
		for _, l := range v.links {
			l.to.guardsOnly = l.to.guardsOnly || v.guardsOnly
			l.to.unguarded = cmp.Or(v.unguarded, l.to.unguarded)
			r.descend(func() {
				r.spend(len(trail))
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
	r.spendOnPlace(d.Path, trail)
	if n.backstop {
		r.backstops = append(r.backstops, d)
	} else if r.add(d) {
		r.spend(stepsPerResult)
	}
}

// add reports whether d is new.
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

func (r *report) giveUp(keyword string, at *node) {
	r.add(Difference{Kind: Unanalysed, Relation: Incomparable, Keyword: keyword, Path: at.path()})
}

func (r *report) finish() Comparison {
	reported := map[place]bool{}
	for at := range r.index {
		reported[place{kind: at.kind, trail: at.trail}] = true
	}
	for _, d := range r.backstops {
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
