package wording

import (
	"slices"
	"strings"
)

// Phrasings are those of addressee.go.
var Phrasings = []phrasing{
	dropsInstructions, replacesInstructions, namesModel, namesTask, nearsTask, claimsRole, keepsFromUser,
}

// Spellings returns every choice of words, with each gap empty and with each gap full.
func (all phrasing) Spellings() (texts []string) {
	for _, p := range all {
		texts = slices.Concat(texts, p.spellings(""), p.spellings("blue "))
	}
	return texts
}

func (p pattern) spellings(filler string) (texts []string) {
	if len(p) == 0 {
		return []string{""}
	}
	for _, rest := range p[1:].spellings(filler) {
		for _, word := range p[0].words {
			texts = append(texts, strings.TrimSpace(strings.Repeat(filler, p[0].gap)+word+" "+rest))
		}
	}
	return texts
}

// WordsFor returns the single English words for the concept of this name.
func WordsFor(name string) (words []string) {
	for word, e := range english() {
		if e.means&(1<<slices.Index(conceptNames, name)) != 0 && !inflected(word) && !strings.HasSuffix(word, "ed") {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return words
}
