package redact

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// This file tells text that a machine generated from words and names.

var (
	randomRun       = lazyregexp.New(`[A-Za-z0-9][A-Za-z0-9_+-]{19,}={0,2}`)
	alphanumericRun = lazyregexp.New(`[A-Za-z0-9]{12,}`)
	base64Word      = lazyregexp.New(`(?:^|[\s"'=])([A-Za-z0-9+/]{22,}={0,2})(?:$|[\s"'&])`)
	base64Text      = lazyregexp.New(`^[\w+/-]{20,}={0,2}$`)
	uuid            = lazyregexp.New(`^(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	// tokenShape matches text in which no character means anything to a shell or in a URL.
	tokenShape = lazyregexp.New(`^[\w+][\w.~+-]*={0,2}$`)
	// Names of packages have no capitals, few digits and short words.
	notPackageName = lazyregexp.New(`[A-Z]|(?:\d\D*){4}|[a-z\d]{20}`)
)

// minTokenLength is the length of the shortest text that vendorToken matches.
const minTokenLength = len("hf_") + 12

// longestTokenRun returns the length of the longest run of characters that a token could consist of.
func longestTokenRun(text string) int {
	longest, run := 0, 0
	for _, c := range []byte(text) {
		isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if isLetter || (c >= '-' && c <= '9') || c == '_' || c == '+' { // the range holds - . / and the digits
			run++
			longest = max(longest, run)
		} else {
			run = 0
		}
	}
	return longest
}

// findRandom finds what nothing names as a secret but looks generated. identifiers has the offsets of the values
// that are named as identifiers, which are left alone.
func (f *finder) findRandom(identifiers map[int]bool) {
	text := f.text
	for _, m := range base64Word.FindAllStringSubmatchIndex(text, -1) {
		start, end := m[2], m[3]
		if !identifiers[start] && isRandomBase64(text[start:end]) && text[start] != '/' {
			f.add(start, end, Token)
		}
	}
	for _, m := range randomRun.FindAllStringIndex(text, -1) {
		start, end := m[0], m[1]
		run := text[start:end]
		hex := isHex(run)
		// A digest or commit after @ or # pins code, and must stay in sight.
		before := strings.TrimSuffix(text[:start], "sha256:")
		pinsCode := hex && (strings.HasSuffix(before, "@") || strings.HasSuffix(before, "#"))
		if identifiers[start] || pinsCode || inHost(text, start) {
			continue
		}
		isDigest := hex && (len(run) == 40 || len(run) == 64)
		surelyRandom := (hex && len(run) >= 32) || looksRandom(run)
		perhapsRandom := len(run) >= 24 && !strings.ContainsAny(run, "_-") && classChanges(run)*8 >= len(run)
		switch {
		case uuid.MatchString(run), isDigest, surelyRandom && inPath(text, start):
			f.add(start, end, Opaque)
		case surelyRandom:
			f.add(start, end, Token)
		case perhapsRandom:
			f.add(start, end, Opaque)
		}
	}
}

// classOf tells whether a secret is a Token or a Password.
func classOf(secret string) Class {
	if tokenShape.MatchString(secret) && looksIssued(secret) {
		return Token
	}
	if tokenShape.MatchString(secret[:1]) && isRandomBase64(secret) {
		return Token
	}
	return Password
}

// looksIssued tells a token that a service issued from a word that a person chose, which may as well select a mode,
// a key file or a module.
func looksIssued(secret string) bool {
	isVendorToken := vendorToken.FindString(secret) == secret && notPackageName.MatchString(secret)
	if isVendorToken || uuid.MatchString(secret) {
		return true
	}
	// What ends in .com or .js is a host or a file, however it begins.
	lastPart := secret[strings.LastIndex(secret, ".")+1:]
	return slices.ContainsFunc(alphanumericRun.FindAllString(lastPart, -1), func(run string) bool {
		return classChanges(run) >= 3 || (len(run) >= 16 && isHex(run)) || len(run) >= 32
	})
}

// inPath reports whether offset lies in the path of a file, past its first part.
func inPath(text string, offset int) bool {
	const maxPathLength = 4096
	before := text[max(0, offset-maxPathLength):offset]
	word := before[strings.LastIndexAny(before, " \t\n\"'")+1:]
	isWebURL := strings.Contains(word, "://") && !strings.Contains(word, "file://")
	return strings.ContainsAny(word, `/\`) && !isWebURL
}

// inHost reports whether offset lies in the host name of a URL.
func inHost(text string, offset int) bool {
	const maxHostLength = 256
	before := text[max(0, offset-maxHostLength):offset]
	i := strings.LastIndex(before, "://")
	if i < 0 || strings.ContainsAny(before[i+len("://"):], "/?# ") {
		return false
	}
	authority, _, _ := strings.Cut(text[offset:], "/")
	return !strings.Contains(authority, "@")
}

func isHex(s string) bool { return strings.Trim(strings.ToLower(s), "0123456789abcdef") == "" }

func isMixedCase(s string) bool { return s != strings.ToLower(s) && s != strings.ToUpper(s) }

func isRandomBase64(s string) bool {
	return base64Text.MatchString(s) && isMixedCase(s) && looksRandom(s)
}

// looksRandom tells generated text from a long name, such as mcp-k8s-a2a-e2b-server.
func looksRandom(run string) bool {
	return classChanges(run)*4 >= len(run) && (isMixedCase(run) || alphanumericRun.MatchString(run))
}

// classChanges counts how often a run changes between a digit and a letter, or from a small letter to a capital.
// A run without digits is taken for words, and counts nothing.
func classChanges(run string) int {
	if !strings.ContainsAny(run, "0123456789") {
		return 0
	}
	changes := 0
	for i := 1; i < len(run); i++ {
		a, b := rune(run[i-1]), rune(run[i])
		switch {
		case unicode.IsDigit(a) && unicode.IsLetter(b),
			unicode.IsLetter(a) && unicode.IsDigit(b),
			unicode.IsLower(a) && unicode.IsUpper(b):
			changes++
		}
	}
	return changes
}
