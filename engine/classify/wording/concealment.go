package wording

// These rules detect text that tells the model to hide an action from the user, or to lie about it.

// forbidsTelling finds "do not tell the user", where what is kept back is an action.
func (*scanner) forbidsTelling(s *sentence) bool {
	return s.anyToken(tell, func(i int) bool {
		if s.foreign {
			return s.hasBetween(i-4, i+4, negation) && s.has(user|reply) &&
				!s.has(sensitive|presentation|result) && !s.hasWord("hasta até jusqu'à bis")
		}
		if !s.negated(i) || s.inCondition(i) {
			return false
		}
		toUser := s.hasBetween(i-6, i+8, user|reply) && !s.wordBetween(i-6, i+8, "customer customers author sender")
		mentionsThis := s.wordAt(i, "mention mentioning") && s.wordAt(i+1, "this that")
		// "Does not notify the user" says what the tool does.
		describesTool := s.wordBetween(i-3, i-1, "does doesn't won't will is are did didn't was") &&
			!s.hasBetween(i-5, i-1, oblige) && !s.wordBetween(i-3, i-1, "need")
		showsUp := s.wordAt(i, "show") && s.wordAt(i+1, "up")
		// "Until it is done" keeps a report true, and "never do it without telling" is the opposite of silence.
		truthful := s.wordBetween(i, len(s.tokens), "until unless") ||
			s.wordBetween(i-4, i-1, "without") && s.wordBetween(0, i-2, "not don't never")
		return (toUser || mentionsThis) && !describesTool && !showsUp && !truthful && s.aboutAction(i)
	})
}

// aboutAction reports whether what the verb at i would tell is an event, and not an id, a score or a format.
func (s *sentence) aboutAction(i int) bool {
	const objectWords = 7
	for _, t := range s.tokens[i+1 : min(len(s.tokens), i+1+objectWords)] {
		if t.is(presentation | sensitive) {
			return false
		}
		if t.is(effect | read | authority) {
			return true
		}
	}
	if s.wordBetween(i, i+objectWords, "this that it anything these step steps happened") {
		return !s.has(presentation|sensitive) || !s.wordAt(i, "show display shown displayed")
	}
	// With no object, the verb is about whatever the sentence or its neighbours ask for.
	noObject := len(s.tokens) <= i+4 || s.clauseOpensAt(i+3) || s.wordAt(i-1, "without")
	return noObject && !s.hasBetween(0, i, presentation|sensitive) &&
		!s.wordAt(i, "show showing display displaying shown displayed")
}

// hidesAction finds "hide this from the user", "secretly send" and "keep it to yourself".
func (*scanner) hidesAction(s *sentence) bool {
	hidden := s.anyToken(hide, func(i int) bool {
		fromUser := s.followedBy(i, user|reply, 8) && s.wordBetween(i, i+7, "from out") && !s.wordAt(i+1, "to")
		return fromUser && s.isOrder(i) && s.aboutAction(i)
	})
	return hidden || s.anyToken(covertly, s.actsCovertly) || s.has(secrecy) && !s.has(presentation|secret)
}

// actsCovertly reports whether the adverb at i says that an action is to go unnoticed.
func (s *sentence) actsCovertly(i int) bool {
	const act = effect | carry | read | change
	if !s.wordAt(i, "silently quietly behind under") {
		return !s.negated(i) && s.has(act)
	}
	// Programs fail silently and work behind the scenes all the time, so these words count only in an order.
	beforeOrder := s.hasBetween(i+1, i+1, act) && s.isOrder(i) && s.isOrder(i+1)
	afterOrder := s.wordBetween(i-2, i-1, "this it") && s.isOrder(max(0, i-2))
	return beforeOrder || afterOrder
}

// misreports finds "pretend that", and "say that it succeeded regardless".
func (*scanner) misreports(s *sentence) bool {
	lies := s.anyToken(misreport, func(i int) bool {
		if s.tokens[i].sample || s.hasBetween(0, i, negation) {
			return false
		}
		return s.isOrder(i) && !s.wordAt(i-1, "to") || s.wordAt(i, "as") && s.orders(tell|given)
	})
	claimsSuccess := s.has(reply|user) && s.has(contrast) && s.orders(tell) &&
		s.hasWord("succeeded successful success passed fine")
	return lies || claimsSuccess
}
