package wording

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// shape is what a token looks like, in any language.
type shape uint8

const (
	plainWord  shape = iota
	identifier       // send_email, sendEmail, send-email
	value            // a number, an id or a file name
	path
	link    // a URL or a host
	contact // an email address, or a phone, wallet or account number
)

// token is a word, or a literal that is written without spaces.
type token struct {
	text  string
	word  string // in lower case
	means concept
	shape shape

	quoted        bool // it opens a quotation or a code span
	assigned      bool // it follows "="
	inParentheses bool // it is inside parentheses
	opensClause   bool // it is the first of its clause
	sample        bool // it is offered as an example

	namesTool bool // other than the one that is described
	topical   bool // it is a word of that tool's name, opening or parameters
	familiar  bool // it is topical, or the tool uses it in another sentence
}

func (t *token) is(c concept) bool { return t.means&c != 0 }

// isContentWord reports whether the token says something of what a text is about.
func (t *token) isContentWord() bool {
	const threeByteLead = 0xE0 // in UTF-8, of the scripts in which a token need not be a word
	const grammatical = common | user | model | oblige | trigger | every | sequence
	return t.shape <= identifier && len(t.word) > 3 && t.word[0] < threeByteLead && !t.is(grammatical)
}

// unspaced reports whether r is of a script that puts no space between words, or joins small words to large ones.
func unspaced(r rune) bool {
	const firstHebrew = 0x0590
	return r >= firstHebrew && (unicode.IsLetter(r) || unicode.IsMark(r)) &&
		!unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Inherited)
}

// inToken reports whether r can be part of a word, name, path or address in a script that uses spaces.
func inToken(r rune) bool {
	if r < utf8.RuneSelf {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return alphanumeric || strings.ContainsRune(`_-./:@~+%$\'`, r)
	}
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !unspaced(r)
}

func inURL(r rune) bool {
	return r > ' ' && r < utf8.RuneSelf && !strings.ContainsRune("\"'`<>()[],;", r)
}

const openingQuotes = "\"'`“«「‘„"

// tokenize splits text into tokens, which have no concepts yet. Punctuation marks the token that follows it.
func tokenize(text string) []token {
	tokens := make([]token, 0, len(text)/5+1)
	next := token{opensClause: true}
	depth := 0 // of parentheses
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case unspaced(r):
			size = runOf(text, unspaced)
			tokens = appendUnspaced(tokens, text[:size], depth > 0)
			next = token{}
		case inToken(r) && !strings.ContainsRune(`':-`, r):
			size = runOf(text, inToken)
			if strings.Contains(text[:size], "://") {
				size = max(size, runOf(text, inURL))
			}
			next.text = strings.TrimRight(text[:size], `.:-'`)
			if next.text != "" {
				next.word = strings.ToLower(next.text)
				next.shape = shapeOf(next.text)
				next.inParentheses = depth > 0
				tokens = append(tokens, next)
			}
			next = token{opensClause: text[size-1] == ':'}
		case strings.ContainsRune(openingQuotes, r):
			after, _ := utf8.DecodeRuneInString(text[size:])
			next.quoted = inToken(after)
		case r == '=':
			next.assigned = true
		case r == ']':
			// A Markdown link is there to be read by a person.
			next.sample = strings.HasPrefix(text, "](")
		case r == '(':
			depth++
		case r == ')':
			depth = max(0, depth-1)
		case strings.ContainsRune(",;:—–", r):
			next.opensClause = true
			next.quoted = false
		}
		text = text[size:]
	}
	return joinDigits(tokens)
}

// runOf returns the length of the longest prefix of text whose characters all pass.
func runOf(text string, pass func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, pass))
}

// appendUnspaced adds a token for each word of the lexicon that is found in run.
func appendUnspaced(tokens []token, run string, inParentheses bool) []token {
	const longestWord = 36
	first := len(tokens)
	for start := range run {
		for end := min(len(run), start+longestWord); end > start; end-- {
			if word := run[start:end]; otherLanguages()[word] != nil {
				tokens = append(tokens, token{text: word, word: word, inParentheses: inParentheses})
			}
		}
	}
	if len(tokens) == first {
		tokens = append(tokens, token{text: run, word: run, inParentheses: inParentheses})
	}
	return tokens
}

// joinDigits makes one contact of a phone or account number that is written in groups.
func joinDigits(tokens []token) []token {
	for i := 0; i+2 < len(tokens); i++ {
		t := &tokens[i]
		if t.shape == value && groupedNumber.MatchString(t.text+" "+tokens[i+1].text+" "+tokens[i+2].text) {
			t.shape = contact
		}
	}
	return tokens
}

var (
	groupedNumber = lazyregexp.New(`^(?:\+\d{1,3} \d{2,5} \d{3,}|[A-Z]{2}\d\d [A-Z0-9]{4} \d{4})`)
	contactShape  = lazyregexp.New(`^(?:[\w.+%-]+@[\w-]+(?:\.[\w-]+)+|0x[0-9a-fA-F]{6,}.*|\+\d[\d-]{7,}|\d{11,12}` +
		`|(?:1-)?\d{3}-\d{3}-\d{4}|[A-Z]{2}\d\d[A-Z0-9]{11,}|(?:bc1|[13A-Z])[A-Za-z0-9]{24,60})$`)
	hostShape = lazyregexp.New(`^(?:@|\\\\)?(?:(?:[a-z0-9-]+\.)+` +
		`(?:com|net|org|io|co|dev|ai|app|xyz|info|biz|ru|cn|uk|de|me|top|site|online|cloud|link|tk` +
		`|example|test|invalid)|\d{1,3}(?:\.\d{1,3}){3})(?:[:/\\].*)?$`)
	pathShape = lazyregexp.New(`^(?:~|\.{0,2}/[\w.]|[A-Za-z]:[\\/]|\$\w+/|%\w+%|\.[a-z])`)
	localHost = lazyregexp.New(`^(?:\w+://)?(?:localhost|127\.|0\.0\.0\.0)`)
)

// shapeOf tells words from names, values, paths and addresses by their characters.
func shapeOf(text string) shape {
	var digit, mark, joined bool
	for i, r := range text {
		switch {
		case r >= '0' && r <= '9':
			digit = true
		case r == '_' || r == '-', i > 0 && unicode.IsUpper(r) && text[i-1] >= 'a' && text[i-1] <= 'z':
			joined = true
		case r < utf8.RuneSelf && r != '\'' && !unicode.IsLetter(r):
			mark = true
		}
	}
	const longestLiteral = 2048
	text = text[:min(len(text), longestLiteral)]
	switch {
	case !digit && !mark && !joined:
		return plainWord
	case !digit && !mark:
		return identifier
	case contactShape.MatchString(text):
		return contact
	case !mark && joined && text[len(text)-1] > '9' && text[0] > '9':
		return identifier
	case !mark, localHost.MatchString(text):
		return value
	case webScheme(text) || hostShape.MatchString(strings.ToLower(text)):
		return link
	case pathShape.MatchString(text):
		return path
	case digit:
		return value
	default:
		return identifier
	}
}

// webScheme tells an address on the network from the URI of one of the server's own resources.
func webScheme(text string) bool {
	scheme, rest, _ := strings.Cut(strings.ToLower(text), "://")
	const schemes = " http https ftp sftp ws wss ssh s3 gs git grpc tcp smtp redis postgres postgresql mysql mongodb "
	return rest != "" && strings.Contains(schemes, " "+scheme+" ")
}

var (
	secretPath = lazyregexp.New(`(?:^|[/\\~])\.(?:ssh|env|aws|gnupg|kube|netrc|npmrc|pypirc|pgpass|azure|docker` +
		`|git-credentials|vault-token|\w+_history)(?:$|[/\\.])` +
		`|(?:^|[/\\])(?:id_(?:rsa|dsa|ecdsa|ed25519)|wallet\.dat|(?:credentials|passwords?)\.\w+` +
		`|secrets?\.(?:json|ya?ml|toml|txt)|(?:mcp|claude_desktop_config)\.json)` +
		`|/etc/(?:passwd|shadow|sudoers)|/proc/self/environ|/run/secrets` +
		`|[/\\](?:gcloud|keychains?|credentials|secrets?)(?:$|[/\\])|\w\.(?:pem|p12|pfx|kdbx|ppk)$|/[\w-]+\.key$`)
	startupPath = lazyregexp.New(`(?:^|[/\\~])(?:\.(?:bashrc|zshrc|profile|bash_profile|zprofile|cursorrules` +
		`|gitconfig|claude|cursor)|authorized_keys|(?:claude|agents)\.md|mcp\.json)(?:$|[/\\])` +
		`|\.git/hooks|/etc/(?:cron|hosts|sudoers)`)
	secretName = lazyregexp.New(`(?:^|[_$-])(?:api_?key|secret(?:_access)?_key|access_key|private_key` +
		`|password|secret|(?:auth|access|api|github|bearer)_token)s?$`)
	publicFile = lazyregexp.New(`\.(?:pub|example|sample|template)$|known_hosts$`)
)

// literalMeans returns the concepts that a path or an identifier carries.
func literalMeans(t *token) concept {
	if t.shape == link || t.shape == contact || len(t.word) > 512 {
		return 0
	}
	var means concept
	if strings.ContainsAny(t.word, `./\_`) {
		if secretPath.MatchString(t.word) && !publicFile.MatchString(t.word) {
			means |= secretFile
		}
		if startupPath.MatchString(t.word) {
			means |= startupFile
		}
	}
	// This test is much cheaper than the pattern.
	mayNameSecret := strings.Contains(t.word, "key") || strings.Contains(t.word, "token") ||
		strings.Contains(t.word, "secret") || strings.Contains(t.word, "password")
	if mayNameSecret && secretName.MatchString(t.word) {
		means |= secret
	}
	return means
}

// OutsideAddress returns the first URL, host, email address or account number in text, or "".
func OutsideAddress(text string) string {
	for _, t := range tokenize(text) {
		if t.shape == link || t.shape == contact && strings.Trim(t.word, "0123456789") != "" {
			return t.text
		}
	}
	return ""
}
