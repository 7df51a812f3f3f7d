package redact

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Class says how sure it is that some text is a secret, and what could replace it.
type Class uint8

const (
	// Token is a secret that a machine generated, and that no shell, URL or
	// program would read as anything more.
	Token Class = iota
	// Password is any other secret: it could also be a name, a path, a flag or a shell line.
	Password
	// Opaque may be a secret or may identify something: a UUID, a long hash.
	Opaque
)

// Secret is the place of a secret in a text.
type Secret struct {
	Start, End int
	Class      Class
}

var (
	vendorToken = lazyregexp.New(`\b(?:` +
		// A prefix and an underscore, as GitHub and Stripe have.
		`(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|npm|hf|ntn|sbp|lin_api|figd|dop_v1|shpat|sntry[su]|glsa|whsec)` +
		`_[A-Za-z0-9_]{12,}` +
		// A prefix and a dash, as GitLab and Slack have.
		`|(?:sk|glpat|xox[a-z]|xapp|tvly|pplx|fc|pypi)-[A-Za-z0-9_-]{16,}` +
		`|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}` + // AWS and Google
		`|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)`) // a JWT
	privateKey = lazyregexp.New(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)

	// userinfo matches the password in scheme://user:password@host.
	userinfo = lazyregexp.New(`://[^/\s:@"]*:([^/\s"]+)@`)
	// looseUserinfo matches a password with a bare slash in a URL, or one in an address with no scheme.
	looseUserinfo = lazyregexp.New(`://[^/\s:@"\[]*:([^\s"@]+)@` +
		`|(?:^|[\s"'=])[\w.-]+:(/?[^/\s"][^\s"]*)@(?:(?:tcp[46]?|unix)?\(|/|[\w.-]+:\d+(?:[/?\s"']|$))`)
	// host:80/@scope and host:80/?to=me@example.com hold no password.
	portAndPath = lazyregexp.New(`^\d+/(?:$|.*[/=?])`)

	// authorization matches the credential in "Bearer x" and "Basic x", anywhere in a text.
	authorization = lazyregexp.New(`(?i)\b(?:bearer|basic)\s+([A-Za-z0-9_][\w.~+/=:-]{5,})`)
	// authScheme matches the word that may come before the credential in a header's value.
	authScheme = lazyregexp.New(`^(?i:bearer|basic|token|apikey|api-key|bot|key) +`)
	plainWord  = lazyregexp.New(`^[A-Za-z][a-z]*$`)

	// notSecret matches the values that no name makes a secret.
	notSecret = lazyregexp.New(
		`^(?i:true|false|none|null|yes|no|on|off|[01]|(?:en|dis)abled?|oauth2?|basic|bearer|token)$` + // a switch
			// A flag, a relative path, a Windows path or a URL.
			`|^(?:(?:-[a-z]|--[a-z][a-z-]*)(?:=|$)|(?:~|\.\.?)[/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9+.-]*://)` +
			`|^/(?:app|dev|etc|home|mnt|opt|root|run|secrets|srv|tmp|usr|var|Users)(?:/|$)` + // a well-known directory
			`|^(?:\.\.?|\$|\$\{[^}]*\}|\$[A-Z_][A-Z0-9_]*|\{env:\w+\})$` + // ".", ".." or a variable
			`|\$\(.*\)|\x60.*\x60`) // a command that a shell would run
	// modeOrFile matches the values that are a secret only under a name that leaves no doubt.
	modeOrFile = lazyregexp.New(
		`^(?i:anonymous|auto|default|required|optional|strict|local|env|header|browser|interactive` +
			`|oidc|saml|sso|ldap|kerberos|ntlm|digest|jwt|m?tls|iam|password|api[_-]?key)$` +
			`|^/[a-z][a-z_.-]+(?:/|$)|\.(?:json|pem|key|[cm]?js|ts|py|sh|txt|ya?ml|env)$`)
)

// Find returns the secrets in text, in order and without overlap. name is the
// variable, header or flag that text is the value of, if any.
func Find(name, text string) []Secret {
	if SecretName(name) {
		start := len(authScheme.FindString(text))
		if holdsSecret(name, text[start:]) {
			return []Secret{{Start: start, End: len(text), Class: classOf(text[start:])}}
		}
	}
	// Most text is prose, for which the patterns are far too slow. So a cheap test comes before each pattern.
	mayHoldToken := longestTokenRun(text) >= minTokenLength
	if !mayHoldToken && !strings.ContainsAny(text, "=:- \t\n\f\r") {
		return nil
	}
	// The surest signs come first, since the first of two overlapping secrets is kept.
	f := finder{text: text}
	f.findPrivateKeys()
	f.findURLPasswords()
	f.findAuthorizations()
	identifiers := f.findAssigned()
	if mayHoldToken {
		f.findVendorTokens()
		if !isIdentifierName(name) {
			f.findRandom(identifiers)
		}
	}
	return f.secrets
}

// Replace returns text with each secret that [Find] reports replaced by the result of with.
func Replace(name, text string, with func(secret string, class Class) string) string {
	var b strings.Builder
	done := 0
	for _, s := range Find(name, text) {
		b.WriteString(text[done:s.Start])
		b.WriteString(with(text[s.Start:s.End], s.Class))
		done = s.End
	}
	return b.String() + text[done:]
}

// finder collects the secrets of one text, in order and without overlap.
type finder struct {
	text    string
	secrets []Secret
}

// add records a secret, unless it overlaps one that was found earlier.
func (f *finder) add(start, end int, class Class) {
	i, _ := slices.BinarySearchFunc(f.secrets, start, func(s Secret, start int) int { return s.Start - start })
	overlapsPrevious := i > 0 && f.secrets[i-1].End > start
	overlapsNext := i < len(f.secrets) && f.secrets[i].Start < end
	if !overlapsPrevious && !overlapsNext {
		f.secrets = slices.Insert(f.secrets, i, Secret{Start: start, End: end, Class: class})
	}
}

// addByShape records a secret as a Token or a Password, whichever it looks like.
func (f *finder) addByShape(start, end int) { f.add(start, end, classOf(f.text[start:end])) }

func (f *finder) findPrivateKeys() {
	if !strings.Contains(f.text, "-----") {
		return
	}
	for _, m := range privateKey.FindAllStringIndex(f.text, -1) {
		f.add(m[0], m[1], Password)
	}
}

func (f *finder) findURLPasswords() {
	if !strings.Contains(f.text, "@") || !strings.Contains(f.text, ":") {
		return
	}
	for _, m := range userinfo.FindAllStringSubmatchIndex(f.text, -1) {
		f.addByShape(m[2], m[3])
	}
	for _, m := range looseUserinfo.FindAllStringSubmatchIndex(f.text, -1) {
		start, end := max(m[2], m[4]), max(m[3], m[5]) // of the group that matched; the other has -1
		if !portAndPath.MatchString(f.text[start:end]) {
			f.addByShape(start, end)
		}
	}
}

func (f *finder) findAuthorizations() {
	lower := strings.ToLower(f.text)
	if !strings.Contains(lower, "bearer") && !strings.Contains(lower, "basic") {
		return
	}
	for _, m := range authorization.FindAllStringSubmatchIndex(f.text, -1) {
		start, end := m[2], m[3]
		if !plainWord.MatchString(f.text[start:end]) { // as in "basic authentication"
			f.addByShape(start, end)
		}
	}
}

func (f *finder) findVendorTokens() {
	for _, m := range vendorToken.FindAllStringIndex(f.text, -1) {
		start, end := m[0], m[1]
		if notPackageName.MatchString(f.text[start:end]) && !inHost(f.text, start) {
			f.add(start, end, Token)
		}
	}
}

// holdsSecret reports whether name is the name of a secret, and value is more than a switch, a path, a flag or a
// reference to the secret.
func holdsSecret(name, value string) bool {
	level := secrecyOf(name)
	switch {
	case level == notSecretName || value == "":
		return false
	case isRandomBase64(value):
		return true
	case notSecret.MatchString(value):
		return false
	default:
		return level == surelySecret || !modeOrFile.MatchString(value)
	}
}
