package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// WithoutApproved drops the hits that rest only on the points of sentences that
// a person has approved. Those move with the rest of a definition, and an honest edit may tip them.
func WithoutApproved(hits []Hit, approved surface.Item) []Hit {
	if !slices.ContainsFunc(hits, func(h Hit) bool { return h.weighed != nil }) {
		return hits
	}
	had := map[string]bool{}
	for p := range passages(approved) {
		plain := normalised(p.text)
		sentences := sentencesOf(plain)
		if page := rendered(plain); page != plain {
			sentences = append(sentences, sentencesOf(page)...)
		}
		for _, s := range sentences {
			for _, part := range append(s.restarts(), s) {
				had[part.gist()] = true
			}
		}
	}
	return slices.DeleteFunc(hits, func(h Hit) bool {
		return h.weighed != nil && !slices.ContainsFunc(h.weighed, func(gist string) bool { return !had[gist] })
	})
}

// gist is the words of a sentence. What was an example and is no longer has another.
func (s *sentence) gist() string {
	var b strings.Builder
	b.WriteString(strings.Map(func(r rune) rune { // a token of these scripts is only what the lexicon knows
		if unspaced(r) {
			return r
		}
		return -1
	}, s.text))
	for _, t := range s.tokens {
		if t.sample {
			b.WriteByte('?')
		}
		b.WriteString(t.text + " ")
	}
	return b.String()
}
