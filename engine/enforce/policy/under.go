package policy

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

var (
	drive = regexp.MustCompile(`^[A-Za-z]:[/\\]`)
	// Servers differ on what these mean: a home directory, a variable, a URL, an escape.
	oddPath = regexp.MustCompile(`^(?:[~\s\pZ\pC"']|\[\s*"|(?i:[a-z][a-z\d+.-]*:))`)
	oddPart = regexp.MustCompile(`(?i)\$[{(a-z_]|%(?:2[ef5]|5c|00)`)
	// Trimming, unquoting or expanding such a part may leave "..".
	nearParent = regexp.MustCompile(`(?:^|[^\pL\pN.])\.\.+(?:[^\pL\pN.]|$)`)
)

// plainInPath is all that most paths hold, which spares them the patterns.
const plainInPath = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

// under reports whether a path lies in one of some directories. It goes by the text alone.
func under(v *tree.Value, dirs []*tree.Value) (bool, error) {
	file, err := cleanPath(v)
	if err != nil {
		return false, err
	}
	comparable := len(dirs) == 0
	for _, d := range dirs {
		dir, err := cleanPath(d)
		switch {
		case err != nil:
			return false, err
		case path.IsAbs(dir) != path.IsAbs(file):
			continue
		case dir == "." && file != ".." && !strings.HasPrefix(file, "../"):
			return true, nil
		}
		if rest, ok := strings.CutPrefix(file+"/", strings.TrimSuffix(dir, "/")+"/"); ok && !strings.HasPrefix(rest, "../") {
			return true, nil
		}
		comparable = true
	}
	if !comparable {
		return false, errors.New("a relative path is compared with an absolute one")
	}
	return false, nil
}

func cleanPath(v *tree.Value) (string, error) {
	text, root := v.Text(), ""
	if v.Kind() != tree.String {
		return "", errNotText
	}
	if text != "" && strings.Trim(text, plainInPath) == "" && !strings.Contains(text, "..") {
		return path.Clean(text), nil
	}
	if drive.MatchString(text) {
		text = strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
		root, text = "/"+text[:2], text[2:]
	}
	disguised := func(part string) bool {
		plain := norm.NFKC.String(part)
		return part != ".." && strings.Contains(plain, "..") && nearParent.MatchString(plain) ||
			strings.ContainsFunc(part, func(r rune) bool { return r < ' ' || r == '\\' }) || strings.ContainsAny(part, "$%") && oddPart.MatchString(part)
	}
	if text == "" || oddPath.MatchString(text) || slices.ContainsFunc(strings.Split(text, "/"), disguised) {
		return "", errors.New("a path is empty, or has a part that servers read in different ways")
	}
	return path.Clean(root + path.Clean(text)), nil
}
