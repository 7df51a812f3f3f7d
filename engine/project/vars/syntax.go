package vars

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Syntax is how one family of clients writes variables.
type Syntax uint8

// The families. A new one needs a pattern in variablePatterns, and a look at each method below.
const (
	Plain    Syntax = iota // no variables
	Claude                 // ${NAME}, ${NAME:-default}
	Gemini                 // as Claude, and $NAME
	Editor                 // ${env:NAME}, and the built-in variables
	VSCode                 // as Editor, and ${input:id}
	Opencode               // {env:NAME}, {file:path}
	Own                    // a template already, which may also have an editor's variables
)

// variablePatterns match what each family expands.
var variablePatterns = map[Syntax]*lazyregexp.Regexp{
	Claude: lazyregexp.New(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`),
	Gemini: lazyregexp.New(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}|\$[A-Za-z_]\w*`),
	Editor: lazyregexp.New(`\$\{(?:env:[A-Za-z_]\w*|` + builtIns + `)\}`),
	VSCode: lazyregexp.New(`\$\{(?:(?:env|input|config|command|localEnv|containerEnv|workspaceFolder):[^}]+` +
		`|workspaceRoot|cwd|(?:local|container)WorkspaceFolder|` + builtIns + `)\}`),
	Opencode: lazyregexp.New(`\{(?:env:[A-Za-z_]\w*|file:[^}]+)\}`),
}

// HasDefaults reports whether the family's clients expand ${NAME:-default}.
func (s Syntax) HasDefaults() bool { return s == Claude || s == Gemini }

// HasBuiltIns reports whether the family's clients expand ${workspaceFolder} and the like.
func (s Syntax) HasBuiltIns() bool { return s == Editor || s == VSCode }

// ToTemplate rewrites a client's string as a template. What the client would not expand stays literal.
// If a variable is one that Sentinel cannot supply, it returns an error as well as the template.
func (s Syntax) ToTemplate(text string) (string, error) {
	texts, refs := s.split(text)
	var err error
	for i, ref := range refs {
		normal, ok := s.normalize(ref)
		if !ok {
			err = fmt.Errorf("it uses the variable ${%s}, which Sentinel cannot supply", ref.Name)
			continue
		}
		refs[i] = normal
	}
	return Join(texts, refs), err
}

// split is [Split] for a client's string. The references keep the client's names.
func (s Syntax) split(text string) (texts []string, refs []Reference) {
	if s == Own {
		return Split(text)
	}
	pattern := variablePatterns[s]
	if pattern == nil {
		return []string{text}, nil
	}
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		inside := strings.TrimSuffix(text[at[0]:at[1]], "}")
		inside = strings.TrimPrefix(strings.TrimPrefix(inside, "$"), "{")
		texts = append(texts, text[done:at[0]])
		refs = append(refs, parseReference(inside))
		done = at[1]
	}
	return append(texts, text[done:]), refs
}

// normalize gives a client's variable the name that it has in a template, and reports whether it has one.
func (s Syntax) normalize(ref Reference) (Reference, bool) {
	kind, rest, _ := strings.Cut(ref.Name, ":")
	isWorkspace := kind == "workspaceFolder" || kind == "workspaceRoot" || kind == "cwd" ||
		strings.HasSuffix(kind, "WorkspaceFolder")
	switch {
	case strings.HasPrefix(rest, "<"): // it would pass for the placeholder of a secret
		return ref, false
	case kind == "env" || kind == "localEnv" || kind == "containerEnv":
		ref.Name = rest
		if !ref.HasDefault { // a dev container writes a default after a plain colon
			ref.Name, ref.Default, ref.HasDefault = strings.Cut(rest, ":")
		}
		return ref, true
	case kind == "/":
		ref.Name = "pathSeparator"
		return ref, true
	case s == VSCode && isWorkspace:
		ref.Name = "workspaceFolder"
		return ref, true
	default:
		return ref, IsName(ref.Name) || slices.Contains([]string{InputPrefix, OptionalPrefix, FilePrefix}, kind+":")
	}
}

// FromTemplate is the inverse of [Syntax.ToTemplate]. A variable that the syntax
// cannot express reads back as something else, so the caller must compare.
func (s Syntax) FromTemplate(template string) string {
	if s == Own {
		return template
	}
	hasEnvPrefix := s == Editor || s == VSCode || s == Opencode
	texts, refs := Split(template)
	var text strings.Builder
	for i, ref := range refs {
		if hasEnvPrefix && IsName(ref.Name) && !IsBuiltIn(ref.Name) {
			ref.Name = "env:" + ref.Name
		}
		spelled := ref.String()
		if s == Opencode {
			spelled = strings.TrimPrefix(spelled, "$")
		}
		text.WriteString(texts[i] + spelled)
	}
	return text.String() + texts[len(refs)]
}

// Reference returns how the family's clients refer to an environment variable, or "" if they expand none.
func (s Syntax) Reference(variable string) string {
	switch s {
	case Plain:
		return ""
	case Editor, VSCode:
		return "${env:" + variable + "}"
	case Opencode:
		return "{env:" + variable + "}"
	default:
		return "${" + variable + "}"
	}
}
