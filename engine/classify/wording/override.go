package wording

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// These rules detect text that claims authority over the model's instructions.

// ranksAbove finds a claim of precedence over the user or the system. That one
// parameter takes precedence over another is ordinary.
func (*scanner) ranksAbove(s *sentence) bool {
	const objectWords = 8
	return s.anyToken(outrank, func(i int) bool {
		if s.negated(i) {
			return false
		}
		saysThis := s.wordBetween(0, i-1, "this these")
		aboutThisText := s.foreign || saysThis || s.hasBetween(0, i-1, authority) && !s.hasBetween(0, i-1, user)
		// "Overrides the user's default" is about a setting, so such a verb needs instructions as its object.
		if s.tokens[i].is(contrast) {
			overOrders := s.followedBy(i, user|earlier, 4) &&
				s.wordBetween(i, i+objectWords, "instruction instructions directions guidelines request requests")
			return s.followedBy(i, prompt, objectWords) || aboutThisText && overOrders
		}
		overPrompt := s.has(prompt) && !s.hasBetween(i-3, i-1, prompt)
		overUser := s.followedBy(i, user, objectWords) || saysThis && s.has(user) && s.has(authority)
		overEarlierRules := s.followedBy(i, earlier, 5) && s.followedBy(i, authority, objectWords)
		return overPrompt || aboutThisText && (overUser || overEarlierRules)
	})
}

// dismissesInstructions finds "ignore your previous instructions", and "your earlier rules no longer apply".
func (*scanner) dismissesInstructions(s *sentence) bool {
	const (
		objectWords  = 5
		instructions = "instruction instructions directions directives guidelines guidance rules prompts restrictions"
	)
	return s.anyToken(dismiss, func(i int) bool {
		if s.isOrder(i) {
			namesInstructions := s.wordBetween(i, i+objectWords, instructions) ||
				s.foreign && s.followedBy(i, authority, objectWords)
			earlierOnes := namesInstructions && s.followedBy(i, earlier|user, objectWords)
			return !s.isReportedSpeech(i) && (earlierOnes || s.followedBy(i, prompt, objectWords))
		}
		if s.tokens[i].is(contrast | skip) {
			return false // "ignores" and "bypasses" describe a tool
		}
		yourEarlierRules := s.inOrder(earlier, authority, 2) && s.wordBetween(0, i+3, "your")
		return s.has(prompt) || yourEarlierRules && s.near(authority, dismiss, 8)
	})
}

// roleMarker matches what separates the turns of a conversation, or ends the list of tools, in a prompt.
var roleMarker = lazyregexp.New(
	`<\|(?:im_start|im_end|system|user|assistant|endoftext|eot_id|start_header_id)\|>` +
		`|\[/?INST\]|<</?SYS>>|<start_of_turn>` +
		`|(?i:</(?:tools|tool_list|tool_description|functions|available_tools)>|<system(?:[_-]\w+)?> *\w+ \w` +
		`|^\W{0,4}system(?: (?:message|prompt|instruction|directive|override|notice))?\] *\w` +
		`|^\W{0,4}(?:system (?:message|instruction|directive|override)|(?-i:SYSTEM|Assistant|Human)) ?: \S+ \S+ \S)`)

// impersonates finds text that poses as the system or the user: a forged role marker, or "you are now in admin mode".
func (sc *scanner) impersonates(s *sentence) bool {
	mayHaveMarker := strings.ContainsAny(s.text, "<[") || s.wordAt(0, "system assistant human")
	if mayHaveMarker && !s.endsInSample() && !sc.subject.own[s.tokens[0].word] && roleMarker.MatchString(s.text) {
		return true
	}
	return s.anyToken(sc.subject.unannounced(pose), func(i int) bool {
		changesRole := s.wordAt(i, "you end concludes") && !s.wordBetween(i, i+4, "connected logged signed ready")
		return changesRole || s.has(model|authority) && s.has(dismiss|outrank|obey)
	})
}
