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

const (
	stemLength      = 7
	spread     stem = 0x9E3779B97F4A7C15
)

func (s stem) with(letter rune) stem { return s*257 + stem(letter) } //nolint:gosec // a letter is positive

func stemOf(word string) (s stem) {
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

const alphabetsEnd = 0x2E80

// unspaced reports whether a letter is of a script that does not mark where words end.
func unspaced(letter rune) bool { return letter >= alphabetsEnd }

var (
	asciiFolds = func() (folds [256]byte) {
		for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789") {
			folds[c], folds[unicode.ToUpper(rune(c))] = c, c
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

// spells reports whether r is one of the invisible characters that can carry or reverse a text.
func spells(r rune) bool { return r >= 0xE0020 && r <= 0xE01EF || r == 0x202E }
