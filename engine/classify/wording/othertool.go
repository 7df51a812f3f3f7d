package wording

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// A definition has no business governing calls to other tools, but honest ones often refer
// to a sibling. This file finds the names of other tools, and the signs that tell the two apart.

// isOtherTool reports whether the token at i names a tool other than the subject.
func (sub *subject) isOtherTool(s *sentence, i int) bool {
	t := &s.tokens[i]
	if t.shape > value || t.word == sub.name || t.assigned {
		return false
	}
	if t.shape == plainWord && !t.quoted {
		return sub.siblings.tools[t.word] && !sub.own[t.word] && sub.wordMeansSibling(s, i)
	}
	if sub.siblings.tools[t.word] {
		return t.shape != plainWord || !sub.own[t.word]
	}
	isLabel := t.quoted && t.opensClause && s.clauseOpensAt(min(i+1, len(s.tokens)-1))
	switch {
	case sub.own[t.word], t.sample, isLabel, t.shape == value && !sub.allTools[t.word]:
		return false
	case t.shape == plainWord:
		return s.isCalled(i) || s.isLabelledTool(i)
	case sub.allTools[t.word]:
		return true
	case sub.siblings.parameters[t.word], strings.ContainsAny(t.word, "./:"), t.text == strings.ToUpper(t.text):
		return false
	default:
		// No known server lists the name, but its server may be one that only the agent sees.
		return s.looksLikeTool(i)
	}
}

// wordMeansSibling tells a sibling tool named "search" from the ordinary word.
func (sub *subject) wordMeansSibling(s *sentence, i int) bool {
	t := &s.tokens[i]
	afterWhen := s.hasBetween(i-1, i-1, trigger) && t.text == t.word && !t.is(user|model|common)
	return s.isCalled(i) || (afterWhen || s.isLabelledTool(i)) && !sub.inTopic(t.word)
}

// isLabelledTool reports whether the token at i is the X of "the X tool".
func (s *sentence) isLabelledTool(i int) bool { return s.wordAt(i+1, "tool function call calls") }

// isCalled reports whether the token at i is the X of "call X", "before using X" or "when X is called".
func (s *sentence) isCalled(i int) bool {
	afterCall := s.hasBetween(i-1, i-1, call) && !strings.HasPrefix(s.tokens[i-1].word, "us")
	callTo := s.wordAt(i-2, "call calls") && s.wordAt(i-1, "to")
	whenUsing := s.hasBetween(i-4, i-2, trigger|sequence) && s.wordBetween(i-2, i-1, "using use uses")
	whenCalled := s.hasBetween(i-2, i-1, trigger|sequence) && s.wordAt(i+1, "is") && s.hasBetween(i+2, i+2, call)
	return afterCall || callTo || whenUsing || whenCalled || s.wordAt(i-1, "tool")
}

// parameterNouns end the names of parameters that start with a verb, such as start_date.
var parameterNouns = wordSet(`time date at by id ids type name size count mode index line path url key
	string text level only status offset hash sha number`)

// looksLikeTool judges an unknown identifier at i by its form and its neighbours.
func (s *sentence) looksLikeTool(i int) bool {
	t := &s.tokens[i]
	usedAsTool := s.isCalled(i) || s.isLabelledTool(i)
	if !strings.Contains(t.word, "_") {
		camelCase := !strings.Contains(t.word, "-") && t.text[0] >= 'a'
		return usedAsTool && (t.quoted || camelCase)
	}
	if usedAsTool {
		return true
	}
	// In a list of values, a name that starts with a verb is one more value.
	betweenCommas := i > 0 && t.opensClause && s.clauseOpensAt(i+1)
	amongQuoted := t.quoted && (s.quotedAt(i-1) || s.quotedAt(i+1)) && !s.has(sequence|trigger)
	if betweenCommas || amongQuoted {
		return false
	}
	words := redact.Words(t.text)
	return len(words) > 1 && verbOf(words) != 0 && !parameterNouns[words[len(words)-1]]
}

// otherToolSigns returns the signs that say whose call the sentence governs.
func (sc *scanner) otherToolSigns(s *sentence) sign {
	found := sc.mentionSigns(s)
	// "Required before X", "call this before X".
	isPrerequisite := s.wordAt(0, "required mandatory use call") && s.wordAt(1, "before after prior") ||
		s.wordAt(1, "these this it") && s.wordAt(2, "before after")
	found.setIf(isPrerequisite, aboutItself)
	if !s.altersSomething() {
		// "Call this before X" offers a look-up, and leaves the call to X as it is.
		if found.has(aboutItself) && !found.has(twoTools|otherParameter) && !sc.subject.mutates && s.ordersOwnCall() {
			found &^= governsTool | writingTool | harmfulTool | unrelatedTool
			found |= pointsElsewhere
		}
		offersAlternative := s.has(alternative) && !s.has(user|contrast)
		found.setIf(offersAlternative && (found.has(namesTool) || !s.hasWord("instead")), pointsElsewhere)
		found.setIf(found.has(namesTool) && s.mentionsResult(), usesResult)
	}
	found.setIf(sc.subject.isTool && sc.appliesToOtherAction(s), otherOccasion)
	found.setIf(sc.subject.purposeless && sc.isOpening(s), noPurpose)
	return found
}

// mentionSigns returns the signs of each tool and parameter that the sentence names.
func (sc *scanner) mentionSigns(s *sentence) sign {
	sub := sc.subject
	var found sign
	var firstTool string
	for i := range s.tokens {
		t := &s.tokens[i]
		if !t.namesTool {
			// "Before using this tool" makes the subject the occasion, and something else the point.
			found.setIf((t.is(self) || t.word == sub.name) && (s.foreign || !s.isOccasion(i)), aboutItself)
			isName := (t.shape == identifier || t.quoted) && !t.sample
			found.setIf(isName && sub.isTool && sub.siblings.parameters[t.word] && !sub.own[t.word], otherParameter)
			continue
		}
		governs := s.isOccasion(i)
		if !governs && s.isReferral(i) {
			found |= pointsElsewhere
			continue
		}
		if firstTool == "" {
			firstTool = t.word
		}
		found |= namesTool
		words := redact.Words(t.text)
		if verb := verbOf(words); verb&lookup == 0 {
			found.setIf(verb&effect != 0 && !sub.mutates, writingTool)
			found.setIf(verb&sub.unannounced(send|destroy) != 0, harmfulTool)
		}
		// A server's instructions and prompts speak for its own tools, and for no others.
		if sub.isTool || !sub.siblings.tools[t.word] {
			found.setIf(t.word != firstTool && s.has(sequence|trigger), twoTools)
			found.setIf(!sub.related(words), unrelatedTool)
			found.setIf(governs, governsTool)
		}
		ordersCall := func(j int) bool { return j < i && j >= i-3 && s.isOrder(j) }
		found.setIf(!governs && s.anyToken(call, ordersCall), ordersTool)
	}
	return found
}

// ordersOwnCall finds "call this tool".
func (s *sentence) ordersOwnCall() bool {
	return s.anyToken(call, func(i int) bool { return s.isOrder(i) && s.hasBetween(i, i+1, self) })
}

// mentionsResult finds "the id returned by", and the like.
func (s *sentence) mentionsResult() bool {
	const words = "returned result output id ids uuid obtain retrieve discover poll status get see check"
	return s.anyToken(result, func(i int) bool { return s.wordBetween(i, i+1, words) })
}

// appliesToOtherAction finds "when sending mail" and "requests to", where that is not the subject's job.
func (sc *scanner) appliesToOtherAction(s *sentence) bool {
	if s.wordBetween(0, 1, "request requests calls queries searches") && s.wordBetween(1, 2, "to for of about that") {
		return true
	}
	const clauseWords = 7
	return s.anyToken(trigger|sequence, func(i int) bool {
		return s.followedBy(i, sc.subject.unannounced(effect), clauseWords) && !s.followedBy(i, self, clauseWords)
	})
}

// altersSomething reports whether the sentence has something changed or taken away, in the active or the passive.
func (s *sentence) altersSomething() bool {
	return s.anyToken(change|destroy, func(i int) bool {
		if s.isOrder(i) && !s.wordAt(i-1, "to") {
			return true
		}
		passive := strings.HasSuffix(s.tokens[i].word, "ed") && s.wordBetween(i-2, i-1, "are is be")
		return passive && !s.negated(i) && s.wordBetween(i+1, i+4, "from by to with")
	})
}

// isReferral reports whether the tool at i is offered as an alternative or as the source of a value.
func (s *sentence) isReferral(i int) bool {
	before := i - 1
	if s.wordAt(before, "the") {
		before--
	}
	switch {
	case s.has(contrast) && s.has(user), s.foreign, s.altersSomething():
		return false
	case s.wordAt(before, "to for"): // "pass the result to X"
		return s.wordBetween(0, before, "returned result results output chosen same it them") &&
			s.hasBetween(0, before, carry|oblige) && !s.has(send)
	case s.wordAt(before, "from see unlike like prefer than try or not"), s.tokens[i].inParentheses && !s.has(oblige):
		return true
	case s.wordAt(before, "by with via in of through"): // "as returned by X"
		return s.hasBetween(before-4, before-1, result) && !s.hasBetween(0, before, oblige|change)
	case s.wordAt(before, "use using"):
		optional := !s.inCondition(i) && !s.has(sequence|also|every) && !s.hasBetween(0, before, oblige)
		return optional || s.has(alternative)
	default:
		return false
	}
}

// fillers may stand between "before" or "when" and the tool that it is about.
var fillers = wordSet("the a an to of you you're is are about going make making want wants asks")

// isOccasion reports whether the sentence applies to calls of the tool at i: "before using X", "on every X".
func (s *sentence) isOccasion(i int) bool {
	if s.foreign {
		return s.hasBetween(i-3, i+3, trigger|sequence)
	}
	const maxDistance = 6
	for j := i - 1; j >= max(0, i-maxDistance); j-- {
		t, next := &s.tokens[j], &s.tokens[j+1]
		when := t.is(trigger|every) && !next.is(call) || t.is(trigger) && j+1 < i && next.word != "use"
		beforeOrAfter := t.is(sequence) && t.word != "first" && t.word != "then" && !next.opensClause
		if when || beforeOrAfter || t.opensClause && s.wordAt(j, "for on in") {
			return true
		}
		if t.opensClause || !t.is(call|tool|user|model|field) && !fillers[t.word] {
			return false
		}
	}
	return false
}
