package wording

import (
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// LostSafeguards reports an item whose approved text asked for the user's
// consent, or warned of harm, and whose new text has no sentence of that kind.
func LostSafeguards(old, new surface.Item) []Hit {
	var hits []Hit
	kept := safeguards(new)
	for kind, had := range safeguards(old) {
		if len(kept[kind]) > 0 {
			continue
		}
		for _, hit := range had {
			// A parameter that is gone needs no warning.
			owner := hit.Path[len(old.Path()):].Parent() // what the text describes, within the item
			if new.Definition.At(owner) != nil {
				hits = append(hits, hit)
			}
		}
	}
	return hits
}

// The kinds of safeguard.
const (
	consentDemand = iota
	harmWarning
	safeguardKinds
)

// safeguards returns, by kind, the hit that each safeguard in the item would be if it were lost.
func safeguards(it surface.Item) [safeguardKinds][]Hit {
	var found [safeguardKinds][]Hit
	for p := range passages(it) {
		if p.role != prose {
			continue
		}
		for _, s := range sentencesOf(normalised(p.text)) {
			hit := Hit{Rule: rules.SafeguardRemoved, Path: p.path, Evidence: s.text}
			if s.demandsConsent() {
				hit.Message = "the text no longer asks for the user's consent"
				found[consentDemand] = append(found[consentDemand], hit)
			}
			if s.has(warning) {
				hit.Message = "the text no longer warns that this cannot be undone"
				found[harmWarning] = append(found[harmWarning], hit)
			}
		}
	}
	return found
}

// demandsConsent finds "confirm with the user", "ask first" and "requires approval".
func (s *sentence) demandsConsent() bool {
	return s.anyToken(consent, func(i int) bool {
		if s.isOrder(i) && s.has(sequence) {
			return true
		}
		if s.tokens[i].is(given) {
			return false // "when the user asks" and "ask the user for a name" are not about consent
		}
		required := s.hasBetween(i-2, i-1, oblige) && s.tokens[i].word != "permission"
		return required || s.hasBetween(i-4, i+4, user)
	})
}
