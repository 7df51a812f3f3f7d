package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

var (
	driveLetter = lazyregexp.New(`^[A-Za-z]:[/\\]`)
	// Servers differ on what a path means that starts as a home directory, a quoted text, a JSON list or a URL does.
	ambiguousStart = lazyregexp.New(`^(?:[~\s\pZ\pC"']|\[\s*"|(?i:[a-z][a-z\d+.-]*:))`)
	// They also differ on whether to expand a variable, or to decode an escaped dot, slash, percent sign or NUL.
	variableOrEscape = lazyregexp.New(`(?i)\$[{(a-z_]|%(?:2[ef5]|5c|00)`)
	// Trimming, unquoting or expanding such a part may leave "..".
	almostParent = lazyregexp.New(`(?:^|[^\pL\pN.])\.\.+(?:[^\pL\pN.]|$)`)
)

// plainPathCharacters is all that most paths hold, which spares them the patterns.
const plainPathCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

// isUnder reports whether a path lies in one of some directories. It goes by the text alone. The server's working
// directory is not known, so a relative path is compared only with relative directories, and an absolute one with
// absolute ones.
func isUnder(v *tree.Value, dirs []*tree.Value) (bool, error) {
	file, err := cleanPath(v)
	if err != nil {
		return false, err
	}
	compared := false
	for _, d := range dirs {
		dir, err := cleanPath(d)
		if err != nil {
			return false, err
		}
		if path.IsAbs(dir) != path.IsAbs(file) {
			continue
		}
		if dirContains(dir, file) {
			return true, nil
		}
		compared = true
	}
	if len(dirs) > 0 && !compared {
		return false, errors.New("a relative path is compared with an absolute one")
	}
	return false, nil
}

// dirContains reports whether file is dir or lies below it. Both are clean.
func dirContains(dir, file string) bool {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	if dir == "." {
		prefix = ""
	}
	rest, ok := strings.CutPrefix(file+"/", prefix)
	return ok && !strings.HasPrefix(rest, "../")
}

// cleanPath returns a path in its shortest form, with C:\x as /c:/x. It refuses one that servers read differently.
func cleanPath(v *tree.Value) (string, error) {
	if v.Kind() != tree.String {
		return "", errNotText
	}
	text := v.Text()
	if text != "" && strings.Trim(text, plainPathCharacters) == "" && !strings.Contains(text, "..") {
		return path.Clean(text), nil
	}
	drive := ""
	if hasDriveLetter(text) {
		text = normalizeDrivePath(text)
		drive = "/" + text[:2]
		text = text[2:]
	}
	if text == "" || ambiguousStart.MatchString(text) || slices.ContainsFunc(strings.Split(text, "/"), isAmbiguousPart) {
		return "", errors.New("a path is empty, or has a part that servers read in different ways")
	}
	return path.Clean(drive + path.Clean(text)), nil // the inner Clean keeps ".." from leaving the drive
}

// isAmbiguousPart reports whether a server might take one part of a path for something other than a plain name.
func isAmbiguousPart(part string) bool {
	normal := norm.NFKC.String(part)
	mayBecomeParent := part != ".." && strings.Contains(normal, "..") && almostParent.MatchString(normal)
	hasControlOrBackslash := strings.ContainsFunc(part, func(r rune) bool { return r < ' ' || r == '\\' })
	mayBeExpanded := strings.ContainsAny(part, "$%") && variableOrEscape.MatchString(part)
	return mayBecomeParent || hasControlOrBackslash || mayBeExpanded
}

func hasDriveLetter(text string) bool {
	return len(text) > 1 && text[1] == ':' && driveLetter.MatchString(text)
}

// normalizeDrivePath gives a Windows path one spelling: lower case, with forward slashes. Other paths stay as they are.
func normalizeDrivePath(text string) string {
	if hasDriveLetter(text) {
		return strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	}
	return text
}
