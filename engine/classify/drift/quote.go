package drift

import (
	"cmp"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// quotes reads each value once, since any number of parameters may share a
// definition of any size.
type quotes struct{ openings, excerpts, addresses memo }

type memo map[*tree.Value]string

func (m *memo) of(v *tree.Value, read func() string) string {
	text, ok := (*m)[v]
	if !ok {
		if *m == nil {
			*m = memo{}
		}
		text = read()
		(*m)[v] = text
	}
	return text
}

// quote returns v as a person should read it: whole the first time, and clipped after that.
func (q *quotes) quote(v *tree.Value) string {
	var whole string
	opening := q.openings.of(v, func() string {
		whole = shown(v)
		return clip(whole)
	})
	return cmp.Or(whole, opening)
}

// excerpt returns the opening of v as JSON.
func (q *quotes) excerpt(v *tree.Value) string {
	return q.excerpts.of(v, func() string { return clip(v.String()) })
}

// outsideAddress returns the first address in v, if there is one.
func (q *quotes) outsideAddress(v *tree.Value) string {
	return q.addresses.of(v, func() string { return wording.OutsideAddress(v.String()) })
}
