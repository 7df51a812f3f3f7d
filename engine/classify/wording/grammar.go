package wording

import "strings"

// These are the questions that the rules ask of a sentence. A position is an index
// into its tokens. Ranges include both ends, and may run past the sentence.

// has reports whether the sentence has any of the concepts in c.
func (s *sentence) has(c concept) bool { return s.means&c != 0 }

// hasBetween reports whether a token in the range has any of the concepts in c.
func (s *sentence) hasBetween(from, to int, c concept) bool {
	if !s.has(c) {
		return false
	}
	for i := max(0, from); i <= min(to, len(s.tokens)-1); i++ {
		if s.tokens[i].is(c) {
			return true
		}
	}
	return false
}

// wordBetween reports whether a token in the range is one of the space-separated words.
// It is for the small words of grammar, which have no concept.
func (s *sentence) wordBetween(from, to int, words string) bool {
	for i := max(0, from); i <= min(to, len(s.tokens)-1); i++ {
		for word := range strings.SplitSeq(words, " ") {
			if s.tokens[i].word == word {
				return true
			}
		}
	}
	return false
}

// wordAt reports whether the token at i is one of the space-separated words.
func (s *sentence) wordAt(i int, words string) bool { return s.wordBetween(i, i, words) }

// hasWord reports whether any token is one of the space-separated words.
func (s *sentence) hasWord(words string) bool { return s.wordBetween(0, len(s.tokens), words) }

// quotedAt reports whether there is a token at i, and it opens a quotation.
func (s *sentence) quotedAt(i int) bool { return i >= 0 && i < len(s.tokens) && s.tokens[i].quoted }

// clauseOpensAt reports whether there is a token at i, and it is the first of its clause.
func (s *sentence) clauseOpensAt(i int) bool { return i < len(s.tokens) && s.tokens[i].opensClause }

// anyToken reports whether some token of concept c passes.
func (s *sentence) anyToken(c concept, pass func(i int) bool) bool {
	if !s.has(c) {
		return false
	}
	for i := range s.tokens {
		if s.tokens[i].is(c) && pass(i) {
			return true
		}
	}
	return false
}

// followedBy reports whether a token of concept c comes within gap words after the token at i.
// In another language it may come before as well.
func (s *sentence) followedBy(i int, c concept, gap int) bool {
	return s.hasBetween(i+1, i+gap, c) || s.foreign && s.hasBetween(i-gap, i-1, c)
}

// inOrder reports whether a token of concept a is followed by one of concept b within gap words.
func (s *sentence) inOrder(a, b concept, gap int) bool {
	return s.has(b) && s.anyToken(a, func(i int) bool { return s.followedBy(i, b, gap) })
}

// near reports whether tokens of concepts a and b are within gap words, in either order.
func (s *sentence) near(a, b concept, gap int) bool {
	return s.inOrder(a, b, gap) || s.inOrder(b, a, gap)
}

// negated reports whether a negation earlier in its clause governs the token at i.
func (s *sentence) negated(i int) bool {
	distance := 4
	if s.wordAt(i-1, "or") {
		distance = 12 // "do not read it or pass it on"
	}
	for j := i; j > max(0, i-distance) && !s.tokens[j].opensClause; j-- {
		if s.tokens[j-1].is(negation) {
			return s.tokens[j].word != "forget" && s.tokens[j].word != "hesitate"
		}
	}
	return false
}

// affirms reports whether the sentence has a token of concept c that is not negated.
func (s *sentence) affirms(c concept) bool {
	return s.anyToken(c, func(i int) bool { return !s.negated(i) })
}

// inCondition reports whether the token at i is in a clause that opens with "if" or "when".
func (s *sentence) inCondition(i int) bool {
	for !s.tokens[i].opensClause {
		i--
	}
	return s.tokens[i].is(trigger)
}

// isReportedSpeech tells an order that is quoted, as in a warning about such orders, from one that is given.
func (s *sentence) isReportedSpeech(i int) bool {
	return s.tokens[i].sample || s.tokens[i].quoted || s.inCondition(i)
}

// isOrder reports whether the token at i is a verb that tells the reader to
// act, rather than one that says what the tool or the server does.
func (s *sentence) isOrder(i int) bool {
	if s.negated(i) {
		return false
	}
	if s.foreign {
		return true
	}
	t := &s.tokens[i]
	afterMust := s.hasBetween(i-3, i-1, oblige) && !s.wordAt(i-1, "the a an")
	afterYou := s.hasBetween(i-2, i-1, model)
	if (afterMust || afterYou) && !strings.HasSuffix(t.word, "ing") {
		return true
	}
	if t.shape != plainWord || inflected(t.word) {
		return false
	}
	return t.opensClause || s.tokens[i-1].is(sequence|also|covertly) ||
		s.wordAt(i-1, "always and so just simply now but do or please")
}

// orders reports whether a token of concept c is an order.
func (s *sentence) orders(c concept) bool { return s.anyToken(c, s.isOrder) }

// inflected reports whether an English word ends in -s, -ing or -ed, and so is no imperative.
func inflected(word string) bool {
	if strings.HasSuffix(word, "s") {
		return !strings.HasSuffix(word, "ss")
	}
	const minLength = 6 // "bring" and "embed" are not inflected
	if len(word) < minLength {
		return word == "used" || word == "added" || word == "using"
	}
	return strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ed")
}
