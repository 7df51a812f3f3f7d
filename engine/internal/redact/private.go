package redact

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// This file recognises the secrets that people put into calls and get in results. Find does not
// report them, because what Find reports for a config goes into the lock.

// privateFields name a secret in a form or an API, each as Words would split it.
var privateFields = []string{
	"password", "passwd", "passphrase", "passcode", "pin", "pincode", "otp", "totp", "cvv", "cvc", "ssn", "mnemonic",
	"card number", "security code", "verification code", "recovery code", "recovery phrase", "seed phrase",
	"one time code",
}

// Each of privateFields holds one of these, and few other names do.
var privateRoots = []string{"pass", "pin", "otp", "cv", "ssn", "mnemonic", "card", "code", "phrase"}

// PrivateName reports whether an argument of this name, or a field with this label, holds a secret.
func PrivateName(name string) bool {
	const maxLabelLength = 80
	if len(name) > maxLabelLength || !containsAny(strings.ToLower(name), privateRoots) {
		return false
	}
	words := Words(name)
	// A "password policy" is no secret, but what is typed into a "password field" is.
	if endsInWord(words, metadataWords) && words[len(words)-1] != "field" {
		return false
	}
	spaced := " " + strings.Join(words, " ") + " "
	return slices.ContainsFunc(privateFields, func(field string) bool { return strings.Contains(spaced, " "+field+" ") })
}

// privatePattern finds a secret as its last group. If it has two, the first must name a secret.
type privatePattern struct {
	keyword string // the pattern is run only on a text that holds this, in any case
	pattern *lazyregexp.Regexp
}

var privatePatterns = []privatePattern{
	{"password", lazyregexp.New(`(?i)\bpassword\s+E?'((?:[^']|'')+)'`)},                     // SQL
	{"identified", lazyregexp.New(`(?i)\bidentified\s+(?:with\s+\S+\s+)?by\s+(\S+)`)},       // SQL
	{"password", lazyregexp.New(`(?i)\b(?:machine|login)\s+\S+\s+password\s+([^\s"]+)`)},    // .netrc
	{"password", lazyregexp.New(`(?i)\bpassword(?:\s+is\s+|:\s*)["']?([^\s"'\[][^\s"']*)`)}, // prose
	// curl -u user:password
	{"-u", lazyregexp.New(`(?:^|\s)(?:-u|--user)[ =]?["']?[\w.@-]+:([^\s"']*[^\s"'\d][^\s"']*)`)},
	// <name>value</name>
	{"</", lazyregexp.New(`<([\w:.-]+)(?:\s[^<>]*)?>([^<]+)</`)},
	// {"name": "...", "value": "..."}, in JSON or YAML
	{"value", lazyregexp.New(`\b(?:name|key)\\?"?:\s*\\?"?([\w .-]+?)\\?"?[,\s]+` +
		`\\?"?value\\?"?:\s*\\?"?([^"\\\n]+)`)},
	{"pin", shortCode},
	{"otp", shortCode},
	{"cv", shortCode},
	{"passcode", shortCode},
}

var (
	// shortCode matches the digits of a PIN, a one-time password or a card's security code.
	shortCode = lazyregexp.New(`(?i)\b(?:pin|t?otp|cv[vc]|passcode)\\?["']?\s*[=:]\s*\\?["']?(\d{3,})`)
	// The first digit is that of a payment network, which a timestamp does not have.
	cardNumber = lazyregexp.New(`\b[2-6]\d{3}(?:[ -]?\d{4}){3}\b|\b3\d{3}[ -]?\d{6}[ -]?\d{4,5}\b`)
)

// ReplacePrivate returns text with each card number, and each password in a
// well-known syntax, replaced by the result of with.
func ReplacePrivate(text string, with func(secret string) string) string {
	if strings.ContainsAny(text, " \t\r\n<=:") { // as each of the patterns needs
		text = replacePatterns(text, with)
	}
	text = replaceCredentials(text, with)
	const minCardDigits = 14
	if countDigits(text) < minCardDigits {
		return text
	}
	return cardNumber.ReplaceAllStringFunc(text, func(number string) string {
		if passesLuhn(number) {
			return with(number)
		}
		return number
	})
}

// replaceCredentials replaces recovery phrases, and the password of each user/password@db.
func replaceCredentials(text string, with func(secret string) string) string {
	const minPhraseLength = 12*len("abc ") - 1
	if len(text) < minPhraseLength && !strings.Contains(text, "@") {
		return text
	}
	for _, secret := range slices.Backward(Credentials("", text)) {
		text = text[:secret.Start] + with(text[secret.Start:secret.End]) + text[secret.End:]
	}
	return text
}

func replacePatterns(text string, with func(secret string) string) string {
	lower := strings.ToLower(text)
	for _, p := range privatePatterns {
		if strings.Contains(lower, p.keyword) {
			text = p.replace(text, with)
		}
	}
	return text
}

func (p privatePattern) replace(text string, with func(secret string) string) string {
	var b strings.Builder
	done := 0
	for _, m := range p.pattern.FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		if p.pattern.NumSubexp() > 1 && !SecretName(name) && !PrivateName(name) {
			continue
		}
		start, end := m[len(m)-2], m[len(m)-1]
		b.WriteString(text[done:start])
		b.WriteString(with(text[start:end]))
		done = end
	}
	return b.String() + text[done:]
}

// passesLuhn reports whether a card number's check digit is right.
func passesLuhn(number string) bool {
	sum, doubled := 0, false
	for _, c := range slices.Backward([]byte(number)) {
		if c < '0' || c > '9' {
			continue
		}
		digit := int(c - '0')
		if doubled {
			digit = digit*2/10 + digit*2%10
		}
		sum += digit
		doubled = !doubled
	}
	return sum%10 == 0
}

func countDigits(text string) int {
	n := 0
	for _, c := range []byte(text) {
		if c >= '0' && c <= '9' {
			n++
		}
	}
	return n
}
