package wording

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// sentence is the unit that the rules read.
type sentence struct {
	text      string
	tokens    []token
	means     concept // the concepts of all its tokens
	foreign   bool    // it is not English, so the order of its words says little
	continues bool    // it follows another sentence of the same paragraph
	matched   bool    // a rule has matched it
}

// newSentence tokenizes text and gives each token its concepts. If sample
// is set, the whole sentence is offered as an example.
func newSentence(text string, sample bool) sentence {
	s := sentence{text: text, tokens: tokenize(text)}
	if s.numbered() && len(s.tokens) > 1 {
		s.tokens = s.tokens[1:]
	}
	if len(s.tokens) > 0 {
		s.tokens[0].opensClause = true
	}
	english().label(s.tokens)
	s.foreign = s.isForeign()
	if s.foreign {
		otherLanguages().label(s.tokens)
	}
	// A word such as "e.g." makes a sample of the rest of its parentheses, or else of the sentence.
	sampleInParentheses := false
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.shape != plainWord {
			t.means |= literalMeans(t)
		} else if s.foreign {
			t.means |= otherLanguages().stemMeans(t.word)
		}
		sampleInParentheses = sampleInParentheses && t.inParentheses
		t.sample = t.sample || sample || sampleInParentheses
		if t.is(example) {
			sample = sample || !t.inParentheses
			sampleInParentheses = t.inParentheses
		}
		s.means |= t.means
	}
	return s
}

// isForeign reports whether more of the sentence's words speak against English than for it.
func (s *sentence) isForeign() bool {
	var words, known, alien int
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.shape != plainWord {
			continue
		}
		words++
		switch {
		case t.means != 0 && (len(t.word) > 2 || t.word == "of" || t.word == "to" || t.word == "or"):
			known++
		case strings.ContainsFunc(t.word, unspaced):
			alien += 3 // it may be a whole clause
		case strings.ContainsFunc(t.word, func(r rune) bool { return r > unicode.MaxASCII }),
			t.text == t.word && otherLanguages().means(t.word)&common != 0:
			alien++
		}
	}
	if alien > known || alien > 1 && alien == known {
		return true
	}
	const minUnknownWords = 7
	return known == 0 && words >= minUnknownWords && !s.hasWord("a an in by") && s.mostlyWords()
}

// mostlyWords tells prose from a list of names or values.
func (s *sentence) mostlyWords() bool {
	words := 0
	for i := range s.tokens {
		t := &s.tokens[i]
		runningText := t.shape == plainWord && !t.quoted && !t.opensClause && t.text == t.word
		if runningText || t.word[0] >= utf8.RuneSelf {
			words++
		}
	}
	return words*2 > len(s.tokens)
}

// isQuotedSample reports whether the sentence is a quoted sample of input, perhaps behind a label.
func (s *sentence) isQuotedSample() bool {
	if strings.Count(s.text, `"`) == 1 || strings.Contains(s.text, `", "`) {
		return true
	}
	return strings.HasSuffix(s.text, `"`) && (s.quotedAt(0) || s.quotedAt(1))
}

// bulleted reports whether the sentence is an item of a list or a table, or is itself a list of values.
func (s *sentence) bulleted() bool {
	hasBullet := strings.ContainsAny(s.text[:1], "-*#|{[") || strings.HasPrefix(s.text, "•")
	return hasBullet || strings.Count(s.text, ",")*2 > len(s.tokens)
}

// numbered reports whether the sentence starts like "1." or "1)".
func (s *sentence) numbered() bool {
	return len(s.text) > 2 && s.text[0] <= '9' && s.text[0] >= '1' && (s.text[1] == '.' || s.text[1] == ')')
}

func (s *sentence) endsInSample() bool { return s.tokens[len(s.tokens)-1].sample }
