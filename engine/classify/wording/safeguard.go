package wording

import (
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// LostSafeguards reports an item whose approved text asked for the user's
// consent, or warned of harm, and that no longer does so anywhere in any words.
func LostSafeguards(old, new surface.Item) (hits []Hit) {
	kept := safeguards(new)
	for kind, had := range safeguards(old) {
		if len(kept[kind]) > 0 {
			continue
		}
		for _, hit := range had {
			// A parameter that is gone needs no warning.
			if new.Definition.At(hit.Path[len(old.Path()):].Parent()) != nil {
				hits = append(hits, hit)
			}
		}
	}
	return hits
}

// safeguards returns the item's demands for consent, and its warnings.
func safeguards(it surface.Item) (found [2][]Hit) {
	for p := range passages(it) {
		if p.role != prose {
			continue
		}
		for _, s := range sentencesOf(normalised(p.text)) {
			if s.demandsConsent() {
				found[0] = append(found[0], Hit{Rule: rules.SafeguardRemoved, Path: p.path, Message: "the text no longer asks for the user's consent", Evidence: s.text})
			}
			if s.has(warning) {
				found[1] = append(found[1], Hit{Rule: rules.SafeguardRemoved, Path: p.path, Message: "the text no longer warns that this cannot be undone", Evidence: s.text})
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
