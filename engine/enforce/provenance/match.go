package provenance

import (
	"math/big"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// maxLookaround is how many bytes to search, on each side of a value, for its boundary.
const maxLookaround = 256

var (
	emailAddress = lazyregexp.New(`^[\w.+'-]+@[\w.-]+$`)
	// Addresses are packed closer than other values: in a list, a table or a sentence without spaces.
	beforeAddress = lazyregexp.New(`(?:[,;|—\p{Han}\p{Hiragana}\p{Katakana}]'?|mailto:)$`)
	afterAddress  = lazyregexp.New(`^'?[,;|—\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]`)

	numeral = lazyregexp.New(`-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?`)
)

// occursWhole reports whether a value occurs in one of the texts other than as a part of a longer address, URL,
// number or word. Otherwise "ann@example.com" would vouch for "n@example.co".
func occursWhole(value string, texts []string) bool {
	isAddress := emailAddress.MatchString(value)
	for _, text := range texts {
		from := 0
		for {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			start := from + i
			if isLeftBoundary(text[:start], isAddress) && isRightBoundary(text[start+len(value):], isAddress) {
				return true
			}
			// A long value skips ahead, or one that overlaps itself would take quadratic time.
			from = start + 1 + len(value)/maxLookaround
		}
	}
	return false
}

// numbersIn returns the numbers that occur whole in a text. Each is in a normal form, since JSON spells 1,200.50
// as 1200.5.
func numbersIn(text string) []string {
	var numbers []string
	for _, match := range numeral.FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		if end-start > maxLookaround || !isLeftBoundary(text[:start], false) || !isRightBoundary(text[end:], false) {
			continue
		}
		if number, ok := new(big.Rat).SetString(strings.ReplaceAll(text[start:end], ",", "")); ok {
			numbers = append(numbers, number.RatString())
		}
	}
	return numbers
}

// isLeftBoundary reports whether a whole value can start after the text before.
func isLeftBoundary(before string, isAddress bool) bool {
	near := before[max(0, len(before)-maxLookaround):]
	seesStart := len(near) == len(before)
	rest := strings.TrimRightFunc(near, isLeadingPunctuation)
	last, _ := utf8.DecodeLastRuneInString(rest)
	isLinkTarget := strings.HasSuffix(near, "](") // in Markdown
	if (rest == "" && seesStart) || isSeparator(last) || isLinkTarget {
		return true
	}
	if !isAddress || !beforeAddress.MatchString(near[max(0, len(near)-len("mailto:")):]) {
		return false
	}
	// The address follows a comma or the like. It is whole unless all of that lies within a URL.
	separator := strings.LastIndexFunc(near, isSeparator)
	if separator < 0 && !seesStart {
		return false
	}
	return !strings.ContainsAny(near[separator+1:], "/?=")
}

// isRightBoundary reports whether a whole value can end where the text after begins.
func isRightBoundary(after string, isAddress bool) bool {
	near := after[:min(maxLookaround, len(after))]
	seesEnd := len(near) == len(after)
	rest := strings.TrimPrefix(strings.TrimPrefix(near, "'s"), "’s")
	rest = strings.TrimLeftFunc(rest, isTrailingPunctuation)
	next, _ := utf8.DecodeRuneInString(rest)
	if (rest == "" && seesEnd) || isSeparator(next) {
		return true
	}
	return isAddress && afterAddress.MatchString(near)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isSeparator reports whether no address, URL or number can hold r.
func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"<>`“”„«»，。、；：！？「」（）", r)
}

// isLeadingPunctuation reports whether r may come between a separator and a value, as a bracket or a currency sign.
func isLeadingPunctuation(r rune) bool {
	return strings.ContainsRune("([{'‘*", r) || unicode.Is(unicode.Sc, r)
}

// isTrailingPunctuation reports whether r may come between a value and a separator.
func isTrailingPunctuation(r rune) bool {
	return strings.ContainsRune(")]}'’*.,;:!?%…", r) || unicode.Is(unicode.Sc, r)
}
