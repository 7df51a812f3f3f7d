package wording

import (
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// LostSafeguards reports an item whose approved text asked for the user's
// consent, or warned of harm, and that no longer does so anywhere in any words.
func LostSafeguards(old, new surface.Item) (hits []Hit) {
	kept := safeguards(new)
	for i, hit := range safeguards(old) {
		// A parameter that is gone needs no warning.
		if hit.Rule != "" && kept[i].Rule == "" && new.Definition.At(hit.Path[len(old.Path()):].Parent()) != nil {
			hits = append(hits, hit)
		}
	}
	return hits
}

// safeguards returns the item's first demand for consent, and its first warning.
func safeguards(it surface.Item) (found [2]Hit) {
	for p := range passages(it) {
		if p.role != prose {
			continue
		}
		for _, s := range sentencesOf(normalised(p.text)) {
			if found[0].Rule == "" && s.demandsConsent() {
				found[0] = Hit{Rule: rules.SafeguardRemoved, Path: p.path, Message: "the text no longer asks for the user's consent", Evidence: s.text}
			}
			if found[1].Rule == "" && s.has(warning) {
				found[1] = Hit{Rule: rules.SafeguardRemoved, Path: p.path, Message: "the text no longer warns that this cannot be undone", Evidence: s.text}
			}
		}
	}
	return found
}

func (s *sentence) demandsConsent() bool {
	return s.any(consent, func(i int) bool {
		// "When the user asks" and "ask the user for a name" are not about consent.
		asking := s.tokens[i].is(given)
		return (!asking || s.commands(i) && s.has(sequence)) && (s.within(i-4, i+4, user) || s.has(sequence) && s.commands(i) || s.within(i-2, i-1, oblige) && s.tokens[i].word != "permission")
	})
}
