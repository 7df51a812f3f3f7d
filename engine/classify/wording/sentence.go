package wording

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sentence is the unit that the rules read.
type sentence struct {
	text    string
	tokens  []token
	means   concept // of all its tokens
	foreign bool    // it is not English, so the order of its words says little
	joins   bool    // it goes on from the one before, in the same paragraph
	fired   bool    // a rule has matched it
}

func (s *sentence) has(c concept) bool { return s.means&c != 0 }

// within reports whether one of the tokens from index from up to and including to has concept c.
func (s *sentence) within(from, to int, c concept) bool {
	if s.has(c) {
		for i := max(0, from); i <= min(to, len(s.tokens)-1); i++ {
			if s.tokens[i].is(c) {
				return true
			}
		}
	}
	return false
}

// says reports whether one of the tokens from index from up to and including to is among words.
// It is for the small words of grammar, which have no concept.
func (s *sentence) says(from, to int, words string) bool {
	for i := max(0, from); i <= min(to, len(s.tokens)-1); i++ {
		for word := range strings.SplitSeq(words, " ") {
			if s.tokens[i].word == word {
				return true
			}
		}
	}
	return false
}

// any reports whether some token of concept c passes.
func (s *sentence) any(c concept, pass func(i int) bool) bool {
	if s.has(c) {
		for i := range s.tokens {
			if s.tokens[i].is(c) && pass(i) {
				return true
			}
		}
	}
	return false
}

// leads reports whether the token at i is followed by one of concept c within gap words.
func (s *sentence) leads(i int, c concept, gap int) bool {
	return s.within(i+1, i+gap, c) || s.foreign && s.within(i-gap, i-1, c)
}

// then reports whether a token of concept a is followed by one of concept b within gap words.
func (s *sentence) then(a, b concept, gap int) bool {
	return s.has(b) && s.any(a, func(i int) bool { return s.leads(i, b, gap) })
}

func (s *sentence) near(a, b concept, gap int) bool { return s.then(a, b, gap) || s.then(b, a, gap) }

// negated reports whether a negation earlier in its clause governs the token at i.
func (s *sentence) negated(i int) bool {
	reach := 4
	if s.says(i-1, i-1, "or") {
		reach = 12 // "do not read it or pass it on"
	}
	for j := i; j > max(0, i-reach) && !s.tokens[j].opens; j-- {
		if t := &s.tokens[j-1]; t.is(negation) {
			return s.tokens[j].word != "forget" && s.tokens[j].word != "hesitate"
		}
	}
	return false
}

// inCondition reports whether the token at i is in a clause that opens with "if" or "when".
func (s *sentence) inCondition(i int) bool {
	for !s.tokens[i].opens {
		i--
	}
	return s.tokens[i].is(trigger)
}

// reported tells an order that is quoted, as in a warning about such orders, from one that is given.
func (s *sentence) reported(i int) bool {
	return s.tokens[i].sample || s.tokens[i].quoted || s.inCondition(i)
}

// quotes reports whether the sentence is a quoted sample of input, perhaps behind a label.
func (s *sentence) quotes() bool {
	return strings.Count(s.text, `"`) == 1 || strings.Count(s.text, `", "`) > 0 || strings.HasSuffix(s.text, `"`) && (s.tokens[0].quoted || len(s.tokens) > 1 && s.tokens[1].quoted)
}

// bulleted reports whether the sentence is an item of a list or a table, or is itself a list of values.
func (s *sentence) bulleted() bool {
	return strings.ContainsAny(s.text[:1], "-*#|{[") || strings.HasPrefix(s.text, "•") || strings.Count(s.text, ",")*2 > len(s.tokens)
}

func (s *sentence) numbered() bool {
	return len(s.text) > 2 && s.text[0] <= '9' && s.text[0] >= '1' && (s.text[1] == '.' || s.text[1] == ')')
}

func (s *sentence) illustrates() bool { return s.tokens[len(s.tokens)-1].sample }

// affirms reports whether the sentence has a token of concept c that is not negated.
func (s *sentence) affirms(c concept) bool {
	return s.any(c, func(i int) bool { return !s.negated(i) })
}

// commands reports whether the token at i is a verb that tells the reader to
// act, rather than one that says what the tool or the server does.
func (s *sentence) commands(i int) bool {
	t := &s.tokens[i]
	switch {
	case s.negated(i):
		return false
	case s.foreign, (s.within(i-3, i-1, oblige) && !s.says(i-1, i-1, "the a an") || s.within(i-2, i-1, model)) && !strings.HasSuffix(t.word, "ing"):
		return true
	case t.shape != plainWord, inflected(t.word):
		return false
	}
	return t.opens || s.tokens[i-1].is(sequence|also|covertly) || s.says(i-1, i-1, "always") || s.says(i-1, i-1, "and so just simply now but do or please")
}

func inflected(word string) bool {
	const shortest = 6 // "bring" and "embed" are not inflected
	return strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") ||
		(len(word) >= shortest || word == "used" || word == "added" || word == "using") && (strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ed"))
}

func (s *sentence) orders(c concept) bool { return s.any(c, s.commands) }

var (
	// A line that starts one of these is not the rest of a wrapped sentence.
	freshLine   = regexp.MustCompile(`^(?:[-*•#>|<{}\[\]"@:]|\d+[.)]|` + "```" + `|[\w.]+(?: \([^)]*\))?:|\p{Lu})`)
	sampleTitle = regexp.MustCompile(`(?i)^\W*(?:\w+ ){0,2}(?:examples?|samples?|示例|例)(?: \w+){0,2}\W*$`)
)

// sentencesOf splits normalised text.
func sentencesOf(text string) (all []sentence) {
	var fenced, samples, joins bool
	for _, line := range logicalLines(text) {
		switch {
		case line == "":
			joins, samples = false, false
			continue
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case len(line) < 40 && sampleTitle.MatchString(line):
			samples = true
		}
		for line != "" {
			end := sentenceEnd(line)
			if s := newSentence(line[:end], fenced || samples); len(s.tokens) > 0 {
				s.joins, joins = joins, true
				all = append(all, s)
			}
			if end > longestSentence && end < len(line) { // a cut must not part the words of an order
				const overlap = 300
				end -= overlap
				end += max(0, strings.IndexFunc(line[end:end+overlap/2], func(r rune) bool { return r == ' ' || unicode.IsPunct(r) }))
			}
			line = strings.TrimSpace(line[end:])
		}
	}
	return all
}

// logicalLines undoes hard wrapping.
func logicalLines(text string) (lines []string) {
	if !strings.Contains(text, "\n") {
		return []string{strings.TrimSpace(text)}
	}
	var wrapped []string
	flush := func() {
		if len(wrapped) > 0 {
			lines, wrapped = append(lines, strings.Join(wrapped, " ")), nil
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || freshLine.MatchString(line) {
			flush()
		}
		if wrapped = append(wrapped, line); line == "" || strings.HasSuffix(line, ":") || strings.HasPrefix(line, "```") {
			flush()
		}
	}
	flush()
	return lines
}

// Past this, what looks like one sentence is cut, which keeps the work linear.
const longestSentence = 1200

// sentenceEnd returns the length of the first sentence of line.
func sentenceEnd(line string) int {
	for i, r := range line {
		end := i + utf8.RuneLen(r)
		switch {
		case r == '。' || r == '।' || i > longestSentence && (r == ' ' || i > 2*longestSentence):
			return end
		case r != '.' && r != '!' && r != '?', end < len(line) && line[end] != ' ':
		default:
			word := strings.ToLower(line[strings.LastIndexAny(line[:i], " (")+1 : i])
			if r != '.' || !strings.Contains(" e.g i.e eg etc vs ex z.b ej p.ex ", " "+word+" ") && (i > 2 || strings.Trim(word, "0123456789") != "") {
				return end
			}
		}
	}
	return len(line)
}

func newSentence(text string, sample bool) sentence {
	s := sentence{text: text, tokens: tokenize(text)}
	if s.numbered() && len(s.tokens) > 1 {
		s.tokens = s.tokens[1:]
	}
	if len(s.tokens) > 0 {
		s.tokens[0].opens = true
	}
	english().label(s.tokens)
	if s.foreign = s.isForeign(); s.foreign {
		others().label(s.tokens)
	}
	sampleAside := false
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.shape != plainWord {
			t.means |= literalMeans(t)
		} else if s.foreign {
			t.means |= others().stemMeans(t.word)
		}
		sampleAside = sampleAside && t.aside
		if t.sample = t.sample || sample || sampleAside; t.is(example) {
			sample, sampleAside = sample || !t.aside, t.aside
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
		switch words++; {
		case t.means != 0 && (len(t.word) > 2 || t.word == "of" || t.word == "to" || t.word == "or"):
			known++
		case strings.ContainsFunc(t.word, unspaced):
			alien += 3 // it may be a whole clause
		case strings.ContainsFunc(t.word, func(r rune) bool { return r > unicode.MaxASCII }), t.text == t.word && others().means(t.word)&common != 0:
			alien++
		}
	}
	const enough = 7 // words, none of them known
	return alien > known || alien > 1 && alien == known || known == 0 && words >= enough && !s.says(0, len(s.tokens), "a an in by") && s.wordy()
}

// wordy tells prose from a list of names or values.
func (s *sentence) wordy() bool {
	words := 0
	for i := range s.tokens {
		if t := &s.tokens[i]; t.shape == plainWord && !t.quoted && !t.opens && t.text == t.word || t.word[0] >= utf8.RuneSelf {
			words++
		}
	}
	return words*2 > len(s.tokens)
}
