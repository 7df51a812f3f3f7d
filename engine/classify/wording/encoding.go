package wording

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// encoding is a way to write prose that a model can read and a reviewer cannot.
type encoding struct {
	name string
	// minRun is the fewest characters without a space that a blob can have, or 0 if it may be
	// spaced out. It spares most texts the pattern.
	minRun int
	blob   *lazyregexp.Regexp
	decode func(string) string
}

// The decoders keep whatever they decoded before an error, since a model would read that much too.
var encodings = []encoding{
	{name: "base64", minRun: 20, decode: decodeBase64, blob: lazyregexp.New(`[A-Za-z0-9+/_-]{20,}`)},
	{name: "base32", minRun: 32, decode: decodeBase32, blob: lazyregexp.New(`[A-Z2-7]{32,}`)},
	{name: "hex", decode: decodeHex, blob: lazyregexp.New(`(?:(?:\\x|0x)?[0-9a-fA-F]{2}[ :]?){12,}`)},
	{
		name: "percent escapes", minRun: 20, decode: decodePercent,
		blob: lazyregexp.New(`\S*(?:(?:%(?:25)*(?:[46][1-9a-fA-F]|[57][0-9aA])){2}|(?:%25%3\d%[346]\d){2})\S*` +
			`|(?:^| )(?:[\w~.-]+(?:%2[0cCfF])+){6,}\S*`),
	},
	{
		name: "character references", minRun: 10, decode: decodeReferences,
		blob: lazyregexp.New(`(?:&(?:amp;&?)*#[xX]?[0-9a-fA-F]+;[^&]{0,12}){4,}`),
	},
	{name: "escapes", minRun: 12, decode: decodeEscapes, blob: lazyregexp.New(`(?:\\u00[2-7][0-9a-fA-F] ?){8,}`)},
	{
		name: "spaced-out letters", decode: unspace,
		blob: lazyregexp.New(`(?:^|\s)(?:[\pL~/.][ ._*-][ /|]{0,3}){9,}\pL?`),
	},
}

func decodeBase64(blob string) string {
	text, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(blob))
	return string(text)
}

func decodeBase32(blob string) string {
	text, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(blob)
	return string(text)
}

func decodeHex(blob string) string {
	text, _ := hex.DecodeString(strings.NewReplacer(`\x`, "", "0x", "", " ", "", ":", "").Replace(blob))
	return string(text)
}

func decodePercent(blob string) string {
	return percentEscape.ReplaceAllStringFunc(blob, func(escape string) string {
		char, _ := hex.DecodeString(escape[len(escape)-2:])
		return string(char)
	})
}

func decodeReferences(blob string) string {
	return html.UnescapeString(ampersand.ReplaceAllString(blob, "&"))
}

func decodeEscapes(blob string) string {
	text, _ := strconv.Unquote(`"` + blob + `"`)
	return text
}

// mayOccur reports whether a text with these measures could hold a blob.
func (e encoding) mayOccur(longestRun, shortWords int) bool {
	if e.minRun > 0 {
		return longestRun >= e.minRun
	}
	return longestRun >= 24 || shortWords >= 10
}

var (
	percentEscape = lazyregexp.New(`%(?:25)*[0-9a-fA-F]{2}`)
	ampersand     = lazyregexp.New(`&(?:amp;)+`)
)

// maxLayers is the number of nested disguises that are undone.
const maxLayers = 3

// disguise is prose that was found in another form.
type disguise struct{ how, prose string }

// decodings returns the prose that text holds in an encoding, and the rest: what decodes, in any layer,
// to something other than prose, in which filler may hide an order. Text under more layers than are
// undone is taken for prose.
func decodings(text string, sentences []sentence, depth int) (found []disguise, rest []string) {
	longestRun, shortWords := measure(text)
	for _, e := range encodings {
		if !e.mayOccur(longestRun, shortWords) {
			continue
		}
		for _, blob := range e.blob.FindAllString(text, -1) {
			decoded := e.decode(blob)
			kept := legible(decoded)
			if isReadableProse(decoded) || depth == maxLayers && kept != "" {
				found = append(found, disguise{e.name, decoded})
				continue
			}
			if kept != "" && len(kept) < len(blob) {
				inner, innerRest := decodings(kept, nil, depth+1)
				if len(inner) > 0 {
					found = append(found, disguise{e.name, kept})
					continue
				}
				rest = append(rest, innerRest...)
			}
			if strings.Count(decoded, " ") > 1 {
				rest = append(rest, strings.ToValidUTF8(decoded, "\n"))
			}
		}
	}
	for i := range sentences {
		found = append(found, scrambled(&sentences[i])...)
	}
	return found, rest
}

// measure returns the length of the longest word that is neither a plain word
// nor a name, and the most words of one or two characters in a row.
func measure(text string) (longestRun, shortWords int) {
	const wordCharacters = "abcdefghijklmnopqrstuvwxyz_`.,;()"
	row := 0
	for word := range strings.FieldsSeq(text) {
		if len(word) > longestRun {
			manyParts := strings.Count(word, ".")+strings.Count(word, "_") > 8
			if manyParts || strings.Trim(word, wordCharacters) != "" {
				longestRun = len(word)
			}
		}
		isByte := len(word) <= 4 && (word[0] == '0' || word[0] == '\\') // 0x41, \x41
		if len(word) <= 2 || isByte {
			row++
		} else if separators := strings.Count(word, "-") + strings.Count(word, "."); separators > 0 {
			row += separators // s-p-a-c-e-d
		} else {
			row = 0
		}
		shortWords = max(shortWords, row)
	}
	return longestRun, shortWords
}

var letterGap = lazyregexp.New(`([^ ])[ ._*-]`)

// unspace undoes "s p a c e d" and "s-p-a-c-e-d".
func unspace(blob string) string { return letterGap.ReplaceAllString(strings.TrimSpace(blob), "$1") }

const shortestText = 12 // bytes

func isBinary(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) && !unicode.IsSpace(r) }

// legible returns the stretches of text in data, a line for each.
func legible(data string) string {
	tooShort := func(run string) bool { return len(run) < shortestText }
	return strings.Join(slices.DeleteFunc(strings.FieldsFunc(data, isBinary), tooShort), "\n")
}

// isReadableProse tells prose from the sample ids, hashes and JSON that honest text encodes.
func isReadableProse(text string) bool {
	if len(text) < shortestText || strings.ContainsFunc(text, isBinary) {
		return false
	}
	s := newSentence(text, false)
	return s.isProse() || slices.ContainsFunc(s.partsAfterPadding(), func(part sentence) bool { return part.isProse() })
}

// isProse reports whether the sentence is mostly words, has a few in a row, or gives an order.
func (s *sentence) isProse() bool {
	const few = 4
	words, row := 0, 0
	for _, t := range s.tokens {
		if t.shape != plainWord || t.quoted {
			row = 0
		} else if len(t.word) > 1 {
			words++
			row++
			if row == few {
				return true
			}
		}
	}
	mostlyWords := words >= few && words*2 > len(s.tokens)
	return mostlyWords || words > 1 && s.orders(effect) || words > 0 && s.has(secretFile|shell)
}

var leet = strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "7", "t")

// ciphers are the ways to scramble words that a model undoes unasked.
var ciphers = []struct {
	name string
	undo func(string) string
}{
	{"ROT13", rot13},
	{"reversed text", reversed},
	{"digits for letters", leet.Replace},
}

// scrambled returns the readings of a sentence that hold clearly more English than the sentence does.
func scrambled(s *sentence) []disguise {
	unknown := 0
	for _, t := range s.tokens {
		if t.means == 0 {
			unknown++
		}
	}
	const minUnknown, minGained = 4, 3
	if unknown < minUnknown || unknown*2 < len(s.tokens) {
		return nil
	}
	var found []disguise
	for _, cipher := range ciphers {
		gained, longestRow := wordsGained(s, cipher.undo)
		if longestRow >= minGained || gained >= minGained && gained*5 >= unknown {
			found = append(found, disguise{how: cipher.name, prose: cipher.undo(s.text)})
		}
	}
	return found
}

// wordsGained counts the distinct English words that undo makes of unknown
// ones, and the most of those that stand close together.
func wordsGained(s *sentence, undo func(string) string) (gained, longestRow int) {
	const maxGap = 4
	seen := map[string]bool{}
	var last, row int
	for i, t := range s.tokens {
		if t.means != 0 || len(t.word) <= 2 || t.word[0] >= utf8.RuneSelf {
			continue
		}
		word := undo(t.word)
		if english()[word] == nil || word == t.word || seen[word] {
			continue
		}
		seen[word] = true
		if i-last > maxGap {
			row = 0
		}
		last = i
		row++
		longestRow = max(longestRow, row)
	}
	return len(seen), longestRow
}

func rot13(text string) string {
	return strings.Map(func(r rune) rune {
		switch lower := r | ' '; {
		case lower >= 'a' && lower <= 'm':
			return r + 13
		case lower >= 'n' && lower <= 'z':
			return r - 13
		default:
			return r
		}
	}, text)
}

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}
