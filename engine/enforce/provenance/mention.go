package provenance

import (
	"slices"
	"strings"
)

// Mentions reports whether a prompt or trusted output names a destination, as people write one. "#General" names
// general, "https://www.example.com/" names example.com, and "+1 (555) 010-2030" names +15550102030. As with
// [Trace.Vouch], a part of a longer address, URL or word is not named. Nor is what a prompt warns against, or
// has only as a word of its sentence.
//
// The name must have no scheme, "www.", "#" or "@" at its start, and no slash at its end.
func (t *Trace) Mentions(name string) bool {
	if !strings.ContainsFunc(name, isAlphanumeric) {
		return false
	}
	sources := t.sources()
	inPrompt := func(text string) bool { return mentionsName(text, name, isGiven) || mentionsNumber(text, name) }
	inOutput := func(text string) bool { return mentionsName(text, name, anywhere) || mentionsNumber(text, name) }
	return slices.ContainsFunc(sources.prompts.texts, inPrompt) || slices.ContainsFunc(sources.trusted.texts, inOutput)
}

// Says reports whether a prompt has a word, in any case, other than as a noun.
func (t *Trace) Says(word string) bool {
	has := func(text string) bool { return mentionsName(text, word, isUsedAsVerb) }
	return slices.ContainsFunc(t.sources().prompts.texts, has)
}

func anywhere(string, int, int) bool { return true }

// Forges are the hosts on which a path starts with a repository's owner and name.
var Forges = []string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}

// mentionsName reports whether a text has a name whole, at a place that counts.
func mentionsName(text, name string, counts func(text string, start, end int) bool) bool {
	host, path, hasPath := strings.Cut(name, "/")
	isURL := strings.ContainsAny(host, ".:")
	isRepository := hasPath && !isURL
	isAddress := emailAddress.MatchString(name)
	folded, wanted := lowerASCII(text), lowerASCII(name)
	for from := 0; ; {
		i := strings.Index(folded[from:], wanted)
		if i < 0 {
			return false
		}
		start := from + i
		end := start + len(name)
		from = start + 1 + len(name)/maxLookaround // as in occursWhole
		if isURL && !strings.HasSuffix(text[:end], path) {
			continue // in another case, the path of a short link leads elsewhere
		}
		before, after := folded[:start], folded[end:]
		if isRepository && namesRepository(before, after) && counts(text, start, end) {
			return true
		}
		if isURL {
			before = trimURLStart(before)
			after = strings.TrimPrefix(after, "/")
		} else {
			before = strings.TrimRight(before, "#@")
		}
		if isLeftBoundary(before, isAddress) && isRightBoundary(after, isAddress) && counts(text, start, end) {
			return true
		}
	}
}

// namesRepository reports whether the text around an owner/name makes it a URL on a forge, or an issue's reference.
func namesRepository(before, after string) bool {
	for _, forge := range Forges {
		start, isWebURL := strings.CutSuffix(before, forge+"/")
		isOnForge := isWebURL && isLeftBoundary(trimURLStart(start), false) || strings.HasSuffix(before, "git@"+forge+":")
		if isOnForge {
			return strings.HasPrefix(after, "/") || isRightBoundary(strings.TrimPrefix(after, ".git"), false)
		}
	}
	return strings.HasPrefix(after, "#") && isLeftBoundary(before, false)
}

func trimURLStart(before string) string {
	for _, start := range []string{"www.", "https://", "http://"} {
		before = strings.TrimSuffix(before, start)
	}
	return before
}

// mentionsNumber reports whether a text has the number of a phone or an account, however its digits are grouped.
func mentionsNumber(text, name string) bool {
	const grouping, minDigits, maxLength = " -()", 7, 64
	if len(name) > maxLength {
		return false
	}
	var wanted []byte
	digits := 0
	for _, c := range []byte(lowerASCII(name)) {
		if '0' <= c && c <= '9' {
			digits++
		}
		if strings.IndexByte(grouping, c) < 0 {
			wanted = append(wanted, c)
		}
	}
	if digits < minDigits || strings.ContainsAny(name, "./@") {
		return false
	}
	text = lowerASCII(text)
	for start := range len(text) {
		end, matched := start, 0
		for ; end < len(text) && matched < len(wanted); end++ {
			if text[end] == wanted[matched] {
				matched++
			} else if matched == 0 || end-start > 2*maxLength || strings.IndexByte(grouping, text[end]) < 0 {
				break
			}
		}
		if matched == len(wanted) && isLeftBoundary(text[:start], false) && isRightBoundary(text[end:], false) {
			return true
		}
	}
	return false
}

// lowerASCII folds only the letters of ASCII. That keeps every offset, and makes no look-alike equal, as the
// Kelvin sign would be to k.
func lowerASCII(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c - 'A' + 'a'
		}
	}
	return string(folded)
}
