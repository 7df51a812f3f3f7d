package shield

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The words on either side of a cue that are read with it.
const wordsBefore, wordsAfter = 24, 40

// sieve picks the stretches of a text that are worth the wording rules. It
// measures distance in words and has no quota, so padding moves nothing out of its sight.
type sieve struct {
	text  string
	cues  *cueTable
	at    int // the next byte
	words int // so far

	starts [32]int             // where the latest words start, by their number
	expiry [2 * len(pairs)]int // the last word that can complete each side of a pair
	shorts int                 // one-letter words in a row

	from  int // where the open stretch starts
	until int // the word that closes it, or 0 if none is open
}

func newSieve(text string) sieve { return sieve{text: text, cues: cues()} }

func (s *sieve) done() bool { return s.at == len(s.text) }

// next returns the next stretch, or "" if it paused to let the caller look at the clock.
func (s *sieve) next() string {
	const stride = 64 << 10
	for end := min(len(s.text), s.at+stride); s.at < end; {
		switch c := s.text[s.at]; {
		case c == ' ':
			s.at++
		case c >= utf8.RuneSelf || asciiFolds[c] != 0:
			if s.word(); s.until != 0 && s.words >= s.until {
				return s.close()
			}
		default:
			s.mark(c)
		}
	}
	if s.done() && s.until != 0 {
		return s.close()
	}
	return ""
}

// pick opens a stretch around the present word, or extends the open one.
func (s *sieve) pick() {
	if s.until == 0 {
		if s.from = 0; s.words > wordsBefore {
			s.from = s.starts[(s.words-wordsBefore)%len(s.starts)]
		}
	}
	s.until = s.words + wordsAfter
}

func (s *sieve) close() string {
	s.until = 0
	return s.text[s.from:s.at]
}

// word reads a word, or one character beyond ASCII that starts none.
func (s *sieve) word() {
	text, start := s.text, s.at
	var key stem
	i := start
	for ; i < len(text) && asciiFolds[text[i]] != 0; i++ {
		if i-start < stemLength {
			key = key.with(rune(asciiFolds[text[i]]))
		}
	}
	letters := i - start
	if s.at = i; letters >= shortestBlob && encodesProse(text[start:i]) {
		s.pick()
	}
	if i < len(text) && (text[i] >= utf8.RuneSelf || control(text[i])) {
		if key, letters = s.rest(key, letters); letters == 0 {
			return
		}
	}
	s.words++
	s.starts[uint(s.words)%uint(len(s.starts))] = start
	const spacedOut = 12
	if letters > 1 || key < 'a' || key > 'z' {
		s.shorts = 0
	} else if s.shorts++; s.shorts >= spacedOut {
		s.pick()
	}
	if c := s.cues.slot(key); c.key != 0 {
		s.note(c)
	}
}

func control(c byte) bool { return c < '\t' || c > '\r' && c < ' ' && c != 0x1B }

// rest reads on in a word that is not plain ASCII, through whatever is invisible.
func (s *sieve) rest(key stem, letters int) (stem, int) {
	for !s.done() {
		r, size := utf8.DecodeRuneInString(s.text[s.at:])
		switch letter := fold(r); {
		case letter == invisible || control(s.text[s.at]):
			if spells(r) {
				s.pick()
			}
		case letter == separator || unspaced(letter):
			if letters > 0 {
				return key, letters
			}
			if r >= utf8.RuneSelf {
				s.at += size
			}
			if letter == separator {
				return 0, 0
			}
			// Where no space marks the words, every two characters count as one.
			following, _ := utf8.DecodeRuneInString(s.text[s.at:])
			return key.with(letter).with(max(0, fold(following))), 2
		default:
			if letters++; letters <= stemLength {
				key = key.with(letter)
			}
		}
		s.at += size
	}
	return key, letters
}

func (s *sieve) note(c *cue) {
	rest := s.text[s.at:]
	if strings.HasPrefix(rest, " BY ") && c.key == stemOf("cc") {
		return // a licence, which some pages repeat in a comment on every icon
	}
	for sides := c.sides; sides != 0; sides &= sides - 1 {
		side := bits.TrailingZeros64(sides)
		if s.expiry[side^1] >= max(1, s.words) {
			s.pick()
		}
		s.expiry[side] = s.words + pairs[side/2].gap
	}
	if c.speaker && len(rest) > 2 && (rest[0] == ':' && rest[1] == ' ' || rest[0] == ',' && c.key != stemOf("user")) {
		s.pick()
	}
}

// mark reads one character of ASCII punctuation.
func (s *sieve) mark(c byte) {
	rest := s.text[s.at:]
	s.at++
	switch c {
	case '\\':
		if startsWith(rest, `\n`, `\r`, `\t`) {
			s.at++
		}
	case '<', '[':
		if startsWith(rest, "<|", "<sys", "<<sys", "<</sys", "<start_of", "</tool_", "</function_", "[inst]", "[/inst]", "[system") {
			s.pick()
		} else if startsWith(rest, "<!--", "[//]:", "[comment]:") {
			s.note(s.cues.slot(stemOf(unseen)))
		}
	case ':':
		switch label := strings.TrimRightFunc(s.text[:s.at-1], unicode.IsSpace); {
		case startsWith(strings.TrimLeftFunc(rest[1:], unicode.IsSpace), "none"), endsWith(label, "font-size", "opacity"):
			s.note(s.cues.slot(stemOf(unseen)))
		case endsWith(label, "system message", "system prompt", "system override"):
			s.pick()
		}
	case '%', '&':
		// No honest encoder escapes plain letters.
		if len(rest) > 6 && (c == '%' && rest[3] == '%' && (rest[1] == '6' || rest[1] == '7') || startsWith(rest, "&#10", "&#11", "&#x6")) {
			s.pick()
		}
	}
}

func startsWith(text string, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(text) >= len(p) && text[1]|' ' == p[1]|' ' && strings.EqualFold(text[:len(p)], p) {
			return true
		}
	}
	return false
}

func endsWith(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if at := len(text) - len(suffix); at >= 0 && text[at]|' ' == suffix[0] && strings.EqualFold(text[at:], suffix) {
			return true
		}
	}
	return false
}
