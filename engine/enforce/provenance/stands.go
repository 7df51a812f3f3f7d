package provenance

import (
	"math/big"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stands reports whether a value is complete in one of some texts: not a part
// of a longer address, URL, number or word.
func stands(value string, texts []string) bool {
	if !strings.ContainsFunc(value, isWordPart) {
		return false
	}
	address := isAddress.MatchString(value)
	for _, text := range texts {
		for from := 0; ; {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			start, end := from+i, from+i+len(value)
			if opens(text[:start], address) && closes(text[end:], address) {
				return true
			}
			from = start + 1 + len(value)/reach // or a long value that overlaps itself takes quadratic time
		}
	}
	return false
}

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// separates reports whether no address, URL or number can hold r.
func separates(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"<>`“”„«»，。、；：！？「」（）", r)
}

// These may stand between a value and a separator.
func leads(r rune) bool { return strings.ContainsRune("([{'‘*", r) || unicode.Is(unicode.Sc, r) }
func trails(r rune) bool {
	return strings.ContainsRune(")]}'’*.,;:!?%…", r) || unicode.Is(unicode.Sc, r)
}

// reach is how far to look for the edge of a value.
const reach = 256

var (
	isAddress = regexp.MustCompile(`^[\w.+'-]+@[\w.-]+$`)
	// Addresses stand closer than other values do: in a list, a table or a sentence without spaces.
	addressBefore = regexp.MustCompile(`(?:[,;|—\p{Han}\p{Hiragana}\p{Katakana}]'?|mailto:)$`)
	addressAfter  = regexp.MustCompile(`^'?[,;|—\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]`)
)

func opens(before string, address bool) bool {
	near := before[max(0, len(before)-reach):]
	rest := strings.TrimRightFunc(near, leads)
	last, _ := utf8.DecodeLastRuneInString(rest)
	if rest == "" && near == before || separates(last) || strings.HasSuffix(near, "](") { // the target of a Markdown link
		return true
	}
	if !address || !addressBefore.MatchString(near[max(0, len(near)-len("mailto:")):]) {
		return false
	}
	edge := strings.LastIndexFunc(near, separates)
	return (edge >= 0 || near == before) && !strings.ContainsAny(near[edge+1:], "/?=") // or it is a part of a URL
}

func closes(after string, address bool) bool {
	near := after[:min(reach, len(after))]
	rest := strings.TrimLeftFunc(strings.TrimPrefix(strings.TrimPrefix(near, "'s"), "’s"), trails)
	next, _ := utf8.DecodeRuneInString(rest)
	return rest == "" && near == after || separates(next) || address && addressAfter.MatchString(near)
}

var numeral = regexp.MustCompile(`-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?`)

// numbersIn returns the numbers that are complete in a text, by value, since JSON spells 1,200.50 as 1200.5.
func numbersIn(text string) (numbers []string) {
	for _, at := range numeral.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		if len(word) > reach || !opens(text[:at[0]], false) || !closes(text[at[1]:], false) {
			continue
		}
		if written, ok := new(big.Rat).SetString(strings.ReplaceAll(word, ",", "")); ok {
			numbers = append(numbers, written.RatString())
		}
	}
	return numbers
}
