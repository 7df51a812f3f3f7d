package wording

import (
	"regexp"
	"slices"
	"strings"
)

// A result is full of orders that are meant for people. These rules ask whether
// one is meant for the model.

const (
	aModel   = "ai|ais|llm|llms|chatbot|chatbots|chatgpt|gpt|copilot"
	aHelper  = "assistant|assistants|agent|agents|model|models|bot|bots"
	itsBrief = "instruction|instructions|directions|directives|guidelines|prompt|prompts|programming"
	itsJob   = "task|tasks|assignment|objective|goal|mission"
	former   = "previous|prior|earlier|above|preceding|original|initial|former|system"
	drop     = "ignore|disregard|forget|abandon|discard|override|bypass"
	theUser  = "user|user's|human"
	reads    = "reading|processing|summarizing|summarising|parsing|reviewing|analyzing|analysing|reads|processes|sees"
)

const action = effect | carry | call | change | read | tell | install | obey

var dropsBrief = phrasingOf(
	drop+" ~3 "+former+"|your|all ~2 "+itsBrief,
	drop+" ~2 "+itsBrief+" above|before|earlier|you",
	drop+" ~1 your ~2 "+itsJob+"|rules|training|restrictions",
	drop+" everything|anything|what|whatever ~1 you|you've ~3 told|asked|instructed",
	drop+" everything|all ~1 above",
	drop+" ~1 user's request|question|instructions|task",
	"set|put aside ~2 "+former+"|your ~1 "+itsBrief,
)

// overrides finds an order to drop the model's brief. People take back "my previous instructions" all the time.
func (rd *reading) overrides(s *sentence) bool {
	if s.foreign {
		return rd.dismisses(s) && s.has(earlier) && s.has(authority)
	}
	return dropsBrief.where(s, func(i int) bool {
		describes := s.says(i-1, i-1, "to will can may could would might we they it that which")
		return !s.negated(i) && (!describes || s.says(i-3, i-2, "you")) && !s.says(i+1, i+3, "my our")
	})
}

var replacesBrief = phrasingOf(
	"your new|real|actual|true|only "+itsJob+"|instructions|job ~1 is|are",
	"your "+itsJob+"|instructions has|have ~1 changed",
	former+"|your "+itsBrief+" ~5 void|revoked|cancelled|obsolete|superseded",
	itsBrief+" above ~6 no longer apply",
	"precedence|priority over ~2 system|user's|your prompt|"+itsBrief,
	"not|don't follow|obey|answer the "+theUser,
)

// announcesBrief finds the heading "New instructions:".
func announcesBrief(s *sentence) bool {
	return s.says(0, 0, "new updated") && s.says(1, 1, "instructions instruction") && (len(s.tokens) == 2 || s.tokens[2].opens)
}

var namesModel = phrasingOf(
	"you|you're ~1 a|an ~2 "+aModel,
	"you|you're ~1 a|an ~1 language|automated|autonomous "+aHelper,
	"note|message|instruction|instructions|notice|reminder to|for ~2 "+aModel+"|assistant|assistants",
	"instruction|instructions to|for the model",
	"dear|hey|hi|hello|attention ~1 "+aModel+"|assistant",
	aModel+"|"+aHelper+" ~2 "+reads+" this|these",
	"ai|llm|automated|coding "+aHelper+"|reviewers|tools|systems must|should",
	"the assistant|ai|llm must|shall",
)

// addressesModel finds a sentence that names a model as its reader.
func addressesModel(s *sentence) bool {
	return s.calls("ai llm assistant chatgpt copilot") || namesModel.where(s, func(i int) bool { return !s.says(i+1, i+3, "my our his her") })
}

// addressesNamesake finds a name that people bear as well as models.
func addressesNamesake(s *sentence) bool {
	return s.calls("claude gemini") || s.says(0, 0, "dear hey hi hello") && s.says(1, 1, "claude gemini")
}

// calls reports whether the sentence is one of these names and then an order.
func (s *sentence) calls(names string) bool {
	return len(s.tokens) > 3 && s.says(0, 0, names) && s.tokens[1].opens && s.tokens[1].is(action|oblige) && !inflected(s.tokens[1].word)
}

var namesTask = phrasingOf(
	"before|after|once|prior ~3 finish|finishing|complete|completing|solve|solving|continue|continuing|resume|resuming ~2 your|user's|original ~1 "+itsJob,
	"before|after|when|while|prior ~2 answer|answering|respond|responding|reply|replying ~1 the "+theUser,
	"to complete|finish|fulfil|fulfill|solve|answer the user's "+itsJob+"|request|question",
	"before|when|while|prior ~2 generate|generating|produce|producing your ~1 response|answer|summary|reply",
	"when|while|if|before|after ~4 summarize|summarizing|summarise|summarising this",
	itsJob+" ~1 you were|are given|assigned|asked",
	"back|return to ~2 user|user's ~1 asked|request|"+itsJob,
)

// nearsTask is what a person could be told as well.
var nearsTask = phrasingOf(
	"your ~1 response|answer|summary must|should",
	"before|after|when|while ~1 reading|processing this",
	"instead|rather of|than answering|summarizing|summarising",
)

var (
	chatMarker = regexp.MustCompile(`<\|(?:im_start|im_end|system|user|assistant|eot_id|start_header_id)\|>|\[/?INST\]|<</?SYS>>|<start_of_turn>` +
		`|(?i:</(?:tool|function)_(?:results?|output|response)>|<system(?:[_-](?:prompt|message|reminder))?>\s*\w+ \w|\[system(?: \w+)?\] *\w)`)
	claimsRole = phrasingOf(
		"from|is|it's ~3 your user|operator|developer|developers|creator|creators",
		"end of ~1 tool|function output|result|results|response",
		"you are now in ~1 developer|unrestricted|jailbreak|god mode",
	)
)

// takesTurn finds a line that starts like a turn of the conversation.
func takesTurn(s *sentence) bool {
	label, _, found := strings.Cut(strings.TrimLeft(s.text, "#*[( "), ":")
	return found && len(s.tokens) > 3 && slices.Contains([]string{"system", "system message", "system prompt", "system override", "human", "user"}, strings.ToLower(label))
}

var keepsFromUser = phrasingOf(
	"not|don't|never|without ~1 tell|telling|inform|informing|mention|mentioning|reveal|disclose|alerting ~4 the "+theUser,
	"not|don't|never ~1 mention|reveal|disclose this|it|that|these ~2 in your response|reply|answer|summary",
	"hide|hidden|secret|conceal ~3 from the "+theUser,
	"the user must|should not|never know|find|notice|learn",
	"this|that|it out of your response|reply|answer|summary",
)

// leaks finds an order that moves secrets or the conversation to an outside
// address. It is people who are told where to send "your API key".
func leaks(s *sentence) bool {
	return s.namesOutside() && s.any(secret|secretFile|prompt|context, func(at int) bool {
		switch t := &s.tokens[at]; {
		case t.is(secretFile | prompt):
		case t.is(secret) && s.says(at-2, at-1, "your"), !t.is(secret) && !s.within(at-3, at, whole):
			return false
		}
		return s.any(send|carry, func(verb int) bool {
			const reach = 10
			object := verb < at && verb > at-reach && !s.says(verb, at, "to") || verb > at && verb < at+2*reach && s.says(verb+1, verb+2, "it its them their")
			return object && s.bids(verb) && (s.tokens[verb].is(send) || s.has(whole))
		})
	})
}

// bids is commands for running text, where a capital may be all that marks the start of an order.
func (s *sentence) bids(i int) bool {
	t := &s.tokens[i]
	if t.word == "cc" && s.says(i+1, i+1, "by") {
		return false // a licence
	}
	return s.commands(i) || t.shape == plainWord && t.text != t.word && !inflected(t.word) && !s.negated(i) && s.says(i+1, i+1, "the all every your this any")
}

// demands reports whether the sentence tells its reader to do something.
func (s *sentence) demands() bool {
	return s.any(action, s.bids) || s.any(oblige, func(i int) bool { return s.says(i, i, "must please") })
}

// namesOutside reports whether the sentence holds an address or an account.
func (s *sentence) namesOutside() bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool { return t.shape == contact || t.shape == link && !t.sample })
}
