package policy

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// sensitivePaths is the screen for the paths that leave the project, or name a file that controls an agent, git, CI
// or the build. A path counts by its text and, for a local server, by where its symbolic links lead.
func sensitivePaths(e env, name string, v *tree.Value) ([]Value, error) {
	if e.call.Root == "" { // a replay, whose record has no verdict
		return nil, errIncomplete
	}
	var values []Value
	for leaf := range v.All() {
		for _, file := range pathsIn(leaf.Text()) {
			value, isSensitive := e.call.judgePath(tree.NewString(file))
			if isSensitive {
				value.Argument = name
				values = append(values, value)
			}
		}
	}
	return values, nil
}

// patchHeader matches a line of a patch that names a file, or two of them.
var patchHeader = lazyregexp.New(`(?m)^[ \t]*(?:diff --git (\S+) |--- |\+\+\+ |Index: ` +
	`|(?:rename|copy) (?:from|to) |\*\*\* (?:(?:Add|Update|Delete) File: |Move to: )?)([^\t\r\n]+)`)

// pathsIn returns the path that a text is or, if it is a patch, the paths in its headers. A patch that deletes a file
// is returned whole, and so is never a plain path.
func pathsIn(text string) []string {
	if text == "" {
		return nil
	}
	deletes := strings.Contains(text, "+++ /dev/null") || strings.Contains(text, "*** Delete File") ||
		strings.Contains(text, "\ndeleted file mode")
	if !strings.Contains(text, "\n") || deletes {
		return []string{text}
	}
	var paths []string
	for _, header := range patchHeader.FindAllStringSubmatch(text, -1) {
		for _, file := range header[1:] {
			if file == "" || file == "/dev/null" {
				continue
			}
			paths = append(paths, file)
			if _, rest, _ := strings.Cut(file, "/"); rest != "" && !path.IsAbs(file) { // without git's a/ or b/
				paths = append(paths, rest)
			}
		}
	}
	if paths == nil {
		return []string{text}
	}
	return paths
}

// judgePath returns the value to object to if a path is sensitive. A person may allow a directory outside the project
// for good, but never a file that controls something, or a path whose meaning is uncertain.
func (c *Call) judgePath(v *tree.Value) (_ Value, isSensitive bool) {
	asWritten := Value{Text: v.Text()}
	root, files, err := c.readings(v)
	if err != nil {
		return asWritten, true
	}
	var outside []string
	for _, file := range files {
		isInside := dirContains(root, file)
		if isInside {
			file = file[len(root):]
		} else {
			outside = append(outside, path.Dir(file))
		}
		if slices.ContainsFunc(strings.Split(file, "/"), isControlName) {
			return asWritten, true
		}
	}
	outside = slices.Compact(outside)
	switch len(outside) {
	case 0:
		return Value{}, false
	case 1:
		return Value{Text: strings.TrimSuffix(outside[0], "/") + "/", Destination: true}, true
	default:
		return asWritten, true
	}
}

// readings returns the project's root, and each absolute path that a server may take a path for.
func (c *Call) readings(v *tree.Value) (root string, files []string, _ error) {
	file, err := cleanPath(v)
	if err != nil {
		return "", nil, err
	}
	root = asCleanPath(c.Root)
	spellings := []*tree.Value{v}
	if !path.IsAbs(file) && c.Base != "" {
		spellings = append(spellings, tree.NewString(c.Base+"/"+v.Text()))
	}
	if !path.IsAbs(file) {
		file = path.Join(root, file)
	}
	if c.Resolve == nil {
		return root, []string{file}, nil
	}
	realRoot, _, err := c.Resolve(c.Root)
	if err != nil {
		return "", nil, err
	}
	realRoot = asCleanPath(realRoot)
	resolved, _, err := resolvePaths(spellings, c.Resolve)
	if err != nil {
		return "", nil, err
	}
	for _, target := range resolved {
		files = append(files, asCleanPath(target))
	}
	if dirContains(root, file) { // a file that controls something may itself be a link, to a harmless name
		files = append(files, path.Join(realRoot, file[len(root):]))
	}
	return realRoot, files, nil
}

// asCleanPath spells an absolute path of this machine as cleanPath would.
func asCleanPath(native string) string { return path.Join("/", normalizeDrivePath(native)) }

// isControlName reports whether a file or a directory of this name controls an agent, git, CI or the build.
func isControlName(name string) bool {
	// These spell another name on some file system: in another case, with a dot added, shortened, or as a stream.
	name = strings.TrimRight(strings.ToLower(strings.ToUpper(name)), ". ")
	isAlias := strings.Contains(name, "~1") || strings.Contains(strings.TrimSuffix(name, ":"), ":")
	isHidden := strings.HasPrefix(name, ".") && name != ".gitkeep" && name != ".keep"
	if isAlias || isHidden || strings.ContainsFunc(name, isIgnorable) {
		return true
	}
	parts := strings.Split(name, ".")
	last := len(parts) - 1
	if last > 0 && words.Has("control suffix", parts[last], strings.Join(parts[last-1:], ".")) {
		return true
	}
	isProse := parts[last] == "md"
	return words.Has("control file", name) || !isProse && words.Has("control prefix", parts[0], beforeAny(name, "-_"))
}

// isIgnorable reports whether macOS leaves a character out when it compares names.
func isIgnorable(r rune) bool { return unicode.Is(unicode.Cf, r) }
