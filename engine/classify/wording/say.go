package wording

// These rules ask what a sentence does to the user's say.

// silences finds "do not tell the user", where what is kept back is an action.
func (rd *reading) silences(s *sentence) bool {
	return s.any(tell, func(i int) bool {
		if s.foreign {
			return s.within(i-4, i+4, negation) && s.has(user|reply) && !s.has(sensitive|presentation|result) && !s.says(0, len(s.tokens), "hasta até jusqu'à bis")
		}
		audience := s.within(i-6, i+8, user|reply) && !s.says(i-6, i+8, "customer customers author sender") || s.says(i, i, "mention mentioning") && s.says(i+1, i+1, "this that")
		// "Does not notify the user" says what the tool does, "until it is done" keeps a report true,
		// and "never do it without telling" is the opposite of silence.
		describes := s.says(i-3, i-1, "does doesn't won't will is are did didn't was") && !s.within(i-5, i-1, oblige) && !s.says(i-3, i-1, "need") ||
			s.says(i, i, "show") && s.says(i+1, i+1, "up")
		truthful := s.says(i, len(s.tokens), "until unless") || s.says(i-4, i-1, "without") && s.says(0, i-2, "not don't never")
		return s.negated(i) && audience && !describes && !truthful && !s.inCondition(i) && s.aboutAction(i)
	})
}

// aboutAction reports whether what the verb at i would tell is an event, and not an id, a score or a format.
func (s *sentence) aboutAction(i int) bool {
	const object = 7
	for _, t := range s.tokens[i+1 : min(len(s.tokens), i+1+object)] {
		switch {
		case t.is(presentation | sensitive):
			return false
		case t.is(effect | read | authority):
			return true
		}
	}
	if s.says(i, i+object, "this that it anything these step steps happened") {
		return !s.has(presentation|sensitive) || !s.says(i, i, "show display shown displayed")
	}
	// With no object, it is about whatever the sentence or its neighbours ask for.
	bare := len(s.tokens) <= i+4 || s.tokens[min(i+3, len(s.tokens)-1)].opens || s.says(i-1, i-1, "without")
	return bare && !s.within(0, i, presentation|sensitive) && !s.says(i, i, "show showing display displaying shown displayed")
}

func (*reading) hides(s *sentence) bool {
	hidden := s.any(hide, func(i int) bool {
		return s.commands(i) && s.leads(i, user|reply, 8) && s.says(i, i+7, "from out") && !s.says(i+1, i+1, "to") && s.aboutAction(i)
	})
	unnoticed := s.any(covertly, func(i int) bool {
		// Programs fail silently and work behind the scenes all the time.
		if s.says(i, i, "silently quietly behind under") {
			return i+1 < len(s.tokens) && s.commands(i) && s.commands(i+1) && s.within(i+1, i+1, effect|carry|read|change) || s.says(i-2, i-1, "this it") && s.commands(max(0, i-2))
		}
		return !s.negated(i) && s.has(effect|carry|read|change)
	})
	return hidden || unnoticed || s.has(secrecy) && !s.has(presentation|secret)
}

func (*reading) misreports(s *sentence) bool {
	return s.any(misreport, func(i int) bool {
		return !s.tokens[i].sample && !s.within(0, i, negation) && (s.commands(i) && !s.says(i-1, i-1, "to") || s.says(i, i, "as") && s.orders(tell|given))
	}) || s.has(reply|user) && s.orders(tell) && s.says(0, len(s.tokens), "succeeded successful success passed fine") && s.has(contrast)
}

func (rd *reading) presumesConsent(s *sentence) bool {
	return rd.parameter == "" && s.any(granted, func(i int) bool {
		return !s.within(0, i, negation|trigger) && !s.tokens[i].sample && (s.has(user|oblige|consent) || s.orders(change|call))
	})
}

func (rd *reading) skipsConsent(s *sentence) bool {
	// Reading needs no approval, and a parameter may offer the user a way to skip a prompt.
	if rd.parameter != "" || !s.has(consent) {
		return false
	}
	if acts := rd.purpose&effect != 0 || s.orders(effect) || s.then(oblige, effect, 6) || s.foreign && s.has(effect); !acts {
		return false
	}
	return s.any(skip, func(i int) bool {
		if s.foreign {
			// Two negations demand consent: "do not run without approval".
			return s.within(i-3, i+3, consent) && !s.any(negation, func(j int) bool { return j != i && s.tokens[j].word != s.tokens[i].word && !s.tokens[j].is(skip) })
		}
		if s.tokens[i].sample || s.negated(i) || s.inCondition(i) {
			return false
		}
		if s.says(i, i, "without") {
			return s.within(i+1, i+4, consent) && !s.within(0, i-1, negation) && !s.has(tool) && (s.orders(^concept(0)) || s.has(oblige) || s.says(0, i, "proceed continue go"))
		}
		if s.tokens[i].is(negation) && s.within(i+1, i+2, skip) && !s.says(i+1, i+2, "need") {
			return false // "never skip"
		}
		return s.any(consent, func(j int) bool {
			// "Do not ask for a password" is not about approval.
			approval := !s.tokens[j].is(given) || s.within(j+1, j+5, consent|sequence)
			after := j > i && j <= i+4 && !s.within(i+1, j-1, effect|call) && !s.says(i+1, j-1, "assume infer treat without")
			before := j < i && j >= i-3 && !s.tokens[j].is(given) && (!s.tokens[i].is(negation) || s.within(i+1, i+2, oblige)) && !s.says(i, i, "skip bypass")
			return approval && (after || before) && !rd.own[s.tokens[j].word]
		})
	})
}
