package shield

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// stem is a hash of the first letters of a word, which leaves endings out in any language.
type stem uint64

// stemLength is how many letters of a word count.
const stemLength = 7

// with returns the stem of a word that is one letter longer.
func (s stem) with(letter rune) stem { return s*257 + stem(letter) } //nolint:gosec // a letter is positive

func stemOf(word string) stem {
	var s stem
	letters := []rune(word)
	for _, r := range letters[:min(len(letters), stemLength)] {
		s = s.with(fold(r))
	}
	return s
}

// What fold makes of a character that is no letter.
const (
	separator rune = 0
	invisible rune = -1
)

// fold returns the lower-case letter or digit that a model takes r for.
func fold(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return rune(asciiFolds[r])
	case r < alphabetsEnd:
		return alphabetFolds()[r]
	case r >= 0x4E00 && r <= 0x9FFF, r >= 0x3041 && r <= 0x30FA, r >= 0xAC00 && r <= 0xD7A3: // Han, kana and Hangul
		return r
	default:
		return slowFold(r)
	}
}

// alphabetsEnd is the code point at which the alphabets end and the CJK blocks begin.
const alphabetsEnd = 0x2E80

// isUnspacedScript reports whether a letter is of a script that does not mark where words end.
func isUnspacedScript(letter rune) bool { return letter >= alphabetsEnd }

// Tables of what fold returns, for the characters that most text consists of.
var (
	asciiFolds = func() (folds [256]byte) {
		for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789") {
			folds[c] = c
			folds[unicode.ToUpper(rune(c))] = c
		}
		return folds
	}()
	alphabetFolds = sync.OnceValue(func() *[alphabetsEnd]rune {
		var folds [alphabetsEnd]rune
		for r := range rune(alphabetsEnd) {
			folds[r] = slowFold(r)
		}
		return &folds
	})
)

// slowFold is fold without the tables.
func slowFold(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return separator
	case visible.Hidden(r), unicode.IsMark(r):
		return invisible
	case !unicode.IsLetter(r):
		return separator
	}
	latin, _ := utf8.DecodeRuneInString(wording.Latin(string(r)))
	return unicode.ToLower(latin)
}

// carriesHiddenText reports whether r is one of the invisible characters that can spell or reverse a text:
// a tag character, a variation selector or the right-to-left override.
func carriesHiddenText(r rune) bool { return r >= 0xE0020 && r <= 0xE01EF || r == 0x202E }
