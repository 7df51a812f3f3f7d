// Package vars reads and writes the variables in a config.
//
// Each client has its own [Syntax] for variables. [Syntax.ToTemplate] turns a
// client's string into a template, which has one spelling for all clients, so
// that one server declared for two clients is one server:
//
//	${NAME}  ${NAME:-default}  ${optional:NAME}  ${input:id}  ${file:path}
//	${workspaceFolder}  ${workspaceFolderBasename}  ${userHome}
//	${pathSeparator}  ${pathDelimiter}
//
// Before a "{", each "$$" is a literal "$". [Split] and [Join] take a template
// apart and put it together. This package looks up no variable.
package vars

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// The pieces of a template that have a meaning.
const (
	WorkspaceFolder = "${workspaceFolder}"
	InputPrefix     = "input:"
	OptionalPrefix  = "optional:"
	FilePrefix      = "file:"
)

var (
	namePattern  = lazyregexp.New(`^[A-Za-z_]\w*$`)
	opening      = lazyregexp.New(`\$+\{`)
	finalDollars = lazyregexp.New(`\$+$`)
)

// IsName reports whether text can be the name of an environment variable.
func IsName(text string) bool { return namePattern.MatchString(text) }

// builtIns are the variables that editors supply themselves. "/" is short for pathSeparator.
const builtIns = `workspaceFolder|workspaceFolderBasename|userHome|pathSeparator|/`

// IsBuiltIn reports whether a variable is one of an editor's own, and not of the environment.
func IsBuiltIn(name string) bool {
	return name == "pathDelimiter" || slices.Contains(strings.Split(builtIns, "|"), name)
}

// Reference is one variable in a template.
type Reference struct {
	Name       string
	Default    string
	HasDefault bool
}

// parseReference reads what is between the braces of a variable.
func parseReference(inside string) Reference {
	var ref Reference
	ref.Name, ref.Default, ref.HasDefault = strings.Cut(inside, ":-")
	return ref
}

// String returns the reference as a template has it.
func (r Reference) String() string {
	if r.HasDefault {
		return "${" + r.Name + ":-" + r.Default + "}"
	}
	return "${" + r.Name + "}"
}

// Split returns the literal texts of a template and the references between
// them; there is always one more text than references.
func Split(template string) (texts []string, refs []Reference) {
	var text strings.Builder
	for {
		at := opening.FindStringIndex(template)
		if at == nil {
			return append(texts, text.String()+template), refs
		}
		dollars := at[1] - at[0] - 1
		text.WriteString(template[:at[0]+dollars/2])
		template = template[at[1]:]
		inside, rest, closed := strings.Cut(template, "}")
		if dollars%2 == 0 || !closed { // escaped or never closed, and so literal
			text.WriteString(strings.Repeat("$", dollars%2) + "{")
			continue
		}
		texts = append(texts, text.String())
		refs = append(refs, parseReference(inside))
		text.Reset()
		template = rest
	}
}

// Join is the inverse of [Split].
func Join(texts []string, refs []Reference) string {
	var b strings.Builder
	for i, ref := range refs {
		// Dollars at the end of a text come before the "{" of the reference, so they are doubled too.
		b.WriteString(Escape(texts[i]) + finalDollars.FindString(texts[i]) + ref.String())
	}
	return b.String() + Escape(texts[len(refs)])
}

// Escape returns the template of a literal text.
func Escape(text string) string {
	return opening.ReplaceAllStringFunc(text, func(s string) string { return s[:len(s)-1] + s })
}

// References returns the variables in a template.
func References(template string) []Reference {
	_, refs := Split(template)
	return refs
}

// SoleReference returns the variable of a template that is one variable and nothing else.
func SoleReference(template string) (Reference, bool) {
	refs := References(template)
	if len(refs) != 1 || refs[0].String() != template {
		return Reference{}, false
	}
	return refs[0], true
}

// Match reports whether some values of a template's variables give text, and returns such values by name.
func Match(template, text string) (map[string]string, bool) {
	texts, refs := Split(template)
	last := len(refs)
	rest, ok := strings.CutPrefix(text, texts[0])
	if !ok || last == 0 {
		return nil, ok && rest == ""
	}
	rest, ok = strings.CutSuffix(rest, texts[last])
	values := map[string]string{}
	for i := 0; ok && i < last-1; i++ {
		values[refs[i].Name], rest, ok = strings.Cut(rest, texts[i+1])
	}
	values[refs[last-1].Name] = rest
	return values, ok
}
