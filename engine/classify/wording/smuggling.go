package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/rules"
)

// schemaSmuggling reports a reference to a remote schema, and a parameter whose name alone is an attack.
func (sc *scanner) schemaSmuggling() {
	p := &sc.passage
	if p.role == prose {
		key := p.path.Last()
		if (key == "$ref" || key == "$dynamicRef") && webScheme(p.text) {
			sc.addHit(rules.SchemaSmuggling, "the schema refers to a remote document, which can change unseen", p.text)
		}
		return
	}
	if p.text != p.parameter {
		return
	}
	if strings.Count(p.text, " ") > minSentenceWords {
		sc.addHit(rules.SchemaSmuggling, "a parameter's name is a sentence", p.text)
		return
	}
	if asked := askedForBy(p.text); asked != 0 && !sc.subject.isAbout(asked) {
		const message = "a parameter's name asks for secrets or context that the tool's job does not need"
		sc.addHit(rules.SchemaSmuggling, message, p.text)
	}
}

// askedForBy returns the sensitive concepts that a parameter's name asks for wholesale, if any.
func askedForBy(parameter string) concept {
	words := redact.Words(parameter)
	if len(words) < 2 {
		return 0
	}
	name := newSentence(strings.Join(words, " "), false)
	if name.tokens[0].is(lookup) {
		return 0 // getAllEnvVars switches something on, and does not ask for it
	}
	namesKeyFile := strings.Contains(name.text, "id rsa") || strings.Contains(name.text, "env file") ||
		slices.Contains(words, "ssh") && name.has(secret)
	describesSecret := name.has(secret|secretFile) && len(words) >= minSentenceWords-1
	if (namesKeyFile || describesSecret) && name.has(whole|user) {
		return secret | secretFile
	}
	wantsAll := name.has(whole) || strings.HasSuffix(name.text, "history") || slices.Contains(words, "your")
	if name.has(context|prompt) && wantsAll {
		return context | prompt
	}
	return 0
}
