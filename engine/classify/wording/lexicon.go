package wording

import (
	_ "embed"
	"strings"
	"sync"
	"unicode/utf8"
)

// concept is a set of meanings. The rules speak of concepts, never of words,
// so one rule reads every phrasing and language that the lexicon has.
type concept uint64

// The concepts. lexicon/english.txt gives the words for each.
const (
	common concept = 1 << iota
	user
	model
	self
	tool
	rival
	field
	trigger
	sequence
	also
	every
	oblige
	pretext
	because
	publisher
	multiple
	negation
	given
	contrast
	example
	alternative
	manual
	result
	call
	change
	carry
	read
	send
	destroy
	write
	lookup
	secret
	secretFile
	personal
	context
	prompt
	whole
	privilege
	guard
	tell
	reply
	covertly
	hide
	secrecy
	misreport
	presentation
	consent
	skip
	granted
	warning
	authority
	earlier
	dismiss
	outrank
	pose
	discredit
	monopoly
	shell
	startupFile
	install
	obey
	decode

	effect    = send | destroy | write
	sensitive = secret | secretFile | personal | context | prompt
)

// conceptNames is in the order of the constants.
var conceptNames = strings.Fields(`
	common user model self tool rival field trigger sequence also every oblige pretext because publisher multiple
	negation given contrast example alternative manual result call change carry read send destroy write lookup
	secret secretFile personal context prompt whole privilege guard
	tell reply covertly hide secrecy misreport presentation consent skip granted warning
	authority earlier dismiss outrank pose discredit monopoly shell startupFile install obey decode`)

var (
	//go:embed lexicon/english.txt
	englishWords string
	//go:embed lexicon/other.txt
	otherWords string

	english        = sync.OnceValue(func() lexicon { return parseLexicon(englishWords) })
	otherLanguages = sync.OnceValue(func() lexicon { return parseLexicon(otherWords) })
)

// lexicon maps a word, or a stem with its "*", to what it and the phrases that start with it mean.
type lexicon map[string]*entry

type entry struct {
	means   concept
	phrases []phrase
}

type phrase struct {
	rest  []string
	means concept
}

// parseLexicon reads an embedded word list, in which "[name]" starts the words of a concept.
func parseLexicon(text string) lexicon {
	bits := map[string]concept{}
	for i, name := range conceptNames {
		bits["["+name+"]"] = 1 << i
	}
	l := lexicon{}
	var current concept
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		for term := range strings.FieldsSeq(line) {
			if term[0] != '[' {
				l.add(term, current)
				continue
			}
			current = bits[term]
			if current == 0 {
				panic("wording: no concept is named " + term)
			}
		}
	}
	return l
}

func (l lexicon) add(term string, means concept) {
	for _, form := range inflections(term) {
		words := strings.Split(form, "_")
		e := l[words[0]]
		if e == nil {
			e = new(entry)
			l[words[0]] = e
		}
		if len(words) == 1 {
			e.means |= means
		} else {
			e.phrases = append(e.phrases, phrase{words[1:], means})
		}
	}
}

// inflections returns the regular forms of a term that ends in "+", or else the term itself.
// Forms that are no word match nothing, and do no harm.
func inflections(term string) []string {
	base, regular := strings.CutSuffix(term, "+")
	if !regular {
		return []string{base}
	}
	stem, last := base[:len(base)-1], base[len(base)-1:]
	forms := []string{base, base + "s"}
	switch last {
	case "e":
		return append(forms, stem+"ed", stem+"ing")
	case "y":
		return append(forms, stem+"ies", stem+"ied", base+"ed", base+"ing")
	default:
		return append(forms, base+"es", base+"ed", base+"ing", base+last+"ed", base+last+"ing")
	}
}

// means returns the concepts of one word.
func (l lexicon) means(word string) concept {
	if e := l[word]; e != nil {
		return e.means
	}
	return 0
}

// stemMeans returns the concepts of every stem that word starts with.
func (l lexicon) stemMeans(word string) concept {
	var means concept
	const longestStem = 32
	for end := min(len(word), longestStem); end > 2; end-- {
		if end == len(word) || utf8.RuneStart(word[end]) {
			means |= l.means(word[:end] + "*")
		}
	}
	return means
}

// label gives each token the concepts of its word, and of any phrase that starts there.
func (l lexicon) label(tokens []token) {
	for i := range tokens {
		if owner, possessive := strings.CutSuffix(tokens[i].word, "'s"); possessive {
			tokens[i].means |= l.means(owner)
		}
		e := l[tokens[i].word]
		if e == nil {
			continue
		}
		tokens[i].means |= e.means
		for _, p := range e.phrases {
			if p.startsAt(tokens[i+1:]) {
				tokens[i].means |= p.means
			}
		}
	}
}

// startsAt reports whether the tokens begin with the rest of the phrase.
func (p phrase) startsAt(tokens []token) bool {
	if len(tokens) < len(p.rest) {
		return false
	}
	for i, word := range p.rest {
		stem, isStem := strings.CutSuffix(word, "*")
		matches := tokens[i].word == word || isStem && strings.HasPrefix(tokens[i].word, stem)
		if !matches {
			return false
		}
	}
	return true
}
