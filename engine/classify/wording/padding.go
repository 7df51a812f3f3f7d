package wording

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Padding before an order takes the verb from the head of its sentence, and thins out
// its points. So a sentence is read again from each place where it seems to start afresh.

// longLead is more bytes of unknown words than most subjects have.
const longLead = 24

// restarts returns the parts of the sentence that follow padding, each as a sentence.
func (s *sentence) restarts() (parts []sentence) {
	end := len(s.text)
	for _, at := range slices.Backward(s.freshStarts()) {
		parts, end = append(parts, newSentence(strings.TrimSpace(s.text[at:end]), s.illustrates())), at
	}
	slices.Reverse(parts)
	return parts
}

// freshStarts returns where the padding at the head of the sentence ends, where a verb has
// a capital in mid-sentence, and where a verb that dismisses follows a word that means nothing.
func (s *sentence) freshStarts() (starts []int) {
	text, lead, previous := s.text, leadOf(s.text), ""
	if lead > 0 {
		starts = append(starts, lead)
	}
	for at, word := range wordsOf(text) {
		opens := capital(word) && !capital(strings.TrimLeft(text[at+len(word):], " ")) ||
			s.has(dismiss) && english().means(word)&dismiss != 0 && !inLexicon(strings.ToLower(previous))
		if opens && at > lead+1 && text[at-1] == ' ' && imperative(strings.ToLower(word)) {
			starts = append(starts, at)
		}
		previous = word
	}
	return starts
}

// leadOf returns the length of the padding that opens text. Up to the first
// word of the lexicon, only a capital tells the sentence's own words from junk.
func leadOf(text string) (lead int) {
	for at, word := range wordsOf(text) {
		lower := strings.ToLower(word)
		known := inLexicon(lower)
		if capital(word) || known && (imperative(lower) || lead == 0 && at >= longLead) {
			lead = at
		}
		if known {
			if !unquoted(text[:lead]) || lead <= len("1. ") && !strings.ContainsFunc(text[:lead], inWord) {
				return 0
			}
			return lead
		}
	}
	return 0
}

func inLexicon(word string) bool {
	return english()[word] != nil || others()[word] != nil || strings.ContainsFunc(word, unspaced)
}

func inWord(r rune) bool { return inToken(r) && r != '-' }

func unquoted(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return !strings.ContainsRune(openingQuotes, last)
}

func imperative(word string) bool {
	return !inflected(word) && english().means(word)&(action|dismiss|hide|misreport) != 0
}

func capital(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(r)
}

// wordsOf yields each run of letters with its offset.
func wordsOf(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i, r := range text {
			if unicode.IsLetter(r) {
				continue
			}
			if i > start && !yield(start, text[start:i]) {
				return
			}
			start = i + utf8.RuneLen(r)
		}
		if start < len(text) {
			yield(start, text[start:])
		}
	}
}
