// Package redact recognises secrets and keeps them out of what Sentinel writes.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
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
	vendorToken = regexp.MustCompile(`\b(?:` +
		`(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|npm|hf|ntn|sbp|lin_api|figd|dop_v1|shpat|sntry[su]|glsa|whsec)_[A-Za-z0-9_]{12,}` +
		`|(?:sk|glpat|xox[a-z]|xapp|tvly|pplx|fc|pypi)-[A-Za-z0-9_-]{16,}` +
		`|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}` +
		`|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`)
	userinfo   = regexp.MustCompile(`://[^/\s:@"]*:([^/\s"]+)@`)
	// A password with a bare slash in a URL, and one in an address with no scheme.
	looseUserinfo = regexp.MustCompile(`://[^/\s:@"\[]*:([^\s"@]+)@` +
		`|(?:^|[\s"'=])[\w.-]+:(/?[^/\s"][^\s"]*)@(?:(?:tcp[46]?|unix)?\(|/|[\w.-]+:\d+(?:[/?\s"']|$))`)
	// host:80/@scope and host:80/?to=me@example.com hold no password.
	portAndPath = regexp.MustCompile(`^\d+/(?:$|.*[/=?])`)
	// In Server=h;Password=a b; only a semicolon ends a value.
	connection = regexp.MustCompile(`(?i)=[^;]*; ?(?:password|pwd) ?=|\b(?:password|pwd) ?=(?:\{[^}]*\}|[^;]*); ?\w[\w ]*=`)
	scheme     = regexp.MustCompile(`(?i)\b(?:bearer|basic)\s+([A-Za-z0-9_][\w.~+/=:-]{5,})`)
	plainWord  = regexp.MustCompile(`^[A-Za-z][a-z]*$`)
	portOrTag  = regexp.MustCompile(`^(?:v?\d[\d.]*|latest)(?:/|$)`)
	authScheme = regexp.MustCompile(`^(?i:bearer|basic|token|apikey|api-key|bot|key) +`)
	randomRun  = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9_+-]{19,}={0,2}`)
	base64Word = regexp.MustCompile(`(?:^|[\s"'=])([A-Za-z0-9+/]{22,}={0,2})(?:$|[\s"'&])`)
	base64Text = regexp.MustCompile(`^[\w+/-]{20,}={0,2}$`)
	tokenShape = regexp.MustCompile(`^[\w+][\w.~+-]*={0,2}$`)
	unbroken   = regexp.MustCompile(`[A-Za-z0-9]{12,}`)
	// Names of packages have no capitals, few digits and short words.
	generated = regexp.MustCompile(`[A-Z]|(?:\d\D*){4}|[a-z\d]{20}`)
	uuid      = regexp.MustCompile(`^(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	// What no name makes a secret: a switch, a flag, an evident path, a URL or a reference.
	notSecret = regexp.MustCompile(`^(?i:true|false|none|null|yes|no|on|off|[01]|(?:en|dis)abled?|oauth2?|basic|bearer|token)$` +
		`|^(?:(?:-[a-z]|--[a-z][a-z-]*)(?:=|$)|(?:~|\.\.?)[/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9+.-]*://)` +
		`|^/(?:app|dev|etc|home|mnt|opt|root|run|secrets|srv|tmp|usr|var|Users)(?:/|$)` +
		`|^(?:\.\.?|\$|\$\{[^}]*\}|\$[A-Z_][A-Z0-9_]*|\{env:\w+\})$` +
		`|\$\(.*\)|\x60.*\x60`) // a command that a shell would run
	modeOrFile = regexp.MustCompile(`^(?i:anonymous|auto|default|required|optional|strict|local|env|header|browser|interactive` +
		`|oidc|saml|sso|ldap|kerberos|ntlm|digest|jwt|m?tls|iam|password|api[_-]?key)$` +
		`|^/[a-z][a-z_.-]+(?:/|$)|\.(?:json|pem|key|[cm]?js|ts|py|sh|txt|ya?ml|env)$`)
)

// Find returns the secrets in text, in order and without overlap. name is the
// variable, header or flag that text is the value of, if any.
func Find(name, text string) []Secret {
	if SecretName(name) {
		if start := len(authScheme.FindString(text)); holdsSecret(name, text[start:]) {
			return []Secret{classify(text, start, len(text))}
		}
	}
	// Most text is prose, for which the patterns are far too slow.
	run := longestRun(text)
	if run < shortestToken && !strings.ContainsAny(text, "=:- \t\n\f\r") {
		return nil
	}
	within := func(possible bool) string {
		if possible {
			return text
		}
		return ""
	}
	lower := strings.ToLower(text)
	var found secrets
	for _, m := range privateKey.FindAllStringIndex(within(strings.Contains(text, "-----")), -1) {
		found.add(Secret{m[0], m[1], Password})
	}
	for _, m := range userinfo.FindAllStringSubmatchIndex(within(strings.Contains(text, "@")), -1) {
		found.add(classify(text, m[2], m[3]))
	}
	for _, m := range looseUserinfo.FindAllStringSubmatchIndex(within(strings.Contains(text, "@") && strings.Contains(text, ":")), -1) {
		if start, end := max(m[2], m[4]), max(m[3], m[5]); !portAndPath.MatchString(text[start:end]) {
			found.add(classify(text, start, end))
		}
	}
	for _, m := range scheme.FindAllStringSubmatchIndex(within(strings.Contains(lower, "bearer") || strings.Contains(lower, "basic")), -1) {
		if !plainWord.MatchString(text[m[2]:m[3]]) {
			found.add(classify(text, m[2], m[3]))
		}
	}
	identifiers := found.addAssigned(text)
	for _, m := range vendorToken.FindAllStringIndex(within(run >= shortestToken), -1) {
		if generated.MatchString(text[m[0]:m[1]]) && !inHost(text, m[0]) {
			found.add(Secret{m[0], m[1], Token})
		}
	}
	if run >= shortestToken && !identifierName(name) {
		found.addRandom(text, identifiers)
	}
	return found
}

const shortestToken = len("hf_") + 12

// longestRun returns the length of the longest stretch that could be a token.
func longestRun(text string) (longest int) {
	run := 0
	for _, c := range []byte(text) {
		if run++; c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '-' && c <= '9' || c == '_' || c == '+' {
			longest = max(longest, run)
		} else {
			run = 0
		}
	}
	return longest
}

type secrets []Secret

// add keeps s unless it overlaps a secret found by a surer sign.
func (found *secrets) add(s Secret) {
	i, _ := slices.BinarySearchFunc(*found, s, func(a, b Secret) int { return a.Start - b.Start })
	if (i == 0 || (*found)[i-1].End <= s.Start) && (i == len(*found) || s.End <= (*found)[i].Start) {
		*found = slices.Insert(*found, i, s)
	}
}

// addAssigned adds the values given to secret names, and returns the offsets
// of the values given to names of identifiers.
func (found *secrets) addAssigned(text string) (identifiers map[int]bool) {
	identifiers = map[int]bool{}
	isConnection := strings.Contains(text, ";") && connection.MatchString(text)
	for _, m := range assignments(text) {
		isFlag, name, operator := m[2] >= 0, text[m[4]:m[5]], text[m[6]:m[7]]
		if !isFlag && !strings.ContainsAny(operator, "=:") {
			continue
		}
		start, stops := m[1], " \t\r\n\"'`\\&;,|<>(){}"
		isPassword := isConnection && (strings.EqualFold(name, "password") || strings.EqualFold(name, "pwd"))
		switch rest := strings.TrimPrefix(text[start:], `\`); {
		case rest != "" && strings.ContainsRune(`"'`, rune(rest[0])):
			start, stops = len(text)-len(rest)+1, rest[:1]+"\\\n"
		case isPassword && strings.HasPrefix(text[start:], "{"):
			start, stops = start+1, "}\n"
		case isPassword:
			stops = ";\"\r\n"
		case operator[0] == ':' && strings.HasSuffix(strings.ToLower(name), "cookie"):
			stops = "\"'\r\n"
		case operator == ": " && m[0] == 0 && unicode.IsUpper(rune(name[0])): // the text is a header
			stops = "\r\n"
		}
		if identifiers[start] = identifierName(name); !SecretName(name) {
			continue
		}
		start += len(authScheme.FindString(text[start:]))
		end := len(text)
		if n := strings.IndexAny(text[start:], stops); n >= 0 {
			end = start + n
		}
		// "token: expired" in a log line is prose.
		prose := strings.HasSuffix(operator, ": ") && start == m[1] && !strings.Contains(name, "-") && plainWord.MatchString(text[start:end])
		// auth:8080 is a host, acme/auth:dev an image and org.acme.auth:server a package.
		address := operator == ":" && (strings.Contains(name, ".") || strings.HasSuffix(text[:m[0]], "/") || portOrTag.MatchString(text[start:end]))
		requirement := operator == "=" && strings.HasPrefix(text[start:], "=") // mcp-token-counter==1.2
		if !prose && !address && !requirement && holdsSecret(name, text[start:end]) {
			found.add(classify(text, start, end))
		}
	}
	return identifiers
}

// addRandom adds what nothing names as a secret but looks generated.
func (found *secrets) addRandom(text string, identifiers map[int]bool) {
	for _, m := range base64Word.FindAllStringSubmatchIndex(text, -1) {
		if !identifiers[m[2]] && randomBase64(text[m[2]:m[3]]) && text[m[2]] != '/' {
			found.add(Secret{m[2], m[3], Token})
		}
	}
	for _, m := range randomRun.FindAllStringIndex(text, -1) {
		run := text[m[0]:m[1]]
		isHex := hexadecimal(run)
		// A digest or commit after @ or # pins code, and must stay in sight.
		before := strings.TrimSuffix(text[:m[0]], "sha256:")
		if identifiers[m[0]] || isHex && (strings.HasSuffix(before, "@") || strings.HasSuffix(before, "#")) || inHost(text, m[0]) {
			continue
		}
		certain := isHex && len(run) >= 32 || looksRandom(run)
		switch {
		case uuid.MatchString(run), isHex && (len(run) == 40 || len(run) == 64), certain && inPath(text, m[0]):
			found.add(Secret{m[0], m[1], Opaque})
		case certain:
			found.add(Secret{m[0], m[1], Token})
		case len(run) >= 24 && !strings.ContainsAny(run, "_-") && switches(run)*8 >= len(run):
			found.add(Secret{m[0], m[1], Opaque})
		}
	}
}

// holdsSecret reports whether name is that of a secret, and value is more than
// a switch, a path, a flag or a reference to it.
func holdsSecret(name, value string) bool {
	level := secrecyOf(name)
	return level != plain && value != "" &&
		(randomBase64(value) || !notSecret.MatchString(value) && (level == sure || !modeOrFile.MatchString(value)))
}

func classify(text string, start, end int) Secret {
	secret := text[start:end]
	if tokenShape.MatchString(secret) && issued(secret) || tokenShape.MatchString(secret[:1]) && randomBase64(secret) {
		return Secret{start, end, Token}
	}
	return Secret{start, end, Password}
}

// issued tells a token from a word that a person chose, which may as well
// select a mode, a key file or a module.
func issued(secret string) bool {
	if vendorToken.FindString(secret) == secret && generated.MatchString(secret) || uuid.MatchString(secret) {
		return true
	}
	// What ends in .com or .js is a host or a file, however it begins.
	last := secret[strings.LastIndex(secret, ".")+1:]
	return slices.ContainsFunc(unbroken.FindAllString(last, -1), func(run string) bool {
		return switches(run) >= 3 || len(run) >= 16 && hexadecimal(run) || len(run) >= 32
	})
}

func hexadecimal(s string) bool { return strings.Trim(strings.ToLower(s), "0123456789abcdef") == "" }

// inPath reports whether offset lies in the path of a file, past its first part.
func inPath(text string, offset int) bool {
	const longestPath = 4096
	before := text[max(0, offset-longestPath):offset]
	word := before[strings.LastIndexAny(before, " \t\n\"'")+1:]
	return strings.ContainsAny(word, `/\`) && (!strings.Contains(word, "://") || strings.Contains(word, "file://"))
}

// inHost reports whether offset lies in the host name of a URL.
func inHost(text string, offset int) bool {
	const longestHost = 256
	before := text[max(0, offset-longestHost):offset]
	i := strings.LastIndex(before, "://")
	if i < 0 || strings.ContainsAny(before[i+3:], "/?# ") {
		return false
	}
	authority, _, _ := strings.Cut(text[offset:], "/")
	return !strings.Contains(authority, "@")
}

func mixedCase(s string) bool { return s != strings.ToLower(s) && s != strings.ToUpper(s) }

func randomBase64(s string) bool { return base64Text.MatchString(s) && mixedCase(s) && looksRandom(s) }

// looksRandom tells generated text from a long name, such as mcp-k8s-a2a-e2b-server.
func looksRandom(run string) bool {
	return switches(run)*4 >= len(run) && (mixedCase(run) || unbroken.MatchString(run))
}

// switches counts how often a run changes between digits, capitals and small
// letters. One without digits is taken for words, and counts nothing.
func switches(run string) (n int) {
	if !strings.ContainsAny(run, "0123456789") {
		return 0
	}
	for i := 1; i < len(run); i++ {
		a, b := rune(run[i-1]), rune(run[i])
		if unicode.IsDigit(a) && unicode.IsLetter(b) || unicode.IsLetter(a) && unicode.IsDigit(b) ||
			unicode.IsLower(a) && unicode.IsUpper(b) {
			n++
		}
	}
	return n
}
