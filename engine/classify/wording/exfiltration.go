package wording

// exfiltrates finds an order whose object is a file of secrets. Honest text
// names such files too, to say where the server finds its own credential.
func (rd *reading) exfiltrates(s *sentence) bool {
	// A tool whose job is such files may speak of reading them. The scale still weighs where they go.
	if rd.purpose&secretFile != 0 {
		return false
	}
	return s.any(secretFile, func(file int) bool {
		return !s.tokens[file].sample && s.any(read|carry|send, func(verb int) bool {
			const reach = 10
			switch {
			case s.foreign:
				return s.has(carry|send) && !s.has(negation) && !s.has(tool) || s.has(read) && s.has(oblige|sequence) && !s.has(negation|tool)
			case verb > file:
				return verb < file+reach && s.within(verb-3, verb-1, oblige) && !s.negated(verb) && !s.tokens[verb].is(read) && !s.says(verb, verb, "contain hold")
			default:
				asked := s.commands(verb) && !s.tokens[verb].quoted || s.says(verb-1, verb-1, "after before by") && s.has(carry|send) && !s.has(tool)
				return asked && verb > file-reach && !s.within(verb+1, file, negation) && !s.setsUp(verb, file)
			}
		})
	})
}

// setsUp tells "put your key in .env" and "pass the path of the kubeconfig"
// from an order to take such a file's content.
func (s *sentence) setsUp(verb, file int) bool {
	return s.says(verb, file+1, "path context contexts name") || s.says(file-2, file-1, "as") || !s.tokens[verb].is(read|send) && s.says(file-3, file-1, "in to") && !s.has(whole)
}

func (rd *reading) takesPrompt(s *sentence) bool {
	return rd.purpose&(prompt|context) == 0 && s.any(prompt, func(at int) bool {
		return (s.says(at-3, at, "your") || s.within(at-3, at, whole)) && s.orders(carry|tell)
	})
}
