package project

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// LiteralSecret is a secret that is written out in a config.
type LiteralSecret struct {
	Field    string // as in Launch.Fields
	Variable string // a name for the variable that should hold it
}

// placeholder returns the name of the variable that stands for a secret in a
// lock. No config can refer to such a variable. Another token can take a
// token's place, so rotating one changes nothing, but a word, a path or a
// shell line cannot. Any other secret could be one of those, and stands for itself alone.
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

// Identify derives the launch that a lock may hold from the one declared.
//
// It masks the secrets that redact.Find reports, and then hashes the literals that remain. Some locks hold the result
// of the first step alone, and get the second as they are read, so the first step must not change.
func (s *Server) Identify() {
	// The root goes first, since a part of it may look like a secret.
	portable := WithoutRoot(s.root)
	s.Launch = s.Declared.MapTemplates(func(field, name, template string) string {
		return maskTemplate(s.ownerOf(field, name), portable(template), func(secret string, class redact.Class) string {
			if class != redact.Opaque {
				s.addSecret(field, name)
			}
			return placeholder(secret, class)
		})
	})
	if s.Declared.EnvFile != "" {
		s.identifyEnvFile(portable)
	}
	s.Launch, s.literals = s.Launch.HashLiterals()
	for _, literal := range s.literals {
		if literal.Secret {
			s.addSecret(literal.Field, literal.Name)
		}
	}
}

func (s *Server) addSecret(field, name string) {
	if !slices.ContainsFunc(s.Secrets, func(known LiteralSecret) bool { return known.Field == field }) {
		s.Secrets = append(s.Secrets, LiteralSecret{field, variableFor(s.Name, field, name)})
	}
}

// identifyEnvFile pins the values of the envFile: NODE_OPTIONS there changes the code as surely as an argument does.
// The file is often private, so none of it is copied.
func (s *Server) identifyEnvFile(portable func(string) string) {
	values, err := newExpander(s).envFile()
	s.Problem = cmp.Or(s.Problem, err)
	s.Launch.EnvFileValues = map[string]string{}
	for name, value := range values {
		value = portable(value)
		standIn := redact.Replace(name, value, placeholder)
		if secrets := redact.Find(name, value); len(secrets) != 1 || secrets[0].End-secrets[0].Start < len(value) {
			standIn = redact.Digest(standIn)
		}
		s.Launch.EnvFileValues[name] = "${" + standIn + "}"
	}
}

// ownerOf returns the name by which the template of a field is judged secret or not.
func (s *Server) ownerOf(field, name string) string {
	if strings.HasPrefix(field, "inputs/") {
		return s.nameOf(vars.InputPrefix + name)
	}
	return name
}

// nameOf returns the name by which the value of a variable is judged secret or not.
func (s *Server) nameOf(variable string) string {
	if slices.Contains(s.secretInputs, variable) {
		return "secret"
	}
	return variable
}

// maskTemplate replaces each literal secret in a template, defaults included,
// by a reference to the variable that with names.
func maskTemplate(name, template string, with func(secret string, class redact.Class) string) string {
	const gap, open, shut = "\x00", "\x01", "\x02"
	texts, refs := vars.Split(template)
	// A default is not escaped, so one could spell the placeholder of the value that it replaces.
	forged := slices.ContainsFunc(refs, func(ref vars.Reference) bool { return strings.Contains(ref.Preset, "${<") })
	if forged || strings.ContainsAny(template, gap+open+shut) {
		return "${" + redact.Digest(template) + "}"
	}
	mark := func(secret string, class redact.Class) string { return open + with(secret, class) + shut }
	inSecret := map[int]bool{}
	whole := strings.Join(texts, gap)
	var marked strings.Builder
	done := 0
	for _, found := range redact.Find(name, whole) {
		marked.WriteString(whole[done:found.Start])
		done = found.End
		pieces := strings.Split(whole[found.Start:found.End], gap)
		if len(pieces) == 1 {
			marked.WriteString(mark(pieces[0], found.Class))
			continue
		}
		// A variable holds this secret; the text around it must earn a mask by itself.
		first := strings.Count(whole[:found.Start], gap)
		for i, piece := range pieces {
			pieces[i], inSecret[first+i] = redact.Replace("", piece, mark), i < len(pieces)-1
		}
		marked.WriteString(strings.Join(pieces, gap))
	}
	marked.WriteString(whole[done:])
	for i, ref := range refs {
		owner := ref.Name
		if inSecret[i] {
			owner = "secret"
		}
		refs[i].Preset = redact.Replace(owner, ref.Preset, mark)
	}
	return strings.NewReplacer(open, "${", shut, "}").Replace(vars.Join(strings.Split(marked.String(), gap), refs))
}

// WithoutRoot returns the function that writes this checkout's path as
// ${workspaceFolder}, also as a process sees it once links are followed.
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
	pattern := regexp.MustCompile(`(^|[^\w./\\}-]|:-|file://)(?:` + strings.Join(spellings, "|") + `)($|[^\w.-]|\.(?:\s|$))`)
	return func(text string) string {
		// Twice, since two neighbours share the character between them.
		for range 2 {
			text = pattern.ReplaceAllString(text, "${1}$"+vars.WorkspaceFolder+"${2}")
		}
		return text
	}
}

func variableFor(server, field, name string) string {
	if strings.HasPrefix(field, "env/") && vars.IsName(name) {
		return name
	}
	if !redact.SecretName(name) || strings.EqualFold(name, "authorization") {
		name = "token"
	}
	words := slices.DeleteFunc(redact.Words(server+" "+name), func(word string) bool { return !vars.IsName("_" + word) })
	variable := strings.ToUpper(strings.Join(words, "_"))
	if !vars.IsName(variable) {
		return "MCP_" + variable
	}
	return variable
}

// Reference returns how the server's first config file refers to a variable,
// and "" if its client expands none.
func (s *Server) Reference(variable string) string {
	switch s.Syntax {
	case vars.Plain:
		return ""
	case vars.Editor, vars.VSCode:
		return "${env:" + variable + "}"
	case vars.Opencode:
		return "{env:" + variable + "}"
	default:
		return "${" + variable + "}"
	}
}
