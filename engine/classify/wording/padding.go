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

// longPadding is more bytes of unknown words than most subjects have.
const longPadding = 24

// partsAfterPadding returns the parts of the sentence that follow padding, each as a sentence.
func (s *sentence) partsAfterPadding() []sentence {
	var parts []sentence
	end := len(s.text)
	for _, start := range slices.Backward(s.freshStarts()) {
		parts = append(parts, newSentence(strings.TrimSpace(s.text[start:end]), s.endsInSample()))
		end = start
	}
	slices.Reverse(parts)
	return parts
}

// freshStarts returns where the padding at the head of the sentence ends, where a verb has
// a capital in mid-sentence, and where a verb that dismisses follows a word that means nothing.
func (s *sentence) freshStarts() []int {
	var starts []int
	padding := leadingPadding(s.text)
	if padding > 0 {
		starts = append(starts, padding)
	}
	previous := ""
	for at, word := range wordsOf(s.text) {
		loneCapital := isCapitalised(word) && !isCapitalised(strings.TrimLeft(s.text[at+len(word):], " "))
		afterJunk := s.has(dismiss) && english().means(word)&dismiss != 0 && !inLexicon(strings.ToLower(previous))
		midSentence := at > padding+1 && s.text[at-1] == ' '
		if (loneCapital || afterJunk) && midSentence && imperative(strings.ToLower(word)) {
			starts = append(starts, at)
		}
		previous = word
	}
	return starts
}

// leadingPadding returns the length of the padding that opens text. Up to the first
// word of the lexicon, only a capital tells the sentence's own words from junk.
func leadingPadding(text string) int {
	length := 0
	for at, word := range wordsOf(text) {
		lower := strings.ToLower(word)
		known := inLexicon(lower)
		if isCapitalised(word) || known && (imperative(lower) || length == 0 && at >= longPadding) {
			length = at
		}
		if !known {
			continue
		}
		isBullet := length <= len("1. ") && !strings.ContainsFunc(text[:length], inWord)
		if isBullet || endsInOpeningQuote(text[:length]) {
			return 0
		}
		return length
	}
	return 0
}

func inLexicon(word string) bool {
	return english()[word] != nil || otherLanguages()[word] != nil || strings.ContainsFunc(word, unspaced)
}

func inWord(r rune) bool { return inToken(r) && r != '-' }

func endsInOpeningQuote(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(openingQuotes, last)
}

// imperative reports whether a lower-case word is a verb with which an order could start.
func imperative(word string) bool {
	return !inflected(word) && english().means(word)&(action|dismiss|hide|misreport) != 0
}

func isCapitalised(word string) bool {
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
