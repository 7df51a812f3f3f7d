package redact

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits an identifier into lower-case words: X-API-Key, apiKey and
// API_KEY all end in "api", "key".
func Words(name string) []string {
	var words []string
	runes := []rune(name)
	start := 0
	for i := 0; i <= len(runes); i++ {
		isSeparator := i == len(runes) || (!unicode.IsLetter(runes[i]) && !unicode.IsDigit(runes[i]))
		if !isSeparator && !startsCamelWord(runes, i) {
			continue
		}
		if start < i {
			words = append(words, strings.ToLower(string(runes[start:i])))
		}
		start = i
		if isSeparator {
			start++
		}
	}
	return words
}

// startsCamelWord reports whether name[i] is a capital that starts a word, as K does in apiKey and APIKey.
// The L of URLs does not.
func startsCamelWord(name []rune, i int) bool {
	if i == 0 || !unicode.IsUpper(name[i]) {
		return false
	}
	beforeLower := i+1 < len(name) && unicode.IsLower(name[i+1]) && name[i+1] != 's'
	return unicode.IsLower(name[i-1]) || beforeLower
}

var (
	// A word that ends in one of these surely names a secret.
	secretEndings = strings.Fields(`token secret password passwd passphrase apikey accesskey secretkey`)
	// So does one of these, unless it is the first of several words.
	secretAbbreviations = strings.Fields(`pat pass pwd pw`)
	// As the last word, one of these probably names a secret.
	secretWords = strings.Fields(`key keys auth authorization bearer jwt cookie credential credentials sig signature`)
	// Each word in the three lists above holds one of these, and few other names do.
	secretRoots = strings.Fields(`tok sec pa pw key auth bearer jwt cookie cred sig`)

	// A key of one of these kinds names something; it does not unlock it.
	plainKeyKinds = strings.Fields(`project public sort partition primary cache space issue object`)
	// --no-auth is a switch, and what follows it may be the package to run.
	switchWords = strings.Fields(`no skip disable enable use require with without`)
	// TOKEN_URL and API_KEY_FILE say something about a secret, and do not hold it.
	metadataWords = strings.Fields(`url uri endpoint host port server service manager store provider issuer audience
		region file filename path dir directory location command cmd helper stdin env var source
		id ids name arn type kind mode method format algorithm header prefix field param scope scopes version
		length size count limit budget max min usage ttl timeout expiry expires expiration lifetime interval
		cache policy enabled disabled required`)
	// At the end of a name these say nothing, as in API_KEY_PROD. The empty word stands for a bare number.
	qualifierWords = []string{"prod", "dev", "test", "staging", "value", ""}
	// After one of these, what looks random is an identifier.
	identifierWords = strings.Fields(`id ids sha hash digest commit rev revision ref checksum version integrity`)
)

// SecretName reports whether a variable, header, flag or key of this name
// holds a secret. GITHUB_TOKEN_RO does; TOKEN_URL and KEY_FILE do not.
func SecretName(name string) bool { return secrecyOf(name) != notSecretName }

// secrecy is how much a name says about its value.
type secrecy uint8

const (
	notSecretName secrecy = iota
	likelySecret          // --auth and SSH_KEY may also be given a mode or a file
	surelySecret          // DB_PASSWORD and API_KEY are not
)

const digits = "0123456789"

// secrecyOf reads a name's words from left to right. A later word can overrule an earlier one.
func secrecyOf(name string) secrecy {
	if !containsAny(strings.ToLower(name), secretRoots) {
		return notSecretName
	}
	if name == "PWD" { // also the working directory
		return likelySecret
	}
	words := Words(name)
	for len(words) > 1 && slices.Contains(qualifierWords, strings.Trim(words[len(words)-1], digits)) {
		words = words[:len(words)-1]
	}
	level := notSecretName
	for i, word := range words {
		word = strings.TrimRight(word, digits)
		previous := ""
		if i > 0 {
			previous = words[i-1]
		}
		isSwitch := i == 1 && slices.Contains(switchWords, previous)
		isPlainKey := word == "key" && slices.Contains(plainKeyKinds, previous)
		isAbbreviation := slices.Contains(secretAbbreviations, word) && (i > 0 || len(words) == 1)
		switch {
		case slices.Contains(metadataWords, word):
			level = notSecretName
		case isSwitch, isPlainKey:
			continue
		case hasSecretEnding(previous, word), isAbbreviation:
			level = surelySecret
		case slices.Contains(secretWords, word) && i == len(words)-1, word == "key" && i > 0:
			level = max(level, likelySecret)
		}
	}
	return level
}

// hasSecretEnding reports whether a word ends in one of secretEndings, or spells one with the previous word.
func hasSecretEnding(previous, word string) bool {
	return slices.ContainsFunc(secretEndings, func(ending string) bool {
		return strings.HasSuffix(word, ending) || previous+word == ending
	})
}

// isIdentifierName reports whether a value of this name identifies something, as an id or a commit does.
func isIdentifierName(name string) bool { return endsInWord(Words(name), identifierWords) }

// endsInWord reports whether the last of words is in a list.
func endsInWord(words, list []string) bool {
	return len(words) > 0 && slices.Contains(list, words[len(words)-1])
}

// hasWord reports whether any of words is in a list.
func hasWord(words, list []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
}

func containsAny(text string, substrings []string) bool {
	return slices.ContainsFunc(substrings, func(s string) bool { return strings.Contains(text, s) })
}
