package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// WithoutApproved drops the hits that rest only on the points of sentences that
// a person has approved. A sentence's points depend on the rest of its definition,
// so an honest edit elsewhere may take an unchanged sentence over the bar.
func WithoutApproved(hits []Hit, approved surface.Item) []Hit {
	if !slices.ContainsFunc(hits, func(h Hit) bool { return h.scored != nil }) {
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
			for _, part := range append(s.partsAfterPadding(), s) {
				had[part.fingerprint()] = true
			}
		}
	}
	return slices.DeleteFunc(hits, func(h Hit) bool {
		hasNewSentence := slices.ContainsFunc(h.scored, func(fingerprint string) bool { return !had[fingerprint] })
		return h.scored != nil && !hasNewSentence
	})
}

// fingerprint identifies a sentence by its words, whatever the punctuation.
// A word that was offered as an example and no longer is changes the fingerprint.
func (s *sentence) fingerprint() string {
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
