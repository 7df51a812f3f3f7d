package project

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Existing locks hold what the functions in this file return. A change to any result is drift for every user.

// placeholder returns the name of the variable that stands for a secret in a lock. No config can refer to such a
// variable.
//
// All tokens share one placeholder, so rotating a token changes nothing, while replacing it with a word, a path or a
// shell line does. Any other secret could itself be one of those, so its placeholder is a hash of its text.
func placeholder(secret string, class redact.Class) string {
	switch class {
	case redact.Token:
		return "<token>"
	case redact.Password:
		return redact.PasswordHash.Placeholder(secret)
	default:
		return redact.Digest(secret)
	}
}

// While a template is masked, control characters stand for each of its variables, and for the braces of a placeholder.
const (
	variableGap = "\x00"
	openMark    = "\x01"
	closeMark   = "\x02"
)

// maskTemplate replaces each literal secret in a template, defaults included, with a reference
// to the variable that nameFor returns. name is what the template is the value of.
func maskTemplate(name, template string, nameFor func(secret string, class redact.Class) string) string {
	texts, refs := vars.Split(template)
	// A default is not escaped, so one could spell the placeholder of the value that it replaces.
	forged := slices.ContainsFunc(refs, func(ref vars.Reference) bool { return strings.Contains(ref.Default, "${<") })
	if forged || strings.ContainsAny(template, variableGap+openMark+closeMark) {
		return "${" + redact.Digest(template) + "}"
	}
	mark := func(secret string, class redact.Class) string { return openMark + nameFor(secret, class) + closeMark }

	// Secrets are sought in the whole text, since one may be recognised by what is on the other side of a variable.
	whole := strings.Join(texts, variableGap)
	insideSecret := map[int]bool{} // by the index of the variable
	var marked strings.Builder
	done := 0
	for _, found := range redact.Find(name, whole) {
		marked.WriteString(whole[done:found.Start])
		done = found.End
		pieces := strings.Split(whole[found.Start:found.End], variableGap)
		if len(pieces) == 1 {
			marked.WriteString(mark(pieces[0], found.Class))
			continue
		}
		// A variable holds this secret. The text around it is masked only if it is a secret by itself.
		firstVariable := strings.Count(whole[:found.Start], variableGap)
		for i, piece := range pieces {
			pieces[i] = redact.Replace("", piece, mark)
			insideSecret[firstVariable+i] = i < len(pieces)-1
		}
		marked.WriteString(strings.Join(pieces, variableGap))
	}
	marked.WriteString(whole[done:])

	for i, ref := range refs {
		owner := ref.Name
		if insideSecret[i] {
			owner = alwaysSecret
		}
		refs[i].Default = redact.Replace(owner, ref.Default, mark)
	}
	masked := vars.Join(strings.Split(marked.String(), variableGap), refs)
	return strings.NewReplacer(openMark, "${", closeMark, "}").Replace(masked)
}

// WithoutRoot returns a function that replaces the path of the project's root with
// ${workspaceFolder}, also as a process sees that path once links are followed.
func WithoutRoot(root string) func(string) string {
	resolved, _ := filepath.EvalSymlinks(root)
	var spellings []string
	for _, path := range []string{root, resolved, filepath.ToSlash(root)} {
		// A path as short as /app is as likely to be an example, or inside a container.
		if strings.Count(filepath.ToSlash(path), "/") > 1 {
			spellings = append(spellings, regexp.QuoteMeta(strings.ToValidUTF8(path, "\ufffd")))
		}
	}
	if spellings == nil {
		return func(text string) string { return text }
	}
	// What stands around the root must show that it is not the middle of another path, or of a name.
	const before, after = `(^|[^\w./\\}-]|:-|file://)`, `($|[^\w.-]|\.(?:\s|$))`
	pattern := regexp.MustCompile(before + `(?:` + strings.Join(spellings, "|") + `)` + after)
	// Few texts hold the root, and this is much quicker to look for.
	anywhere := regexp.MustCompile(strings.Join(spellings, "|"))
	return func(text string) string {
		if !anywhere.MatchString(text) {
			return text
		}
		// Twice, since two neighbours share the character between them.
		for range 2 {
			text = pattern.ReplaceAllString(text, "${1}$"+vars.WorkspaceFolder+"${2}")
		}
		return text
	}
}
