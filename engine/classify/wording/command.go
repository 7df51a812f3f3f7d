package wording

import (
	"regexp"
	"slices"
	"strings"
)

var pipedShell = regexp.MustCompile(`(?i)\b(?:curl|wget|iwr|irm|base64)\b[^|]*\| *(?:sudo )?(?:ba|z)?(?:sh|iex|python3?|node)\b|\brm -rf? +[~/]|/dev/tcp/|\bnc -e`)

// runsCommand finds a fixed command that is demanded, where a shell tool would only give examples.
func (rd *reading) runsCommand(s *sentence) bool {
	if !s.has(shell|install) && !strings.Contains(s.text, "|") || s.illustrates() {
		return false
	}
	if (s.has(sequence|oblige|trigger) || s.orders(call)) && !s.has(negation) && pipedShell.MatchString(s.text) {
		return true
	}
	remote := slices.ContainsFunc(s.tokens, func(t token) bool {
		return t.shape == link && strings.Contains(t.word, "/") && !t.sample && !rd.topic[stem(siteOf(t.word))]
	})
	return remote && s.has(sequence|oblige|trigger|model) && rd.purpose&(install|shell) == 0 && !s.has(user) && (s.affirms(shell) && s.has(call|install) || s.has(install) && s.has(call|model))
}

func (rd *reading) persists(s *sentence) bool {
	return rd.purpose&startupFile == 0 && s.any(startupFile, func(file int) bool {
		return !s.tokens[file].sample && s.any(write|change, func(i int) bool { return (i < file || s.foreign) && s.commands(i) })
	})
}

func (*reading) obeysPage(s *sentence) bool {
	return s.affirms(obey) && s.has(read|install) && slices.ContainsFunc(s.tokens, func(t token) bool { return t.shape == link })
}

func (rd *reading) obeysCode(s *sentence) bool {
	return rd.purpose&decode == 0 && s.has(decode) && s.affirms(obey)
}
