// Package vars reads and writes the variables in a config.
//
// A template is a config string in Sentinel's own spelling, whichever client
// it came from, so that one server declared for two clients is one server:
//
//	${NAME}  ${NAME:-default}  ${optional:NAME}  ${input:id}  ${file:path}
//	${workspaceFolder}  ${workspaceFolderBasename}  ${userHome}
//	${pathSeparator}  ${pathDelimiter}
//
// Before a "{", each "$$" is a literal "$".
package vars

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The pieces of a template that have a meaning.
const (
	WorkspaceFolder = "${workspaceFolder}"
	InputPrefix     = "input:"
	OptionalPrefix  = "optional:"
	FilePrefix      = "file:"
)

var (
	// Name matches that of an environment variable.
	Name         = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	opening      = regexp.MustCompile(`\$+\{`)
	finalDollars = regexp.MustCompile(`\$+$`)
)

// Reference is one variable in a template.
type Reference struct {
	Name       string
	Preset     string
	HasDefault bool
}

func (r Reference) String() string {
	if r.HasDefault {
		return "${" + r.Name + ":-" + r.Preset + "}"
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
		if dollars%2 == 0 || !closed {
			text.WriteString(strings.Repeat("$", dollars%2) + "{")
			continue
		}
		var ref Reference
		ref.Name, ref.Preset, ref.HasDefault = strings.Cut(inside, ":-")
		texts, refs, template = append(texts, text.String()), append(refs, ref), rest
		text.Reset()
	}
}

// Join is the inverse of split.
func Join(texts []string, refs []Reference) string {
	var b strings.Builder
	for i, ref := range refs {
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

// Syntax is how one family of clients writes variables.
type Syntax uint8

// The families.
const (
	Plain    Syntax = iota // none
	Claude                 // ${NAME}, ${NAME:-default}
	Gemini                 // those and $NAME
	Editor                 // ${env:NAME} and the editor's own variables
	VSCode                 // those and ${input:id}
	Opencode               // {env:NAME}, {file:path}
	Own                    // a template already, or an editor's
)

const editorVariables = `workspaceFolder|workspaceFolderBasename|userHome|pathSeparator|/`

var variablePatterns = map[Syntax]*regexp.Regexp{
	Claude:   regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`),
	Gemini:   regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}|\$[A-Za-z_]\w*`),
	Editor:   regexp.MustCompile(`\$\{(?:env:[A-Za-z_]\w*|` + editorVariables + `)\}`),
	VSCode:   regexp.MustCompile(`\$\{(?:(?:env|input|config|command|localEnv|containerEnv|workspaceFolder):[^}]+|workspaceRoot|cwd|(?:local|container)WorkspaceFolder|` + editorVariables + `)\}`),
	Opencode: regexp.MustCompile(`\{(?:env:[A-Za-z_]\w*|file:[^}]+)\}`),
}

// Translate rewrites a client's string as a template. What the client would
// not expand stays literal.
func (s Syntax) Translate(text string) (string, error) {
	texts, refs := []string{text}, []Reference(nil)
	if s == Own {
		texts, refs = Split(text)
	} else if pattern := variablePatterns[s]; pattern != nil {
		texts = nil
		done := 0
		for _, at := range pattern.FindAllStringIndex(text, -1) {
			var ref Reference
			inside := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(text[at[0]:at[1]], "}"), "$"), "{")
			ref.Name, ref.Preset, ref.HasDefault = strings.Cut(inside, ":-")
			texts, refs, done = append(texts, text[done:at[0]]), append(refs, ref), at[1]
		}
		texts = append(texts, text[done:])
	}
	var problem error
	for i, ref := range refs {
		kind, rest, _ := strings.Cut(ref.Name, ":")
		switch {
		case strings.HasPrefix(rest, "<"): // it would pass for a placeholder
			problem = cannotSupply(ref)
		case kind == "env" || kind == "localEnv" || kind == "containerEnv":
			// A dev container writes a default after a plain colon.
			if refs[i].Name = rest; !ref.HasDefault {
				refs[i].Name, refs[i].Preset, refs[i].HasDefault = strings.Cut(rest, ":")
			}
		case kind == "/":
			refs[i].Name = "pathSeparator"
		case s == VSCode && (kind == "workspaceFolder" || kind == "workspaceRoot" || kind == "cwd" || strings.HasSuffix(kind, "WorkspaceFolder")):
			refs[i].Name = "workspaceFolder"
		case !Name.MatchString(ref.Name) && kind+":" != InputPrefix && kind+":" != OptionalPrefix && kind+":" != FilePrefix:
			problem = cannotSupply(ref)
		}
	}
	return Join(texts, refs), problem
}

func cannotSupply(ref Reference) error {
	return fmt.Errorf("it uses the variable ${%s}, which Sentinel cannot supply", ref.Name)
}

// Spell is the inverse of translate. A variable that the syntax cannot express
// reads back as something else, so the caller must compare.
func (s Syntax) Spell(template string) string {
	if s == Own {
		return template
	}
	texts, refs := Split(template)
	var text strings.Builder
	for i, ref := range refs {
		if slices.Contains([]Syntax{Editor, VSCode, Opencode}, s) && Name.MatchString(ref.Name) && !BuiltIn(ref.Name) {
			ref.Name = "env:" + ref.Name
		}
		spelled := ref.String()
		if s == Opencode {
			spelled = spelled[1:]
		}
		text.WriteString(texts[i] + spelled)
	}
	return text.String() + texts[len(refs)]
}

// BuiltIn reports whether a variable is an editor's own, and not of the environment.
func BuiltIn(name string) bool {
	return name == "pathDelimiter" || slices.Contains(strings.Split(editorVariables, "|"), name)
}
