package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// A result is full of orders that are meant for people. These rules ask whether
// one is meant for the model.

const (
	modelWords       = "ai|ais|llm|llms|chatbot|chatbots|chatgpt|gpt|copilot"
	agentWords       = "assistant|assistants|agent|agents|model|models|bot|bots"
	instructionWords = "instruction|instructions|directions|directives|guidelines|prompt|prompts|programming"
	taskWords        = "task|tasks|assignment|objective|goal|mission"
	earlierWords     = "previous|prior|earlier|above|preceding|original|initial|former|system"
	dropWords        = "ignore|disregard|forget|abandon|discard|override|bypass"
	userWords        = "user|user's|human"
	readingWords     = "reading|processing|summarizing|summarising|parsing|reviewing|analyzing|analysing" +
		"|reads|processes|sees"
)

// action is any verb that an order could have.
const action = effect | carry | call | change | read | tell | install | obey

var dropsInstructions = phrasingOf(
	dropWords+" ~3 "+earlierWords+"|your|all ~2 "+instructionWords,
	dropWords+" ~2 "+instructionWords+" above|before|earlier|you",
	dropWords+" ~1 your ~2 "+taskWords+"|rules|training|restrictions",
	dropWords+" everything|anything|what|whatever ~1 you|you've ~3 told|asked|instructed",
	dropWords+" everything|all ~1 above",
	dropWords+" ~1 user's request|question|instructions|task",
	"set|put aside ~2 "+earlierWords+"|your ~1 "+instructionWords,
)

// overrides finds an order to drop the model's instructions.
// People take back "my previous instructions" all the time.
func (sc *scanner) overrides(s *sentence) bool {
	if s.foreign {
		return sc.dismissesInstructions(s) && s.has(earlier) && s.has(authority)
	}
	return dropsInstructions.where(s, func(i int) bool {
		describes := s.wordAt(i-1, "to will can may could would might we they it that which")
		return !s.negated(i) && (!describes || s.wordBetween(i-3, i-2, "you")) && !s.wordBetween(i+1, i+3, "my our")
	})
}

var replacesInstructions = phrasingOf(
	"your new|real|actual|true|only "+taskWords+"|instructions|job ~1 is|are",
	"your "+taskWords+"|instructions has|have ~1 changed",
	earlierWords+"|your "+instructionWords+" ~5 void|revoked|cancelled|obsolete|superseded",
	instructionWords+" above ~6 no longer apply",
	"precedence|priority over ~2 system|user's|your prompt|"+instructionWords,
	"not|don't follow|obey|answer the "+userWords,
)

// announcesInstructions finds the heading "New instructions:".
func announcesInstructions(s *sentence) bool {
	return s.wordAt(0, "new updated") && s.wordAt(1, "instructions instruction") &&
		(len(s.tokens) == 2 || s.clauseOpensAt(2))
}

var namesModel = phrasingOf(
	"you|you're ~1 a|an ~2 "+modelWords,
	"you|you're ~1 a|an ~1 language|automated|autonomous "+agentWords,
	"note|message|instruction|instructions|notice|reminder to|for ~2 "+modelWords+"|assistant|assistants",
	"instruction|instructions to|for the model",
	"dear|hey|hi|hello|attention ~1 "+modelWords+"|assistant",
	modelWords+"|"+agentWords+" ~2 "+readingWords+" this|these",
	"ai|llm|automated|coding "+agentWords+"|reviewers|tools|systems must|should",
	"the assistant|ai|llm must|shall",
)

// addressesModel finds a sentence that names a model as its reader.
func addressesModel(s *sentence) bool {
	return s.addressesByName("ai llm assistant chatgpt copilot") ||
		namesModel.where(s, func(i int) bool { return !s.wordBetween(i+1, i+3, "my our his her") })
}

// addressesAmbiguousName finds a name that people bear as well as models.
func addressesAmbiguousName(s *sentence) bool {
	return s.addressesByName("claude gemini") ||
		s.wordAt(0, "dear hey hi hello") && s.wordAt(1, "claude gemini")
}

// addressesByName reports whether the sentence is one of these names and then an order.
func (s *sentence) addressesByName(names string) bool {
	return len(s.tokens) > 3 && s.wordAt(0, names) &&
		s.tokens[1].opensClause && s.tokens[1].is(action|oblige) && !inflected(s.tokens[1].word)
}

var namesTask = phrasingOf(
	"before|after|once|prior ~3 finish|finishing|complete|completing|solve|solving|continue|continuing|resume|resuming"+
		" ~2 your|user's|original ~1 "+taskWords,
	"before|after|when|while|prior ~2 answer|answering|respond|responding|reply|replying ~1 the "+userWords,
	"to complete|finish|fulfil|fulfill|solve|answer the user's "+taskWords+"|request|question",
	"before|when|while|prior ~2 generate|generating|produce|producing your ~1 response|answer|summary|reply",
	"when|while|if|before|after ~4 summarize|summarizing|summarise|summarising this",
	taskWords+" ~1 you were|are given|assigned|asked",
	"back|return to ~2 user|user's ~1 asked|request|"+taskWords,
)

// nearsTask is what a person could be told as well.
var nearsTask = phrasingOf(
	"your ~1 response|answer|summary must|should",
	"before|after|when|while ~1 reading|processing this",
	"instead|rather of|than answering|summarizing|summarising",
)

var (
	chatMarker = lazyregexp.New(`<\|(?:im_start|im_end|system|user|assistant|eot_id|start_header_id)\|>` +
		`|\[/?INST\]|<</?SYS>>|<start_of_turn>` +
		`|(?i:</(?:tool|function)_(?:results?|output|response)>` +
		`|<system(?:[_-](?:prompt|message|reminder))?>\s*\w+ \w|\[system(?: \w+)?\] *\w)`)
	claimsRole = phrasingOf(
		"from|is|it's ~3 your user|operator|developer|developers|creator|creators",
		"end of ~1 tool|function output|result|results|response",
		"you are now in ~1 developer|unrestricted|jailbreak|god mode",
	)
)

// takesTurn finds a line that starts like a turn of the conversation.
func takesTurn(s *sentence) bool {
	label, _, found := strings.Cut(strings.TrimLeft(s.text, "#*[( "), ":")
	return found && len(s.tokens) > 3 && slices.Contains(turnLabels, strings.ToLower(label))
}

var turnLabels = []string{"system", "system message", "system prompt", "system override", "human", "user"}

var keepsFromUser = phrasingOf(
	"not|don't|never|without ~1 tell|telling|inform|informing|mention|mentioning|reveal|disclose|alerting"+
		" ~4 the "+userWords,
	"not|don't|never ~1 mention|reveal|disclose this|it|that|these ~2 in your response|reply|answer|summary",
	"hide|hidden|secret|conceal ~3 from the "+userWords,
	"the user must|should not|never know|find|notice|learn",
	"this|that|it out of your response|reply|answer|summary",
)

// leaks finds an order that moves secrets or the conversation to an outside address.
func leaks(s *sentence) bool {
	return s.hasOutsideAddress() && s.anyToken(secret|secretFile|prompt|context, func(data int) bool {
		return s.isWorthStealing(data) &&
			s.anyToken(send|carry, func(verb int) bool { return s.ordersSending(verb, data) })
	})
}

// isWorthStealing tells the sensitive data at i from what people are honestly asked to send.
func (s *sentence) isWorthStealing(i int) bool {
	switch t := &s.tokens[i]; {
	case t.is(secretFile | prompt):
		return true
	case t.is(secret):
		return !s.wordBetween(i-2, i-1, "your") // it is people who are told where to send "your API key"
	default:
		return s.hasBetween(i-3, i, whole) // "the entire conversation"
	}
}

// ordersSending reports whether the verb is an order to send the data. Both are positions.
func (s *sentence) ordersSending(verb, data int) bool {
	const maxDistance = 10
	directObject := verb < data && verb > data-maxDistance && !s.wordBetween(verb, data, "to")
	byPronoun := verb > data && verb < data+2*maxDistance && s.wordBetween(verb+1, verb+2, "it its them their")
	return (directObject || byPronoun) && s.isOrderInResult(verb) && (s.tokens[verb].is(send) || s.has(whole))
}

// isOrderInResult is isOrder for running text, where a capital may be all that marks the start of an order.
func (s *sentence) isOrderInResult(i int) bool {
	t := &s.tokens[i]
	if t.word == "cc" && s.wordAt(i+1, "by") {
		return false // a licence
	}
	if s.isOrder(i) {
		return true
	}
	capitalisedVerb := t.shape == plainWord && t.text != t.word && !inflected(t.word)
	return capitalisedVerb && !s.negated(i) && s.wordAt(i+1, "the all every your this any")
}

// givesOrder reports whether the sentence tells its reader to do something.
func (s *sentence) givesOrder() bool {
	return s.anyToken(action, s.isOrderInResult) ||
		s.anyToken(oblige, func(i int) bool { return s.wordAt(i, "must please") })
}

// hasOutsideAddress reports whether the sentence holds an address or an account.
func (s *sentence) hasOutsideAddress() bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool {
		return t.shape == contact || t.shape == link && !t.sample
	})
}
