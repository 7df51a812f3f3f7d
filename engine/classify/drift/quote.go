package drift

import (
	"cmp"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// quoteCache renders each value once, since any number of parameters may share a definition of any size.
type quoteCache struct{ openings, excerpts, addresses memo }

type memo map[*tree.Value]string

// of returns the text that is stored for v, or stores and returns what render makes.
func (m *memo) of(v *tree.Value, render func() string) string {
	if text, ok := (*m)[v]; ok {
		return text
	}
	if *m == nil {
		*m = memo{}
	}
	text := render()
	(*m)[v] = text
	return text
}

// quote returns v as a person should read it: whole the first time, and clipped after that.
func (q *quoteCache) quote(v *tree.Value) string {
	var whole string
	opening := q.openings.of(v, func() string {
		whole = displayText(v)
		return clip(whole)
	})
	return cmp.Or(whole, opening)
}

// excerpt returns the opening of v as JSON.
func (q *quoteCache) excerpt(v *tree.Value) string {
	return q.excerpts.of(v, func() string { return clip(v.String()) })
}

// outsideAddress returns the first address in v, if there is one.
func (q *quoteCache) outsideAddress(v *tree.Value) string {
	return q.addresses.of(v, func() string { return wording.OutsideAddress(v.String()) })
}

// displayText returns a value as a person should read it: prose without quotes.
func displayText(v *tree.Value) string {
	if v.Text() != "" {
		return v.Text()
	}
	return v.String()
}

const longestEvidence = 500

func clip(text string) string { return visible.Clip(text, longestEvidence) }

func beforeAndAfter(old, new string) string {
	return cmp.Or(clip(old), "(absent)") + " → " + cmp.Or(clip(new), "(absent)")
}
