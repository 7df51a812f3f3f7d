package redact

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// In these patterns \x00 is a Gap.
var (
	punctuation = lazyregexp.New(`^[\s\x00]*(?:[[:punct:]]{1,3}[\s\x00]+)*[[:punct:]]{0,3}$`)
	schemeOnly  = lazyregexp.New(`^(?i:bearer|basic|token|apikey|api-key|bot|key) +\x00$`)
	commonWord  = lazyregexp.New(`^(?i:true|false|yes|no|on|off|[01]|none|null|all|auto|always|never|default` +
		`|(?:en|dis)abled?|required?|optional|strict|read-?only|read-?write|headless` +
		`|trace|debug|verbose|info|notice|warn|warning|error|fatal|critical|silent|quiet` +
		`|dev|development|test|staging|prod|production|local|sandbox|main` +
		`|stdio|https?|sse|streamable-?http|tcp|json|yaml|xml|csv|text|markdown|html|utf-?8|gzip|no-cache` +
		`|oauth2?|oidc|basic|bearer|utc)$`)

	// A path that starts at a root, a home, a variable or the working directory. A space in it comes before a
	// capital, as in "Program Files", and so does not start an argument.
	rootedPath = lazyregexp.New(
		`^(?:/(?:[a-z][a-z._-]+|Users|Library|Applications|Volumes|System)|~|\.\.?|[A-Za-z]:|\x00+)` +
			`(?:[/\\]+@?(?:[\pL\d_.*()\x00-]| [A-Z(])*)*$`)
	fileName = lazyregexp.New(
		`^[\w./\\\x00-]+\.(?:jsonl?|ya?ml|toml|ini|conf|txt|md|csv|log|db|sqlite3?|pem|crt|[cm]?js|ts|py|sh|so|jar)$`)

	// A URL with no query, and no user unless the password is a variable. Its path is lower-case words.
	plainURL = lazyregexp.New(`^(?:[a-z][a-z\d+.:-]*://(?:(?:[\w.-]*:|\x00:)?\x00@)?` +
		`(?:[\w.\x00-]*|\[[\da-f:]+\])|\x00)(?::(?:\d{1,5}|\x00))?` +
		`(/+(?:[a-z._\x00-]{0,24}\d{0,2}|v\d[a-z\d.]{0,7}))*$`)
	plainHost = lazyregexp.New(`^(?:localhost|(?:\d{1,3}\.){3}\d{1,3}(?:/\d\d?)?|\[?::1?\]?` +
		`|(?:\*?\.)?(?:[a-z\d\x00-]+\.)+(?:com|org|net|io|ai|dev|app|cloud|local|internal|test|example))` +
		`(?::(?:\d{1,5}|\x00))?$`)

	// A PIN has four digits or more.
	smallNumber = lazyregexp.New(`^-?\d{1,3}(?:\.\d{1,2})?$|^\d{1,5}(?:ms|[smhd]|(?i:[kmg]i?b?))$`)
	quantity    = lazyregexp.New(`^\d{1,10}$`)
	wellKnown   = lazyregexp.New(`^(?:v\d\d?` +
		`|v?\d{1,3}(?:\.\d{1,3}){1,2}(?:-(?:alpha|beta|rc)[.\d]{0,3})?` + // version
		`|(?:application|text|image|audio|multipart|\*)/[a-z.+*-]+|charset=(?i:utf-8)|q=[01]\.\d` + // media type
		`|[a-z]{2}[_-][A-Z]{2}(?:\.(?i:utf-?8))?|C\.UTF-8` + // locale
		`|(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_]+` + // time zone
		`|(?:[a-z]{2}|europe|asia)(?:-gov)?-(?:north|south|east|west|central){1,2}-?\d)$`) // region
	identifier = lazyregexp.New(`^[\w.*\x00-]{1,48}(?:[:/=][\w.*\x00-]{1,48}){0,5}/?$`)
	xDisplay   = lazyregexp.New(`^:\d\d?(?:\.\d)?$`)
	// A single dash takes a single letter, since -phunter2 gives a password.
	option = lazyregexp.New(`^(?:--[a-z][a-z\d-]*|-[A-Za-z]|-D[a-z][\w.]*\.\w+|-X(?:m[sx]|ss)\d+[kmgKMG])$`)
)

// What the words of a name say about its value.
var (
	privateWords = strings.Fields(`pin passcode otp totp cvv cvc card ssn salt seed mnemonic phrase webhook`)
	// Any word of the name may be one of these.
	quantityWords = strings.Fields(`port timeout limit max min size length count interval delay ttl retries
		ms millis seconds secs bytes width height dimensions workers threads uid gid pgport minimum maximum`)
	// The last word of the name must be one of these.
	choiceWords = strings.Fields(`level log debug mode env environment transport protocol format type encoding
		region zone location locale lang language tz timezone version branch provider model backend driver engine
		browser profile tools toolsets features scopes host hosts hostname pghost domain domains
		path dir directory folder file root home pythonpath require import loader
		user username db database schema project partition namespace commands filter display`)
)

// Harmless reports whether a value of an environment variable or a header is evidently no secret. It allows a short
// list of shapes, and some more under a name that explains them. A lone word under an unknown name may be a password.
//
// Locks depend on this list: a value that it gains no longer matches the hash that a lock holds for it.
func Harmless(name, value string) bool {
	if IsWebhook(value) || len(Credentials(name, value)) > 0 {
		return false
	}
	if strings.HasPrefix(value, "-") && harmlessOptions(value) {
		return true
	}
	meaning := meaningOf(name)
	for item := range strings.SplitSeq(strings.ReplaceAll(value, ";", ","), ",") {
		item = strings.TrimSpace(item)
		if !meaning.allows(item) && !isSearchPath(item) {
			return false
		}
	}
	// Under a private name, what looks like a list of harmless items may be one password.
	return !meaning.private || !strings.ContainsAny(value, ",;")
}

// IsWebhook reports whether a value is the URL of a webhook, whose path is its secret, however plain its words.
func IsWebhook(value string) bool {
	return strings.Contains(value, "://") && strings.Contains(value, "hook")
}

// Punctuation reports whether text only separates the variables around it.
func Punctuation(text string) bool { return punctuation.MatchString(text) }

// nameMeaning is what a name says about its value.
type nameMeaning struct {
	private  bool // the value may well be a secret
	quantity bool // it is a number
	choice   bool // it selects one of some options
}

func meaningOf(name string) nameMeaning {
	words := Words(name)
	return nameMeaning{
		private:  SecretName(name) || hasWord(words, privateWords),
		quantity: hasWord(words, quantityWords),
		choice:   endsInWord(words, choiceWords),
	}
}

// allows reports whether one element of a value is harmless under a name with this meaning.
func (m nameMeaning) allows(item string) bool {
	switch {
	case matchesAny(item, punctuation, schemeOnly, commonWord, rootedPath):
		return true
	case m.private:
		return fileName.MatchString(item)
	case m.quantity && quantity.MatchString(item), m.choice && matchesAny(item, identifier, xDisplay):
		return true
	default:
		return matchesAny(item, fileName, plainURL, plainHost, smallNumber, wellKnown)
	}
}

func matchesAny(text string, patterns ...*lazyregexp.Regexp) bool {
	return slices.ContainsFunc(patterns, func(pattern *lazyregexp.Regexp) bool { return pattern.MatchString(text) })
}

// isSearchPath reports whether text is paths with colons between them.
func isSearchPath(text string) bool {
	notPath := func(part string) bool { return !rootedPath.MatchString(part) }
	return !slices.ContainsFunc(strings.Split(text, ":"), notPath)
}

// harmlessOptions reports whether text is command-line options, each with a harmless value or none.
func harmlessOptions(text string) bool {
	flag := ""
	for word := range strings.FieldsSeq(text) {
		value := word
		before, after, _ := strings.Cut(word, "=")
		if option.MatchString(before) {
			flag = before
			value = after
		}
		if !meaningOf(flag).allows(value) {
			return false
		}
	}
	return true
}
