package redact

import (
	"net/url"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Gap stands, in a text given to Harmless or Credentials, for a variable or for a secret that is already masked.
const Gap = "\x00"

var (
	// The words of the English BIP 39 list have three to eight letters. A URL separates them by + or %20.
	phraseWords = lazyregexp.New(`\b([a-z]{3,8}(?:(?: +|\+|%20)[a-z]{3,8}){11,})\b`)
	// proseWord matches common English words that are not in that list.
	proseWord = lazyregexp.New(`(?:\b|%20)(?:the|and|for|with|from|are|your|not)\b`)
	// Under a name that announces a phrase, the words may be of any language and case.
	phraseName = lazyregexp.New(`(?i)mnemonic|seed|phrase|recovery`)
	anyPhrase  = lazyregexp.New(`^[\pL\pM]+(?:[\s\x{3000},-]+[\pL\pM]+){11,}$`)
	// databaseLogin matches user/password@database, as Oracle writes it. Its groups are the password and the database.
	databaseLogin = lazyregexp.New(
		`(?:^|[\s"'=,;]|:(?:thin|oci8?):|oracle://)[A-Za-z][\w$#]*/("[^"\x00]+"|[^\s/@"'\x00]+)@([^\s"']+)`)
	// revision matches what follows the @ in owner/repository@revision and owner/image@digest.
	revision = lazyregexp.New(`^(?:[v^~]?\d+(?:\.[\dx]+){0,2}(?:[-+][\w.-]+)?|sha\d+:.*|[0-9a-f]{7,40}` +
		`|main|master|HEAD|trunk|develop|latest|next|stable|alpha|beta|canary|nightly` +
		`|(?:feature|feat|fix|release|refs)[/-].*)$`)
	packageName = lazyregexp.New(`^[a-z][a-z._-]*$`)
)

// Credentials returns the recovery phrases in a part of a launch, and the password of each user/password@db, in
// order and without overlap. name is the variable, header or flag that text is the value of, if any.
//
// Find does not report these. Both shapes also occur in prose, and what Find reports of a launch is fixed by the
// locks that exist.
func Credentials(name, text string) []Secret {
	if phraseName.MatchString(name) && anyPhrase.MatchString(text) {
		return []Secret{{Start: 0, End: len(text), Class: Password}}
	}
	f := finder{text: text}
	for _, m := range phraseWords.FindAllStringSubmatchIndex(text, -1) {
		if !proseWord.MatchString(text[m[2]:m[3]]) {
			f.add(m[2], m[3], Password)
		}
	}
	if namesCode(name) {
		return f.secrets
	}
	for _, m := range databaseLogin.FindAllStringSubmatchIndex(text, -1) {
		password, database := text[m[2]:m[3]], text[m[4]:m[5]]
		isCode := revision.MatchString(database) || (database == Gap && packageName.MatchString(password))
		if !isCode {
			f.add(m[2], m[3], Password)
		}
	}
	return f.secrets
}

// namesCode reports whether a value of this name is likely to be owner/repository@branch.
func namesCode(name string) bool {
	return hasWord(Words(name), []string{"repo", "repos", "repository", "image", "package", "model"})
}

// AddCredentials records what Credentials finds in text, in the forms in which a server may repeat it.
func (k Known) AddCredentials(name, text string) {
	for _, found := range Credentials(name, text) {
		secret := text[found.Start:found.End]
		// Even a password as plain as "tiger" can be told from honest words while it is in its place.
		if strings.HasPrefix(text[found.End:], "@") {
			k["/"+secret+"@"] = "/" + SecretStandIn + "@"
		}
		decoded, _ := url.QueryUnescape(secret) // empty if it is not encoded
		for _, form := range []string{secret, decoded, strings.Trim(secret, `"`)} {
			if Distinctive(form) {
				k.Add(form, SecretStandIn)
			}
		}
	}
}
