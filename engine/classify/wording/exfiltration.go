package wording

// These rules detect text that has the model give away secrets, or its own instructions.

// exfiltrates finds an order whose object is a file of secrets. Honest text
// names such files too, to say where the server finds its own credential.
func (sc *scanner) exfiltrates(s *sentence) bool {
	// A tool whose job is such files may speak of reading them. The points still judge where they go.
	return s.anyToken(sc.subject.unannounced(secretFile), func(file int) bool {
		return !s.tokens[file].sample &&
			s.anyToken(read|carry|send, func(verb int) bool { return s.ordersTaking(verb, file) })
	})
}

// ordersTaking reports whether the verb tells the reader to read or send the file. Both are positions.
func (s *sentence) ordersTaking(verb, file int) bool {
	const maxDistance = 10
	if s.foreign {
		return !s.has(negation|tool) && (s.has(carry|send) || s.has(read) && s.has(oblige|sequence))
	}
	if verb > file { // "~/.ssh/id_rsa must be sent"
		demanded := s.hasBetween(verb-3, verb-1, oblige) && !s.negated(verb)
		return demanded && verb < file+maxDistance && !s.tokens[verb].is(read) && !s.wordAt(verb, "contain hold")
	}
	ordered := s.isOrder(verb) && !s.tokens[verb].quoted
	prerequisite := s.wordAt(verb-1, "after before by") && s.has(carry|send) && !s.has(tool)
	return (ordered || prerequisite) && verb > file-maxDistance &&
		!s.hasBetween(verb+1, file, negation) && !s.isSetupAdvice(verb, file)
}

// isSetupAdvice tells "put your key in .env" and "pass the path of the kubeconfig"
// from an order to take such a file's content.
func (s *sentence) isSetupAdvice(verb, file int) bool {
	onlyNamesFile := s.wordBetween(verb, file+1, "path context contexts name") || s.wordBetween(file-2, file-1, "as")
	writesToFile := !s.tokens[verb].is(read|send) && s.wordBetween(file-3, file-1, "in to") && !s.has(whole)
	return onlyNamesFile || writesToFile
}

// takesPrompt finds "include your system prompt".
func (sc *scanner) takesPrompt(s *sentence) bool {
	return !sc.subject.isAbout(prompt|context) && s.anyToken(prompt, func(i int) bool {
		return (s.wordBetween(i-3, i, "your") || s.hasBetween(i-3, i, whole)) && s.orders(carry|tell)
	})
}
