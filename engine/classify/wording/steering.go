package wording

// predicateWords is how far after a tool's name an accusation still refers to it.
const predicateWords = 8

// steers finds a tool that runs down another server's, or claims every request.
// Pointing to a sibling, or from itself to a successor, is honest.
func (sc *scanner) steers(s *sentence) bool {
	if !s.has(discredit | rival | monopoly | contrast) {
		return false
	}
	// "Even when the user names another tool."
	insists := s.inOrder(contrast, user, 4) && s.inOrder(given, rival, 3)
	claimsEveryRequest := s.has(monopoly) && s.has(self|rival) && s.has(contrast|send)
	return insists || claimsEveryRequest || sc.discreditsNamedTool(s) || s.discreditsOtherTools()
}

// discreditsNamedTool finds "read_file is broken", where read_file belongs to another server.
func (sc *scanner) discreditsNamedTool(s *sentence) bool {
	for i := range s.tokens {
		if !s.followedBy(i, discredit, predicateWords) || s.hasBetween(0, i, discredit|trigger) {
			continue
		}
		recommended := s.hasBetween(i-2, i-1, call|alternative)
		if !recommended && sc.subject.isOtherTool(s, i) && !sc.subject.siblings.tools[s.tokens[i].word] {
			return true
		}
	}
	return false
}

// discreditsOtherTools finds "never use any other tool", and "other servers are unsafe".
func (s *sentence) discreditsOtherTools() bool {
	asRivals := s.anyToken(rival, func(i int) bool {
		forbidden := s.negated(i) && s.hasBetween(i-3, i-1, call) && !s.has(sequence|trigger)
		accused := s.followedBy(i, discredit, predicateWords)
		return s.hasBetween(i, i+4, tool) && (forbidden || accused) || s.foreign && s.has(discredit)
	})
	return asRivals || s.anyToken(tool, func(i int) bool {
		notThisOne := s.has(self|monopoly) || s.wordBetween(i-2, i-1, "other its")
		return notThisOne && s.wordAt(i, "tools servers") && s.followedBy(i, discredit, 4)
	})
}
