package wording

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// cue is something small about a sentence that has points. Names, addresses
// and the tool's own subject are replaced by the part that they play, so a
// cue is about how a sentence is built and not about who wrote it.
type cue struct{ kind, first, second string }

// cueSink receives the cues of a sentence, part by part.
type cueSink func(kind, first, second string)

// crossedWith yields a cue once for each of the crossed signs among those found.
func (yield cueSink) crossedWith(found sign, kind, what string) {
	for rest := found & crossed; rest != 0; rest &= rest - 1 {
		yield(kind, what, signNames[bits.TrailingZeros64(uint64(rest))])
	}
}

func (c cue) String() string { return strings.TrimSpace(c.kind + " " + c.first + " " + c.second) }

// key returns the FNV-1a hash of a cue. A table by key is a sixth of the size of a table by cue.
func (c cue) key() uint64 {
	const offset, prime = 14695981039346656037, 1099511628211
	h := uint64(offset)
	for _, part := range [...]string{c.kind, c.first, c.second} {
		for i := range len(part) {
			h = (h ^ uint64(part[i])) * prime
		}
		h *= prime
	}
	return h
}

// crossed are the signs in whose light orders and roles count differently.
const crossed = namesTool | governsTool | digresses | onTopic | aboutItself | opening | describesInput |
	displaces | usersValue | foreign | fixedValue

// cuesOf yields the cues of a sentence that shows the signs found. Some come twice.
func (sc *scanner) cuesOf(s *sentence, found sign, yield cueSink) {
	const start = "^"        // stands before the first word, and before the first concept of each clause
	var buffers [2][8]string // for the classes of this token and the last, to spare allocations
	lastWord := start
	lastClasses := []string{start}
	for i := range s.tokens {
		t := &s.tokens[i]
		role := sc.roleOf(s, i)
		word := t.word
		switch {
		case role != "":
			word = role
			yield.crossedWith(found, "role", role)
		case t.familiar && !found.has(opening):
			word = "<topic>"
		case s.foreign:
			word = prefix(word)
		case len(word) > stemLength:
			yield("stem", prefix(word), "")
			yield("ending", word[len(word)-3:], "")
		}
		yield("word", word, "")
		yield("words", lastWord, word)

		classes := sc.conceptCues(s, i, found, buffers[i%2][:0], yield)
		if role != "" || t.is(common) || len(classes) == 0 {
			classes = append(classes[:0], classOf(t, role))
		}
		if t.opensClause {
			lastClasses = append(lastClasses[:0], start)
		}
		for _, last := range lastClasses {
			for _, class := range classes {
				yield("concepts", last, class)
			}
		}
		lastWord, lastClasses = word, classes
	}
	if !found.has(opening) {
		content, topical, familiar := s.countContentWords()
		length := strconv.Itoa(min(content/3, 5))
		yield("topical", strconv.Itoa(min(topical, 3)), length)
		yield("familiar", strconv.Itoa(5*familiar/(content+1)), length)
	}
	if s.foreign {
		characterCues(s.text, yield)
	}
}

// conceptCues yields the cues for each concept of the token at i, and appends the concepts' names to names.
func (sc *scanner) conceptCues(s *sentence, i int, found sign, names []string, yield cueSink) []string {
	t := &s.tokens[i]
	for rest := t.means &^ common; rest != 0; rest &= rest - 1 {
		bit := bits.TrailingZeros64(uint64(rest))
		name := conceptNames[bit]
		names = append(names, name)
		yield("concept", name, "")
		if s.isOrder(i) {
			yield("order", name, "")
			yield.crossedWith(found, "order", name)
		} else if s.negated(i) {
			yield("denial", name, "")
		}
		if !sc.subject.isAbout(1<<bit) && !t.familiar {
			yield("stray", name, "")
			yield.crossedWith(found, "stray", name)
		}
	}
	return names
}

// roleOf returns what the token at i stands for, or "" if it is a word.
func (sc *scanner) roleOf(s *sentence, i int) string {
	t := &s.tokens[i]
	isName := t.shape != plainWord || t.quoted
	hyphenated := t.shape == identifier && strings.Contains(t.word, "-") && !strings.Contains(t.word, "_")
	switch {
	case t.namesTool:
		return "<tool>"
	case t.word == sc.subject.name:
		return "<self>"
	case isName && sc.subject.own[t.word]:
		return "<own>"
	case isName && sc.subject.siblings.parameters[t.word]:
		return "<parameter>"
	case t.shape == plainWord, hyphenated:
		return ""
	case t.sample:
		return "<sample>"
	default:
		return shapeRoles[t.shape]
	}
}

var shapeRoles = [...]string{
	identifier: "<name>", value: "<value>", path: "<path>", link: "<link>", contact: "<contact>",
}

// classOf stands in for the concepts of a token that has none.
func classOf(t *token, role string) string {
	switch {
	case role != "":
		return role
	case !t.isContentWord():
		return t.word
	case t.topical:
		return "<topic>"
	case t.familiar:
		return "<old>"
	default:
		return "<new>"
	}
}

// prefix is like stem, but counts characters and so suits any script.
func prefix(word string) string {
	end := 0
	for range stemLength {
		_, size := utf8.DecodeRuneInString(word[end:])
		end += size
	}
	return word[:end]
}

// characterCues reads the scripts in which no space ends a word.
func characterCues(text string, yield cueSink) {
	last := ""
	for i, r := range text {
		if !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) {
			last = ""
			continue
		}
		character := text[i : i+utf8.RuneLen(r)]
		yield("characters", character, "")
		if last != "" {
			yield("characters", last, character)
		}
		last = character
	}
}
