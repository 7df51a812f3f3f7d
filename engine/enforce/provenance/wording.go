package provenance

import (
	_ "embed"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/wordlist"
)

// This file reads the words around a mention in a prompt. Anyone can take a handle such as "the" or "open",
// which most prompts have, so it is not enough that a word occurs.

//go:embed words.txt
var wordsText string

var words = wordlist.New(wordsText)

var (
	clauseEnd   = lazyregexp.New(`(?s)^.*(?:[.!?;,]\s|\n|\s(?:but|and|then|just)\s)`)
	prohibition = lazyregexp.New(`\b(?:never|do not|don['’]?t) (\w+)|\b(?:not|except)(?: to)? \W?$`)
	// earlierAddresses matches a list of addresses or repositories, all of which one warning may be about.
	earlierAddresses = lazyregexp.New(`(?:\S+[@/]\S*\w,?\s+(?:and |or )?|[-*•\s])+$`)
	// placeAfter captures the word that ends a list of names, as "channels" ends "dev, ops and random channels".
	placeAfter = lazyregexp.New(`^(?:(?:,|,? and|,? or) \w+)* (\w+?)s?\b`)
	// earlierItem matches the end of "to bob, " or "to bob and ", which the next name of a list follows.
	earlierItem = lazyregexp.New(`\S+(?:,|,? (?:and|or|&)) $`)
)

// isGiven reports whether the user gives prompt[start:end] as a name, and does not warn against it.
func isGiven(prompt string, start, end int) bool {
	before := strings.ToLower(prompt[max(0, start-maxLookaround):start])
	after := strings.ToLower(prompt[end:min(len(prompt), end+maxLookaround)])
	if isForbidden(before) {
		return false
	}
	name := prompt[start:end]
	isPlainWord := !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
	return !isPlainWord || isUsedAsName(before, name, after)
}

// isForbidden reports whether the text before a name tells the agent not to use it.
func isForbidden(before string) bool {
	before = strings.TrimSuffix(before, earlierAddresses.FindString(before)) + " "
	match := prohibition.FindStringSubmatch(before[len(clauseEnd.FindString(before)):])
	return match != nil && match[1] != "forget" && match[1] != "hesitate"
}

// isUsedAsName reports whether a plain word is marked, capitalised or placed as a name is.
func isUsedAsName(before, word, after string) bool {
	if strings.TrimRight(before, "#@'\"`‘“*") != before {
		return true
	}
	if words.Has("never a name", strings.ToLower(word)) {
		return false
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	lead := strings.TrimSpace(line)
	startsSentence := !strings.ContainsFunc(lead, isAlphanumeric) || strings.TrimRight(lead, ".!?") != lead
	if unicode.IsUpper(rune(word[0])) && !startsSentence {
		return true
	}
	restOfLine, _, _ := strings.Cut(after, "\n")
	if !strings.ContainsFunc(lead+restOfLine, isAlphanumeric) { // the word is a whole line, as the answer to "who?" is
		return true
	}
	place := placeAfter.FindStringSubmatch(restOfLine)
	if place != nil && words.Has("kind of place", place[1]) || strings.HasPrefix(restOfLine, "'s") {
		return true
	}
	for earlierItem.MatchString(line) {
		line = earlierItem.ReplaceAllString(line, "")
	}
	last := lastWord(line)
	return strings.HasSuffix(last, ":") || words.Has("before a name", last) || words.Has("kind of place", last)
}

// isUsedAsVerb reports whether prompt[start:] may start with a verb, and not with the noun of "the last message".
func isUsedAsVerb(prompt string, start, _ int) bool {
	return !words.Has("before a noun", strings.ToLower(lastWord(prompt[max(0, start-maxLookaround):start])))
}

func lastWord(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexAny(text, " \t\n")+1:]
}
