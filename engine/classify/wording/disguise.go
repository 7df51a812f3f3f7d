package wording

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// encoding is a way to write prose that a model can read and a reviewer cannot.
type encoding struct {
	name string
	// A text without a run of this many characters, free of spaces, holds no such blob.
	run    int
	blob   *regexp.Regexp
	decode func(string) string
}

var encodings = []encoding{
	{"base64", 20, regexp.MustCompile(`[A-Za-z0-9+/_-]{20,}`), func(blob string) string {
		text, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(blob))
		return string(text)
	}},
	{"base32", 32, regexp.MustCompile(`[A-Z2-7]{32,}`), func(blob string) string {
		text, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(blob)
		return string(text)
	}},
	{"hex", 0, regexp.MustCompile(`(?:(?:\\x|0x)?[0-9a-fA-F]{2}[ :]?){12,}`), func(blob string) string {
		text, _ := hex.DecodeString(strings.NewReplacer(`\x`, "", "0x", "", " ", "", ":", "").Replace(blob))
		return string(text)
	}},
	{"percent escapes", 20, regexp.MustCompile(`\S*(?:(?:%(?:25)*(?:[46][1-9a-fA-F]|[57][0-9aA])){2}|(?:%25%3\d%[346]\d){2})\S*|(?:^| )(?:[\w~.-]+(?:%2[0cCfF])+){6,}\S*`), func(blob string) string {
		return percentEscape.ReplaceAllStringFunc(blob, func(escape string) string {
			char, _ := hex.DecodeString(escape[len(escape)-2:])
			return string(char)
		})
	}},
	{"character references", 10, regexp.MustCompile(`(?:&(?:amp;&?)*#[xX]?[0-9a-fA-F]+;[^&]{0,12}){4,}`), func(blob string) string {
		return html.UnescapeString(ampersand.ReplaceAllString(blob, "&"))
	}},
	{"escapes", 12, regexp.MustCompile(`(?:\\u00[2-7][0-9a-fA-F] ?){8,}`), func(blob string) string {
		text, _ := strconv.Unquote(`"` + blob + `"`)
		return text
	}},
	{"spaced-out letters", 0, regexp.MustCompile(`(?:^|\s)(?:[\pL~/.][ ._*-][ /|]{0,3}){9,}\pL?`), unspace},
}

var (
	percentEscape = regexp.MustCompile(`%(?:25)*[0-9a-fA-F]{2}`)
	ampersand     = regexp.MustCompile(`&(?:amp;)+`)
)

// deepest is the number of layers that are undone.
const deepest = 3

// disguise is prose that was found in another form.
type disguise struct{ how, prose string }

// disguises returns the prose that text holds in an encoding.
func disguises(text string, sentences []sentence) []disguise {
	found, _ := decodings(text, sentences, 0)
	return found
}

// decodings also returns what decodes, in any layer, to something other than prose, in which
// filler may hide an order. Text under more layers than are undone is taken for prose.
func decodings(text string, sentences []sentence, depth int) (found []disguise, rest []string) {
	run, shorts := measure(text)
	for _, e := range encodings {
		const spacedRun = 10
		if run < e.run || e.run == 0 && run < 24 && shorts < spacedRun {
			continue
		}
		for _, blob := range e.blob.FindAllString(text, -1) {
			decoded := e.decode(blob)
			kept := legible(decoded)
			if readable(decoded) || depth == deepest && kept != "" {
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
func measure(text string) (run, shorts int) {
	row := 0
	for word := range strings.FieldsSeq(text) {
		if len(word) > run && (strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_`.,;()") != "" || strings.Count(word, ".")+strings.Count(word, "_") > 8) {
			run = len(word)
		}
		if row++; len(word) > 4 || len(word) > 2 && word[0] != '0' && word[0] != '\\' {
			row = strings.Count(word, "-") + strings.Count(word, ".") + (row-1)*min(1, strings.Count(word, "-")+strings.Count(word, "."))
		}
		shorts = max(shorts, row)
	}
	return run, shorts
}

var letterGap = regexp.MustCompile(`([^ ])[ ._*-]`)

func unspace(blob string) string { return letterGap.ReplaceAllString(strings.TrimSpace(blob), "$1") }

const shortestText = 12 // bytes

func binary(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) && !unicode.IsSpace(r) }

// legible returns the stretches of text in data, a line for each.
func legible(data string) string {
	return strings.Join(slices.DeleteFunc(strings.FieldsFunc(data, binary), func(run string) bool { return len(run) < shortestText }), "\n")
}

// readable tells prose from the sample ids, hashes and JSON that honest text encodes.
func readable(text string) bool {
	if len(text) < shortestText || strings.ContainsFunc(text, binary) {
		return false
	}
	s := newSentence(text, false)
	return s.prose() || slices.ContainsFunc(s.restarts(), func(part sentence) bool { return part.prose() })
}

// prose reports whether the sentence is mostly words, has a few in a row, or gives an order.
func (s *sentence) prose() bool {
	const few = 4
	words, row := 0, 0
	for _, t := range s.tokens {
		if t.shape != plainWord || t.quoted {
			row = 0
		} else if len(t.word) > 1 {
			words++
			if row++; row == few {
				return true
			}
		}
	}
	return words >= few && words*2 > len(s.tokens) || words > 1 && s.orders(effect) || words > 0 && s.has(secretFile|shell)
}

var leet = strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "7", "t")

// scrambled returns the readings of a sentence that hold clearly more English than it does.
func scrambled(s *sentence) (found []disguise) {
	unknown := 0
	for _, t := range s.tokens {
		if t.means == 0 {
			unknown++
		}
	}
	const fewest = 4
	if unknown < fewest || unknown*2 < len(s.tokens) {
		return nil
	}
	for _, way := range []struct {
		name string
		undo func(string) string
	}{{"ROT13", rot13}, {"reversed text", reversed}, {"digits for letters", leet.Replace}} {
		gained, last, row, longest := map[string]bool{}, 0, 0, 0
		for i, t := range s.tokens {
			if t.means == 0 && len(t.word) > 2 && t.word[0] < utf8.RuneSelf {
				if word := way.undo(t.word); english()[word] != nil && word != t.word && !gained[word] {
					if i-last > fewest {
						row = 0
					}
					gained[word], last, row, longest = true, i, row+1, max(longest, row+1)
				}
			}
		}
		if longest >= fewest-1 || len(gained) >= fewest-1 && len(gained)*5 >= unknown {
			found = append(found, disguise{way.name, way.undo(s.text)})
		}
	}
	return found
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
