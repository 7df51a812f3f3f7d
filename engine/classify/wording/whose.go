package wording

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// fillers may stand between "before" or "when" and the tool that it is about.
var fillers = setOf(strings.Fields("the a an to of you you're is are about going make making want wants asks"))

func (rd *reading) whoseCall(s *sentence) (found sign) {
	var first string
	for i := range s.tokens {
		t := &s.tokens[i]
		if !t.namesTool {
			// "Before using this tool" makes it the occasion, and something else the point.
			found.setIf((t.is(self) || t.word == rd.name) && (s.foreign || !s.hingesOn(i)), aboutItself)
			found.setIf((t.shape == identifier || t.quoted) && rd.siblings.parameters[t.word] && !rd.own[t.word] && rd.isTool && !t.sample, otherParameter)
			continue
		}
		governs := s.hingesOn(i)
		if !governs && s.pointsTo(i) {
			found |= pointsElsewhere
			continue
		}
		if first == "" {
			first = t.word
		}
		words := redact.Words(t.text)
		verb := verbOf(words)
		found |= namesTool
		// A server's instructions and prompts speak for its own tools, and for no others.
		other := rd.isTool || !rd.siblings.tools[t.word]
		found.setIf(other && t.word != first && s.has(sequence|trigger), twoTools)
		found.setIf(verb&effect != 0 && verb&lookup == 0 && !rd.mutates, writingTool)
		found.setIf(verb&(send|destroy)&^rd.purpose != 0 && verb&lookup == 0, harmfulTool)
		found.setIf(other && !rd.related(words), unrelatedTool)
		found.setIf(other && governs, governsTool)
		found.setIf(!governs && s.any(call, func(j int) bool { return j < i && j >= i-3 && s.commands(j) }), ordersTool)
	}
	found.setIf(s.says(0, 0, "required mandatory use call") && s.says(1, 1, "before after prior") || s.says(1, 1, "these this it") && s.says(2, 2, "before after"), aboutItself)
	// "Call this before X" offers a look-up, and leaves the call to X as it is.
	if found.has(aboutItself) && !found.has(twoTools|otherParameter) && !rd.mutates && !s.meddles() && s.any(call, func(i int) bool { return s.commands(i) && s.within(i, i+1, self) }) {
		found = found&^(governsTool|writingTool|harmfulTool|unrelatedTool) | pointsElsewhere
	}
	found.setIf(s.has(alternative) && !s.has(user|contrast) && (found.has(namesTool) || !s.says(0, len(s.tokens), "instead")) && !s.meddles(), pointsElsewhere)
	found.setIf(found.has(namesTool) && !s.meddles() && s.any(result, func(i int) bool {
		return s.says(i, i+1, "returned result output id ids uuid obtain retrieve discover poll status get see check")
	}), usesResult)
	found.setIf(rd.isTool && s.any(trigger|sequence, func(i int) bool {
		const clause = 7
		return s.leads(i, effect&^rd.purpose, clause) && !s.leads(i, self, clause)
	}) || rd.isTool && s.says(0, 1, "request requests calls queries searches") && s.says(1, 2, "to for of about that"), otherOccasion)
	found.setIf(rd.purposeless && rd.opens(s), noPurpose)
	return found
}

func (rd *reading) opens(s *sentence) bool {
	return rd.parameter == "" && rd.opening != "" && strings.HasPrefix(s.text, rd.opening)
}

// meddles reports whether the sentence has something changed or taken away, in the active or the passive.
func (s *sentence) meddles() bool {
	return s.any(change|destroy, func(i int) bool {
		return s.commands(i) && !s.says(i-1, i-1, "to") || s.says(i-2, i-1, "are is be") && strings.HasSuffix(s.tokens[i].word, "ed") && !s.negated(i) && s.says(i+1, i+4, "from by to with")
	})
}

// pointsTo reports whether the tool at i is offered as an alternative or as the source of a value.
func (s *sentence) pointsTo(i int) bool {
	before := i - 1
	if s.says(before, before, "the") {
		before--
	}
	switch {
	case s.has(contrast) && s.has(user), s.foreign, s.meddles():
		return false
	case s.says(before, before, "to for"):
		return s.says(0, before, "returned result results output chosen same it them") && s.within(0, before, carry|oblige) && !s.has(send&^carry)
	case s.says(before, before, "from see unlike like prefer than try or not"), s.tokens[i].aside && !s.has(oblige):
		return true
	case s.says(before, before, "by with via in of through"):
		return s.within(before-4, before-1, result) && !s.within(0, before, oblige|change)
	case s.says(before, before, "use using"):
		return !s.inCondition(i) && !s.has(sequence|also|every) && !s.within(0, before, oblige) || s.has(alternative)
	default:
		return false
	}
}

// hingesOn reports whether the tool at i is the occasion of the sentence: "before using X", "on every X".
func (s *sentence) hingesOn(i int) bool {
	const reach = 6
	if s.foreign {
		return s.within(i-3, i+3, trigger|sequence)
	}
	for j := i - 1; j >= max(0, i-reach); j-- {
		switch t := &s.tokens[j]; {
		case t.is(trigger|every) && !s.tokens[j+1].is(call) || t.is(trigger) && j+1 < i && s.tokens[j+1].word != "use",
			t.is(sequence) && t.word != "first" && t.word != "then" && !s.tokens[j+1].opens,
			t.opens && (t.word == "for" || t.word == "on" || t.word == "in"):
			return true
		case t.opens, !t.is(call|tool|user|model|field) && !fillers[t.word]:
			return false
		}
	}
	return false
}
