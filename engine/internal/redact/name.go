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
		separator := i == len(runes) || !unicode.IsLetter(runes[i]) && !unicode.IsDigit(runes[i])
		hump := !separator && i > 0 && unicode.IsUpper(runes[i]) &&
			(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1]) && runes[i+1] != 's')
		if !separator && !hump {
			continue
		}
		if start < i {
			words = append(words, strings.ToLower(string(runes[start:i])))
		}
		if start = i; separator {
			start++
		}
	}
	return words
}

var (
	secretEndings = []string{"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey"}
	shortWords    = []string{"pat", "pass", "pwd", "pw"}
	secretWords   = []string{"key", "keys", "auth", "authorization", "bearer", "jwt", "cookie", "credential", "credentials", "sig", "signature"}
	// Each of those holds one of these, and few other names do.
	secretRoots = []string{"tok", "sec", "pa", "pw", "key", "auth", "bearer", "jwt", "cookie", "cred", "sig"}
	// A key of one of these kinds names something; it does not unlock it.
	plainKeys = []string{"project", "public", "sort", "partition", "primary", "cache", "space", "issue", "object"}
	// --no-auth is a switch, and what follows it may be the package to run.
	switchWords = []string{"no", "skip", "disable", "enable", "use", "require", "with", "without"}
	// TOKEN_URL and API_KEY_FILE say something about a secret, and do not hold it.
	aboutWords = strings.Fields(`url uri endpoint host port server service manager store provider issuer audience region
		file filename path dir directory location command cmd helper stdin env var source
		id ids name arn type kind mode method format algorithm header prefix field param scope scopes version
		length size count limit budget max min usage ttl timeout expiry expires expiration lifetime interval
		cache policy enabled disabled required`)
	// After one of these, what looks random is an identifier.
	identifierWords = []string{"id", "ids", "sha", "hash", "digest", "commit", "rev", "revision", "ref", "checksum", "version", "integrity"}
)

// SecretName reports whether a variable, header, flag or key of this name
// holds a secret. GITHUB_TOKEN_RO does; TOKEN_URL and KEY_FILE do not.
func SecretName(name string) bool { return secrecyOf(name) != plain }

// secrecy is how much a name says about its value.
type secrecy uint8

const (
	plain  secrecy = iota
	likely         // --auth and SSH_KEY may also be given a mode or a file
	sure           // DB_PASSWORD and API_KEY are not
)

func secrecyOf(name string) secrecy {
	if lower := strings.ToLower(name); !slices.ContainsFunc(secretRoots, func(root string) bool { return strings.Contains(lower, root) }) {
		return plain
	}
	words := Words(name)
	for len(words) > 1 && slices.Contains([]string{"prod", "dev", "test", "staging", "value", ""}, strings.Trim(words[len(words)-1], "0123456789")) {
		words = words[:len(words)-1]
	}
	found := plain
	for i, word := range words {
		before := ""
		if i > 0 {
			before = words[i-1]
		}
		switch word = strings.TrimRight(word, "0123456789"); {
		case slices.Contains(aboutWords, word):
			found = plain
		case i == 1 && slices.Contains(switchWords, before), word == "key" && slices.Contains(plainKeys, before):
		case name == "PWD": // also the working directory
			found = likely
		case slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) || before+word == ending }),
			slices.Contains(shortWords, word) && (i > 0 || len(words) == 1):
			found = sure
		case slices.Contains(secretWords, word) && i == len(words)-1, word == "key" && i > 0:
			found = max(found, likely)
		}
	}
	return found
}

func identifierName(name string) bool {
	words := Words(name)
	return len(words) > 0 && slices.Contains(identifierWords, words[len(words)-1])
}
