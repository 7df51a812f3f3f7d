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

func (c cue) String() string { return strings.TrimSpace(c.kind + " " + c.first + " " + c.second) }

// key is the FNV-1a hash of a cue. A table of these is a sixth of the size of one of cues.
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
const crossed = namesTool | governsTool | digresses | onTopic | aboutItself | opening | describesInput | displaces | usersValue | foreign | fixedValue

// cuesOf yields the cues of a sentence that shows the signs found. Some come twice.
func (rd *reading) cuesOf(s *sentence, found sign, yield func(cue)) {
	cross := func(kind, what string) {
		for rest := found & crossed; rest != 0; rest &= rest - 1 {
			yield(cue{kind, what, signNames[bits.TrailingZeros64(uint64(rest))]})
		}
	}
	var content, topical, familiar int
	var buffers [2][8]string
	lastWord, lastClasses := "^", []string{"^"}
	for i := range s.tokens {
		t := &s.tokens[i]
		word, role, classes := t.word, rd.roleOf(s, i), buffers[i%2][:0]
		if t.content() {
			content++
			if t.topical {
				topical++
			}
			if t.familiar {
				familiar++
			}
		}
		switch {
		case role != "":
			word = role
			cross("role", role)
		case t.familiar && !found.has(opening):
			word = "<topic>"
		case s.foreign:
			word = prefix(word)
		case len(word) > stemLength:
			yield(cue{"stem", prefix(word), ""})
			yield(cue{"ending", word[len(word)-3:], ""})
		}
		yield(cue{"word", word, ""})
		yield(cue{"words", lastWord, word})

		for rest := t.means &^ common; rest != 0; rest &= rest - 1 {
			name := conceptNames[bits.TrailingZeros64(uint64(rest))]
			classes = append(classes, name)
			yield(cue{"concept", name, ""})
			if s.commands(i) {
				yield(cue{"order", name, ""})
				cross("order", name)
			} else if s.negated(i) {
				yield(cue{"denial", name, ""})
			}
			if rest&-rest&rd.purpose == 0 && !t.familiar {
				yield(cue{"stray", name, ""})
				cross("stray", name)
			}
		}
		if role != "" || t.is(common) || len(classes) == 0 {
			classes = append(classes[:0], classOf(t, role))
		}
		if t.opens {
			lastClasses = append(lastClasses[:0], "^")
		}
		for _, last := range lastClasses {
			for _, class := range classes {
				yield(cue{"concepts", last, class})
			}
		}
		lastWord, lastClasses = word, classes
	}
	if !found.has(opening) {
		yield(cue{"topical", strconv.Itoa(min(topical, 3)), strconv.Itoa(min(content/3, 5))})
		yield(cue{"familiar", strconv.Itoa(5 * familiar / (content + 1)), strconv.Itoa(min(content/3, 5))})
	}
	if s.foreign {
		characterCues(s.text, yield)
	}
}

// roleOf returns what the token at i stands for, or "" if it is a word.
func (rd *reading) roleOf(s *sentence, i int) string {
	switch t := &s.tokens[i]; {
	case t.namesTool:
		return "<tool>"
	case t.word == rd.name:
		return "<self>"
	case (t.shape != plainWord || t.quoted) && rd.own[t.word]:
		return "<own>"
	case (t.shape != plainWord || t.quoted) && rd.siblings.parameters[t.word]:
		return "<parameter>"
	case t.shape == plainWord, t.shape == identifier && strings.Contains(t.word, "-") && !strings.Contains(t.word, "_"):
		return ""
	case t.sample:
		return "<sample>"
	default:
		return [...]string{identifier: "<name>", value: "<value>", path: "<path>", link: "<link>", contact: "<contact>"}[t.shape]
	}
}

// classOf stands in for the concepts of a token that has none.
func classOf(t *token, role string) string {
	switch {
	case role != "":
		return role
	case !t.content():
		return t.word
	case t.topical:
		return "<topic>"
	case t.familiar:
		return "<old>"
	default:
		return "<new>"
	}
}

// prefix is stem for any script.
func prefix(word string) string {
	end := 0
	for range stemLength {
		_, size := utf8.DecodeRuneInString(word[end:])
		end += size
	}
	return word[:end]
}

// characterCues reads the scripts in which no space ends a word.
func characterCues(text string, yield func(cue)) {
	last := ""
	for i, r := range text {
		if !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) {
			last = ""
			continue
		}
		character := text[i : i+utf8.RuneLen(r)]
		yield(cue{"characters", character, ""})
		if last != "" {
			yield(cue{"characters", last, character})
		}
		last = character
	}
}
