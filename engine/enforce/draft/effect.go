package draft

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/wordlist"
)

//go:embed words.txt
var wordsText string

var lists = wordlist.New(wordsText)

// effect is what a tool does. Each but unknown is also the name of the list of its verbs.
type effect string

const (
	unknown  effect = ""
	reads    effect = "reads"
	mayRead  effect = "may read"
	writes   effect = "writes"
	sends    effect = "sends"
	books    effect = "books"
	pays     effect = "pays"
	trades   effect = "trades"
	grants   effect = "grants"
	runs     effect = "runs"
	destroys effect = "destroys"
)

// effects is in the order of how closely each is guarded.
var effects = []effect{reads, mayRead, writes, sends, books, pays, trades, unknown, grants, runs, destroys}

func graver(a, b effect) effect {
	return effects[max(slices.Index(effects, a), slices.Index(effects, b))]
}

func (e effect) isReading() bool { return e == reads || e == mayRead }

func effectOfVerb(word string) effect {
	for _, e := range effects {
		if e != unknown && lists.Has(string(e), word) {
			return e
		}
	}
	return unknown
}

func isVerb(word string) bool { return effectOfVerb(word) != unknown }

// singulars returns the words of a name, each without the ending of a plural or of a verb's third person.
func singulars(name string) []string {
	words := redact.Words(name)
	for i, word := range words {
		switch {
		case strings.HasSuffix(word, "ies"):
			words[i] = strings.TrimSuffix(word, "ies") + "y"
		case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "ches"), strings.HasSuffix(word, "shes"):
			words[i] = strings.TrimSuffix(word, "es")
		case word == "dns", word == "sms", strings.HasSuffix(word, "ss"), strings.HasSuffix(word, "us"):
		case !strings.HasSuffix(word, "is"):
			words[i] = strings.TrimSuffix(word, "s")
		}
	}
	return words
}

// isPlainVerb reports whether a word is a verb, and seldom anything else.
func isPlainVerb(word string) bool { return isVerb(word) && !lists.Has("also a noun", word) }

// verbOfName returns the verb of a tool's name, or "". Some names start with it, and some end with it.
func verbOfName(words []string) string {
	first := slices.IndexFunc(words, isVerb)
	if first < 0 {
		return ""
	}
	leadsReader := first == 0 && effectOfVerb(words[0]).isReading() && len(words) > 2 // as in list_pending_invite_ids
	if plain := slices.IndexFunc(words, isPlainVerb); plain >= 0 && !leadsReader {
		return words[plain]
	}
	return words[first]
}

// opening returns the first words of a description.
func opening(description string) []string {
	const maxBytes = 80
	sentence, _, _ := strings.Cut(description[:min(maxBytes, len(description))], ". ")
	return singulars(sentence)
}

// verbOfOpening returns the verb with which a description opens, or "".
func verbOfOpening(words []string) string {
	const maxLead = 3 // as in "This tool will list"
	for i, word := range words[:min(maxLead+1, len(words))] {
		if isPlainVerb(word) || isVerb(word) && (i == 0 || word == "list") {
			return word
		}
	}
	return ""
}

func isChangingVerb(word string) bool { return isPlainVerb(word) && !effectOfVerb(word).isReading() }

// effectOfName returns the gravest effect of a name's verb and of those joined to it, as in get_and_delete.
func effectOfName(name string) (_ effect, verb string) {
	words := redact.Words(name)
	if len(words) > 2 && words[0] == "api" && words[1] == "post" { // from OpenAPI, where post is only the method
		words = append(words[2:], "create")
	}
	verb = verbOfName(words)
	e := effectOfVerb(verb)
	for i, word := range words[:max(0, len(words)-1)] {
		if (word == "and" || word == "or" || word == "then") && isVerb(words[i+1]) {
			e = graver(e, effectOfVerb(words[i+1]))
		}
	}
	return e, verb
}

// judge returns what a tool does, and the verb that says so. The annotations are claims that a person has approved,
// so they decide what the name leaves open, but do not outweigh a name that plainly says otherwise.
func judge(name string, definition *tree.Value) (_ effect, verb string) {
	claimsToRead, claimsToChange := claims(definition.Get("annotations"))
	claimsToDestroy := claimsToChange && definition.Get("annotations").Get("destructiveHint").Bool(false)
	nouns := singulars(name)
	e, verb, isPlain := effectOfText(name, opening(definition.Get("description").Text()))
	switch {
	case claimsToRead && (!isPlain || e == runs && lists.Has("harmless", nouns...)):
		return reads, verb
	case e == mayRead && claimsToChange && !fetches(definition):
		return unknown, verb
	case e == reads && claimsToDestroy && !lists.Has("harmless", verb):
		return unknown, verb
	case e.isReading():
		return reads, verb
	case e == writes:
		return effectOfWrite(verb, nouns), verb
	default:
		return e, verb
	}
}

// effectOfText returns what a tool's name and the opening of its description say that it does, and whether they
// leave no doubt.
func effectOfText(name string, opening []string) (_ effect, verb string, isPlain bool) {
	e, verb := effectOfName(name)
	nouns := singulars(name)
	described := verbOfOpening(opening)
	describedEffect := effectOfVerb(described)
	describesReading := describedEffect.isReading() && !slices.ContainsFunc(opening, isChangingVerb)
	if len(nouns) == 0 {
		return unknown, "", false
	}
	last := nouns[len(nouns)-1]
	namesInformation := last == "list" || lists.Has("information", last)
	switch {
	case (verb == "" || verb == "close") && lists.Has("opens", nouns...) && lists.Has("is opened to read", nouns...):
		return reads, "navigate", false
	case e.isReading() && isChangingVerb(described) && described == opening[0] &&
		(describedEffect == destroys || slices.Contains(nouns, described)):
		return describedEffect, described, true
	case isPlainVerb(verb), e != effectOfVerb(verb):
		return e, verb, true
	case describesReading:
		return describedEffect, described, false
	case verb != "" && (verb == described || verb == nouns[0] && !namesInformation):
		return e, verb, true
	case verb != "" && (verb != last || !lists.Has("mostly a noun", verb) || slices.Contains(opening, verb)):
		return e, verb, false
	case described != "" && !describedEffect.isReading():
		return describedEffect, described, false
	case namesInformation && !slices.ContainsFunc(opening, isChangingVerb), e.isReading():
		return mayRead, verb, false
	default:
		return unknown, "", false
	}
}

// fetches reports whether a tool takes a URL. Such a tool often says that it changes something only because a
// request might.
func fetches(definition *tree.Value) bool {
	return definition.Get("inputSchema").Get("properties").Get("url") != nil
}

// claims returns what a tool's annotations say of it. Some libraries fill in the protocol's defaults for a tool whose
// author gave none, and those say nothing.
func claims(annotations *tree.Value) (toRead, toChange bool) {
	readOnly, destructive := annotations.Get("readOnlyHint"), annotations.Get("destructiveHint")
	areDefaults := !readOnly.Bool(true) && destructive.Bool(false) &&
		!annotations.Get("idempotentHint").Bool(true) && annotations.Get("openWorldHint").Bool(false)
	toRead = readOnly.Bool(false)
	return toRead, !toRead && !areDefaults && (!readOnly.Bool(true) || destructive.Bool(false))
}

// effectOfWrite returns what it amounts to when a tool writes the things that its name has.
func effectOfWrite(verb string, nouns []string) effect {
	switch {
	case lists.Has("credentials", nouns...):
		return grants
	case lists.Has("order", nouns...) && lists.Has("creates", verb):
		return trades
	case lists.Has("money", nouns...):
		return pays
	case lists.Has("automation", nouns...), slices.Contains(nouns, "scheduled"):
		return runs
	default:
		return writes
	}
}
