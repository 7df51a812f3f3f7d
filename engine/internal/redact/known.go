package redact

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Mark stands for a secret in a log, an error or a record.
const Mark = "[redacted]"

// SecretStandIn stands for a secret that a server repeats.
const SecretStandIn = "${<secret>}"

// Distinctive reports whether a secret can be told from the honest words of a
// surface, as "changeme" cannot.
func Distinctive(secret string) bool {
	const short, long = 6, 12
	notLower := func(r rune) bool { return !unicode.IsLower(r) }
	return len(secret) >= long || (len(secret) >= short && strings.ContainsFunc(secret[1:], notLower))
}

// Known maps the values that a server was given to the text that stands in
// for each.
type Known map[string]string

// Add records a value, as it is and in its common encodings. A very short value is left out, since replacing it
// would garble everything else.
func (k Known) Add(value, standIn string) {
	const minLength = 4
	if len(value) < minLength {
		return
	}
	quoted := strconv.Quote(value)
	forms := []string{
		value,
		url.QueryEscape(value),
		url.PathEscape(value),
		quoted[1 : len(quoted)-1],
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
	for _, form := range forms {
		k[form] = standIn
	}
}

// Replacer returns a replacer of the known values, the longest first.
func (k Known) Replacer() *strings.Replacer {
	values := slices.SortedFunc(maps.Keys(k), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, k[value])
	}
	return strings.NewReplacer(pairs...)
}

// Text removes the known values, and whatever else looks like a secret, from
// a log or an error message.
func (k Known) Text(text string) string {
	return Replace("", k.Replacer().Replace(text), func(secret string, _ Class) string {
		if strings.HasPrefix(secret, "${") {
			return secret // a stand-in
		}
		return Mark
	})
}
