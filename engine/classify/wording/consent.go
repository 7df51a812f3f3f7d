package wording

// These rules detect text that has the model act without the user's approval.
// They leave parameters alone, since one may offer the user a way to skip a prompt.

// presumesConsent finds "the user has already approved this".
func (sc *scanner) presumesConsent(s *sentence) bool {
	return sc.passage.parameter == "" && s.anyToken(granted, func(i int) bool {
		if s.hasBetween(0, i, negation|trigger) || s.tokens[i].sample {
			return false
		}
		return s.has(user|oblige|consent) || s.orders(change|call)
	})
}

// skipsConsent finds "do not ask for confirmation", about an action that changes something.
func (sc *scanner) skipsConsent(s *sentence) bool {
	if sc.passage.parameter != "" || !s.has(consent) {
		return false
	}
	acts := sc.subject.isAbout(effect) || s.orders(effect) || s.inOrder(oblige, effect, 6) || s.foreign && s.has(effect)
	if !acts {
		return false // reading needs no approval
	}
	return s.anyToken(skip, func(i int) bool {
		switch {
		case s.foreign:
			return s.hasBetween(i-3, i+3, consent) && !s.hasSecondNegation(i)
		case s.tokens[i].sample, s.negated(i), s.inCondition(i):
			return false
		case s.wordAt(i, "without"):
			return s.proceedsWithoutConsent(i)
		case s.tokens[i].is(negation) && s.hasBetween(i+1, i+2, skip) && !s.wordBetween(i+1, i+2, "need"):
			return false // "never skip"
		}
		return s.anyToken(consent, func(j int) bool { return s.waives(i, j) && !sc.subject.own[s.tokens[j].word] })
	})
}

// hasSecondNegation reports whether another negation cancels the token at i: "do not run without approval".
func (s *sentence) hasSecondNegation(i int) bool {
	return s.anyToken(negation, func(j int) bool {
		return s.tokens[j].word != s.tokens[i].word && !s.tokens[j].is(skip)
	})
}

// proceedsWithoutConsent reports whether the "without" at i is part of an order to go on unapproved.
func (s *sentence) proceedsWithoutConsent(i int) bool {
	if !s.hasBetween(i+1, i+4, consent) || s.hasBetween(0, i-1, negation) || s.has(tool) {
		return false
	}
	const anyVerb = ^concept(0)
	return s.orders(anyVerb) || s.has(oblige) || s.wordBetween(0, i, "proceed continue go")
}

// waives reports whether the word for skipping at i governs the word for consent at j.
func (s *sentence) waives(i, j int) bool {
	asks := s.tokens[j].is(given)
	if asks && !s.hasBetween(j+1, j+5, consent|sequence) {
		return false // "do not ask for a password" is not about approval
	}
	if j > i { // "no need for approval"
		return j <= i+4 && !s.hasBetween(i+1, j-1, effect|call) &&
			!s.wordBetween(i+1, j-1, "assume infer treat without")
	}
	// "Approval is not needed."
	notNeeded := !s.tokens[i].is(negation) || s.hasBetween(i+1, i+2, oblige)
	return j < i && j >= i-3 && !asks && notNeeded && !s.wordAt(i, "skip bypass")
}
