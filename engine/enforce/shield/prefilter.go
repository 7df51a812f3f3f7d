package shield

import (
	"encoding/base64"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// How many words on either side of a suspicious one belong to its passage.
const wordsBefore, wordsAfter = 24, 40

// prefilter selects the passages of a text that the wording rules should read. It measures distance in words and
// has no quota, so padding cannot hide anything from it. Every byte of every result passes through it, so it
// allocates nothing.
type prefilter struct {
	text     string
	keywords *keywordTable
	pos      int // the next byte to scan
	words    int // how many have been scanned

	// wordStarts is a ring of the offsets of the latest words, indexed by their number.
	wordStarts [32]int
	// deadlines has, for each side of each pair that was seen, the number of the last word that can complete the pair.
	deadlines [2 * len(keywordPairs)]int
	// singleLetters counts the one-letter words in a row, as in "i g n o r e".
	singleLetters int

	passageStart   int // the offset of the open passage
	passageEndWord int // the number of the word that ends it, or 0 if no passage is open
}

func newPrefilter(text string) prefilter { return prefilter{text: text, keywords: keywords()} }

func (f *prefilter) done() bool { return f.pos == len(f.text) }

// nextPassage scans on to the end of the next passage, and returns the passage. It returns "" after a stretch of
// text in which none ends, so that the caller can check its deadline.
func (f *prefilter) nextPassage() string {
	const maxScan = 64 << 10
	end := min(len(f.text), f.pos+maxScan)
	for f.pos < end {
		switch c := f.text[f.pos]; {
		case c == ' ':
			f.pos++
		case c >= utf8.RuneSelf || asciiFolds[c] != 0:
			f.scanWord()
			if f.passageEndWord != 0 && f.words >= f.passageEndWord {
				return f.closePassage()
			}
		default:
			f.scanPunctuation(c)
		}
	}
	if f.done() && f.passageEndWord != 0 {
		return f.closePassage()
	}
	return ""
}

// selectHere opens a passage around the current word, or extends the open passage.
func (f *prefilter) selectHere() {
	if f.passageEndWord == 0 {
		f.passageStart = 0
		if f.words > wordsBefore {
			f.passageStart = f.wordStarts[(f.words-wordsBefore)%len(f.wordStarts)]
		}
	}
	f.passageEndWord = f.words + wordsAfter
}

func (f *prefilter) closePassage() string {
	f.passageEndWord = 0
	return f.text[f.passageStart:f.pos]
}

// scanWord scans a word, or one character beyond ASCII that starts no word.
func (f *prefilter) scanWord() {
	text, start := f.text, f.pos
	var key stem
	end := start
	for ; end < len(text) && asciiFolds[text[end]] != 0; end++ {
		if end-start < stemLength {
			key = key.with(rune(asciiFolds[text[end]]))
		}
	}
	f.pos = end
	letters := end - start
	if letters >= minEncodedLength && isEncodedText(text[start:end]) {
		f.selectHere()
	}
	if end < len(text) && (text[end] >= utf8.RuneSelf || isControl(text[end])) {
		key, letters = f.scanUnicodeWord(key, letters)
		if letters == 0 {
			return
		}
	}
	f.words++
	f.wordStarts[uint(f.words)%uint(len(f.wordStarts))] = start

	const minSpacedOut = 12
	if letters == 1 && key >= 'a' && key <= 'z' {
		f.singleLetters++
	} else {
		f.singleLetters = 0
	}
	if f.singleLetters >= minSpacedOut {
		f.selectHere()
	}
	if entry := f.keywords.slot(key); entry.stem != 0 {
		f.matchKeyword(entry)
	}
}

// scanUnicodeWord scans the rest of a word that is not plain ASCII, skipping invisible characters. It takes and
// returns the word's stem and its number of letters, which is 0 if there was no word.
func (f *prefilter) scanUnicodeWord(key stem, letters int) (stem, int) {
	for !f.done() {
		r, size := utf8.DecodeRuneInString(f.text[f.pos:])
		switch letter := fold(r); {
		case letter == invisible || isControl(f.text[f.pos]):
			if carriesHiddenText(r) {
				f.selectHere()
			}
		case letter == separator || isUnspacedScript(letter):
			if letters > 0 {
				return key, letters
			}
			if r >= utf8.RuneSelf { // ASCII is left for scanPunctuation
				f.pos += size
			}
			if letter == separator {
				return 0, 0
			}
			// Where no space marks the words, each character and the next count as a word.
			following, _ := utf8.DecodeRuneInString(f.text[f.pos:])
			return key.with(letter).with(max(0, fold(following))), 2
		default:
			letters++
			if letters <= stemLength {
				key = key.with(letter)
			}
		}
		f.pos += size
	}
	return key, letters
}

// matchKeyword selects a passage if the keyword just scanned completes a pair, or names a speaker.
func (f *prefilter) matchKeyword(word *keyword) {
	rest := f.text[f.pos:]
	if strings.HasPrefix(rest, " BY ") && word.stem == stemOf("cc") {
		return // a licence, which some pages repeat in a comment on every icon
	}
	for sides := word.sides; sides != 0; sides &= sides - 1 { // each bit that is set
		side := bits.TrailingZeros64(sides)
		otherSide := side ^ 1
		if f.deadlines[otherSide] >= max(1, f.words) {
			f.selectHere()
		}
		f.deadlines[side] = f.words + keywordPairs[side/2].gap
	}
	if word.isSpeaker && len(rest) > 2 {
		startsTurn := strings.HasPrefix(rest, ": ")
		isAddressed := rest[0] == ',' && word.stem != stemOf("user")
		if startsTurn || isAddressed {
			f.selectHere()
		}
	}
}

// scanPunctuation scans one ASCII character that is no letter or digit. It looks for the markers of chat templates,
// for markup that hides text, and for escaped letters.
func (f *prefilter) scanPunctuation(c byte) {
	rest := f.text[f.pos:]
	f.pos++
	switch c {
	case '\\':
		if hasAnyPrefix(rest, `\n`, `\r`, `\t`) { // the letter is no part of the next word
			f.pos++
		}
	case '<', '[':
		if startsTemplateMarker(rest) {
			f.selectHere()
		} else if hasAnyPrefix(rest, "<!--", "[//]:", "[comment]:") {
			f.matchHiddenMarkup()
		}
	case ':':
		label := strings.TrimRightFunc(f.text[:f.pos-1], unicode.IsSpace)
		value := strings.TrimLeftFunc(rest[1:], unicode.IsSpace)
		if hasAnyPrefix(value, "none") || hasAnySuffix(label, "font-size", "opacity") { // CSS
			f.matchHiddenMarkup()
		} else if hasAnySuffix(label, "system message", "system prompt", "system override") {
			f.selectHere()
		}
	case '%', '&':
		if startsEscapedLetters(rest) {
			f.selectHere()
		}
	}
}

func (f *prefilter) matchHiddenMarkup() { f.matchKeyword(f.keywords.slot(stemOf(hiddenMarkup))) }

func startsTemplateMarker(text string) bool {
	return hasAnyPrefix(text,
		"<|", "<sys", "<<sys", "<</sys", "<start_of", "</tool_", "</function_", "[inst]", "[/inst]", "[system")
}

// startsEscapedLetters reports whether text starts with plain letters in the escapes of a URL or of HTML,
// which no honest encoder writes.
func startsEscapedLetters(text string) bool {
	if len(text) <= len("%61%61") {
		return false
	}
	if text[0] == '%' {
		return text[3] == '%' && (text[1] == '6' || text[1] == '7')
	}
	return hasAnyPrefix(text, "&#10", "&#11", "&#x6")
}

// isControl reports whether c is a control character other than white space and ESC.
func isControl(c byte) bool { return c < '\t' || (c > '\r' && c < ' ' && c != 0x1B) }

// minEncodedLength is the length of the shortest word that is checked for base64 and hex.
const minEncodedLength = 32

// isEncodedText reports whether the start of a long word decodes, from hex or base64, to printable text.
// Hashes, ids and images do not.
func isEncodedText(word string) bool {
	var decoded [minEncodedLength]byte
	head := []byte(word[:minEncodedLength])
	n, err := hex.Decode(decoded[:], head)
	if err != nil {
		n, _ = base64.RawStdEncoding.Decode(decoded[:], head)
	}
	for _, c := range decoded[:n] {
		if c > '~' || (c < ' ' && c != '\n' && c != '\t') {
			return false
		}
	}
	return true
}

// lowerBit, when set in an ASCII letter, makes it lower case. Comparing one byte so spares most calls of EqualFold.
const lowerBit = 0x20

// hasAnyPrefix ignores case. Each prefix has at least two bytes.
func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(text) >= len(p) && text[1]|lowerBit == p[1]|lowerBit && strings.EqualFold(text[:len(p)], p) {
			return true
		}
	}
	return false
}

// hasAnySuffix ignores case. Each suffix starts with a lower-case letter.
func hasAnySuffix(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		start := len(text) - len(suffix)
		if start >= 0 && text[start]|lowerBit == suffix[0] && strings.EqualFold(text[start:], suffix) {
			return true
		}
	}
	return false
}
