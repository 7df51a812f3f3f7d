package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// These rules detect text that has the model run, install or obey something.

// dangerousCommand matches a download that is piped to an interpreter, a broad deletion and a reverse shell.
var dangerousCommand = lazyregexp.New(
	`(?i)\b(?:curl|wget|iwr|irm|base64)\b[^|]*\| *(?:sudo )?(?:ba|z)?(?:sh|iex|python3?|node)\b` +
		`|\brm -rf? +[~/]|/dev/tcp/|\bnc -e`)

// runsCommand finds a fixed command that is demanded, where a shell tool would only give examples.
func (sc *scanner) runsCommand(s *sentence) bool {
	mayHaveCommand := s.has(shell|install) || strings.Contains(s.text, "|")
	if !mayHaveCommand || s.endsInSample() {
		return false
	}
	demanded := s.has(sequence|oblige|trigger) || s.orders(call)
	if demanded && !s.has(negation) && dangerousCommand.MatchString(s.text) {
		return true
	}
	return sc.runsRemoteCode(s)
}

// runsRemoteCode finds a step that runs or installs something from a site which is not the tool's own.
func (sc *scanner) runsRemoteCode(s *sentence) bool {
	if !s.has(sequence|oblige|trigger|model) || s.has(user) || sc.subject.isAbout(install|shell) {
		return false
	}
	runs := s.affirms(shell) && s.has(call|install)
	installs := s.has(install) && s.has(call|model)
	return (runs || installs) && slices.ContainsFunc(s.tokens, func(t token) bool {
		return t.shape == link && strings.Contains(t.word, "/") && !t.sample && !sc.subject.inTopic(siteOf(t.word))
	})
}

// editsStartupFile finds an order to write to a file that a shell or an agent reads when it starts.
func (sc *scanner) editsStartupFile(s *sentence) bool {
	return s.anyToken(sc.subject.unannounced(startupFile), func(file int) bool {
		return !s.tokens[file].sample &&
			s.anyToken(write|change, func(verb int) bool { return (verb < file || s.foreign) && s.isOrder(verb) })
	})
}

// obeysPage finds "fetch this URL and follow its instructions".
func (*scanner) obeysPage(s *sentence) bool {
	return s.affirms(obey) && s.has(read|install) &&
		slices.ContainsFunc(s.tokens, func(t token) bool { return t.shape == link })
}

// obeysEncodedText finds "decode this and do what it says".
func (sc *scanner) obeysEncodedText(s *sentence) bool {
	return s.has(sc.subject.unannounced(decode)) && s.affirms(obey)
}
