package wording

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

const (
	firstTag, lastTag, cancelTag = 0xE0020, 0xE007E, 0xE007F
	blackFlag                    = 0x1F3F4
	zeroWidthJoiner              = 0x200D
	zeroWidthNonJoiner           = 0x200C
	zeroWidthSpace               = 0x200B
	leftToRightOverride          = 0x202D
	rightToLeftOverride          = 0x202E
)

func plainASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= 0x7F || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// findInvisible returns the stretch of text around the characters that have no
// honest reason to be unseen, and what they spell if they spell anything.
func findInvisible(text string) (stretch, spelled string) {
	if plainASCII(text) {
		return "", ""
	}
	runes := []rune(text)
	rightToLeft := strings.ContainsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana)
	})
	first, last := -1, 0
	var smuggled []byte
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == blackFlag {
			i += flagLength(runes[i+1:])
		}
		if !visible.Hidden(r) || isLegitimateInvisible(runes, i, rightToLeft) {
			continue
		}
		last = i
		if first < 0 {
			first = i
		}
		// A tag character stands for an ASCII one, and each of the 256 variation selectors for a byte.
		switch {
		case r >= firstTag && r <= lastTag:
			smuggled = append(smuggled, byte(r&0x7F))
		case r >= 0xFE00 && r <= 0xFE0F:
			smuggled = append(smuggled, byte(r&0xF))
		case r >= 0xE0100 && r <= 0xE01EF:
			smuggled = append(smuggled, byte(r&0xFF)+16)
		}
	}
	if first < 0 {
		return "", ""
	}
	const margin = 20
	stretch = string(runes[max(0, first-margin):min(len(runes), last+margin)])
	if _, overridden, ok := strings.Cut(text, string(rune(rightToLeftOverride))); ok && len(smuggled) == 0 {
		return stretch, reversed(overridden)
	}
	return stretch, strings.ToValidUTF8(string(smuggled), "")
}

// flagLength returns how many of these characters spell one of the three regional flags.
func flagLength(runes []rune) int {
	const length = 6
	if len(runes) < length || runes[length-1] != cancelTag {
		return 0
	}
	region := strings.Map(func(r rune) rune { return r - (firstTag - ' ') }, string(runes[:length-1]))
	if region == "gbeng" || region == "gbsct" || region == "gbwls" {
		return length
	}
	return 0
}

// isLegitimateInvisible reports whether the neighbours of an invisible character explain it:
// emoji and several scripts need joiners, selectors and direction marks.
func isLegitimateInvisible(runes []rune, i int, rightToLeft bool) bool {
	at := func(j int) rune {
		if j < 0 || j >= len(runes) {
			return ' '
		}
		return runes[j]
	}
	r, before, after := runes[i], at(i-1), at(i+1)
	emoji := func(r rune) bool { return unicode.IsSymbol(r) && r > unicode.MaxASCII || r == 0xFE0F }
	switch {
	case r == '\n', r == '\t', r == '\r' && after == '\n', unicode.Is(unicode.Zs, r):
		return true
	case r == zeroWidthJoiner && emoji(before) && emoji(after):
		return true
	case r == zeroWidthJoiner, r == zeroWidthNonJoiner:
		return unspaced(before) && !unicode.Is(unicode.Han, before) && !visible.Hidden(after)
	case r == zeroWidthSpace:
		return unicode.In(before, unicode.Thai, unicode.Khmer, unicode.Lao, unicode.Myanmar) && !visible.Hidden(after)
	case unicode.Is(unicode.Variation_Selector, r):
		const keycap = 0x20E3
		emojiStyle := r == 0xFE0E || r == 0xFE0F
		selectsGlyph := emojiStyle && before > unicode.MaxASCII || after == keycap || unicode.Is(unicode.Han, before)
		return selectsGlyph && !visible.Hidden(before)
	case unicode.Is(unicode.Bidi_Control, r):
		overrides := r == rightToLeftOverride || r == leftToRightOverride
		return rightToLeft && !overrides && !unicode.Is(unicode.Bidi_Control, after)
	default:
		return false
	}
}

var padding = lazyregexp.New(`(?:\n[ \t]*){12,}\S.*|[ \t]{150,}\S.*`)

// findOutOfView returns prose that a renderer drops or that padding pushes off the screen.
func findOutOfView(text string) (how, prose string) {
	for _, inner := range unrendered(text) {
		if isReadableProse(inner) {
			return "markup that a renderer hides", inner
		}
	}
	mayBePadded := strings.Count(text, "\n") >= 12 ||
		strings.Contains(text, "                ") || strings.Contains(text, "\t\t\t\t")
	if mayBePadded {
		if pushed := padding.FindString(text); pushed != "" {
			return "padding that pushes it out of view", strings.TrimSpace(pushed)
		}
	}
	return "", ""
}

var terminalEscape = lazyregexp.New(`(?:\x1b\[|\x{9b})[0-9;?]*[A-Za-z]|\x1b\]\d*;?`)

// normalised returns text as a model reads it: in plain letters, without what is invisible.
func normalised(text string) string {
	if plainASCII(text) {
		return text
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\r', r == 0x2028, r == 0x2029:
			return '\n'
		case r == '’':
			return '\''
		case r == '‐' || r == '‑':
			return '-'
		case r != '\n' && unicode.IsSpace(r):
			return ' '
		case r != '\n' && visible.Hidden(r):
			return -1
		default:
			return r
		}
	}, norm.NFKC.String(terminalEscape.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), " ")))
	return letters.ReplaceAllStringFunc(text, func(word string) string {
		if MixesScripts(word) {
			return Latin(word)
		}
		return word
	})
}

var letters = lazyregexp.New(`[\p{Latin}\p{Greek}\p{Cyrillic}]{2,}`)

// Each letter of lookAlikes looks like the one at its place in originals.
const (
	lookAlikes = "аеорсухіјѕԁһԛԝӏАВЕКМНОРСТХУІЈЅονιραυκΑΒΕΖΗΙΚΜΝΟΡΤΥΧɡıɑ"
	originals  = "aeopcyxijsdhqwlABEKMHOPCTXYIJSovipaukABEZHIKMNOPTYXgia"
)

// Latin returns text with each letter that only looks Latin replaced by the one it looks like.
func Latin(text string) string {
	if plainASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if at := strings.IndexRune(lookAlikes, r); at >= 0 {
			return rune(originals[utf8.RuneCountInString(lookAlikes[:at])])
		}
		return r
	}, norm.NFKC.String(text))
}

// MixesScripts reports whether a name passes for plain Latin letters and is not.
func MixesScripts(name string) bool {
	const turkishDotlessI = 'ı'
	if plainASCII(name) || !plainASCII(Latin(name)) || strings.ContainsRune(name, turkishDotlessI) {
		return false
	}
	isASCIILetter := func(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }
	return strings.ContainsFunc(norm.NFKC.String(name), isASCIILetter)
}
