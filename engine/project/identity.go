package project

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// LiteralSecret is a secret that is written out in a config.
type LiteralSecret struct {
	Field    string // as in [clients.Template]
	Variable string // a name for the variable that should hold it
}

// Identify sets Launch, which a lock may hold, from Declared. It also lists the Secrets that it finds.
//
// It masks the secrets that redact.Find reports, and then hashes the literals that remain. Some locks hold the result
// of the first step alone, and get the second as they are read, so the first step must not change.
func (s *Server) Identify() {
	withoutRoot := WithoutRoot(s.root)
	s.Launch = s.Declared.MapTemplates(func(field, name, template string) string {
		// The root goes first, since a part of it may look like a secret.
		template = withoutRoot(template)
		return maskTemplate(s.fieldLabel(field, name), template, func(secret string, class redact.Class) string {
			if class != redact.Opaque {
				s.addSecret(field, name)
			}
			return placeholder(secret, class)
		})
	})
	if s.Declared.EnvFile != "" {
		s.identifyEnvFile(withoutRoot)
	}
	s.Launch, s.literals = s.Launch.HashLiterals()
	for _, literal := range s.literals {
		if literal.Secret {
			s.addSecret(literal.Field, literal.Name)
		}
	}
}

// identifyEnvFile adds the values of the envFile to the identity: NODE_OPTIONS there changes
// the code as surely as an argument does. The file is often private, so no value is copied.
func (s *Server) identifyEnvFile(withoutRoot func(string) string) {
	values, err := newExpander(s).readEnvFile()
	s.addProblem(err)
	s.Launch.EnvFileValues = map[string]string{}
	for name, value := range values {
		value = withoutRoot(value)
		standIn := redact.Replace(name, value, placeholder)
		secrets := redact.Find(name, value)
		isOneSecret := len(secrets) == 1 && secrets[0].End-secrets[0].Start >= len(value)
		if !isOneSecret {
			standIn = redact.Digest(standIn)
		}
		s.Launch.EnvFileValues[name] = "${" + standIn + "}"
	}
}

// Package redact judges a value partly by the name that it has. It takes any value with this name for a secret.
const alwaysSecret = "secret"

// fieldLabel returns the name under which redact judges the template of a field.
func (s *Server) fieldLabel(field, name string) string {
	if strings.HasPrefix(field, "inputs/") {
		return s.variableLabel(vars.InputPrefix + name)
	}
	return name
}

// variableLabel returns the name under which redact judges the value of a variable.
func (s *Server) variableLabel(variable string) string {
	if slices.Contains(s.secretInputs, variable) {
		return alwaysSecret
	}
	return variable
}

func (s *Server) addSecret(field, name string) {
	if !slices.ContainsFunc(s.Secrets, func(known LiteralSecret) bool { return known.Field == field }) {
		s.Secrets = append(s.Secrets, LiteralSecret{Field: field, Variable: suggestVariable(s.Name, field, name)})
	}
}

// suggestVariable returns a name for the variable that should hold a literal secret, such as NOTES_API_KEY.
func suggestVariable(server, field, name string) string {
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

// DescribeForReview describes the launch as Launch.String does, but spells out the hashed values
// of each line that is not in approved, which is the description of the approved launch.
// Only recognised secrets stay masked, so the result is only for the terminal of the person who is asked.
func (s *Server) DescribeForReview(approved string) string {
	lines := strings.Split(s.Launch.String(), "\n")
	readable := strings.Split(s.readableLaunch().String(), "\n")
	if len(readable) != len(lines) { // the envFile has just changed
		return strings.Join(readable, "\n")
	}
	approvedLines := strings.Split(approved, "\n")
	for i, line := range lines {
		if !slices.Contains(approvedLines, line) {
			lines[i] = readable[i]
		}
	}
	return strings.Join(lines, "\n")
}

// escapeReserved escapes the text for which maskTemplate would hash a whole template, and so hide it.
var escapeReserved = strings.NewReplacer(variableGap, `\x00`, openMark, `\x01`, closeMark, `\x02`, "${<", `${\<`)

// readableLaunch returns the launch with its recognised secrets masked, and nothing hashed.
func (s *Server) readableLaunch() clients.Launch {
	withoutRoot := WithoutRoot(s.root)
	launch := s.Declared.MapTemplates(func(field, name, template string) string {
		return maskTemplate(s.fieldLabel(field, name), escapeReserved.Replace(withoutRoot(template)), placeholder)
	}).MaskCredentials()
	if s.Declared.EnvFile == "" {
		return launch
	}
	values, _ := newExpander(s).readEnvFile() // a file that cannot be read keeps the server from starting
	launch.EnvFileValues = map[string]string{}
	for name, value := range values {
		credentials := redact.Known{}
		credentials.AddCredentials(name, value)
		masked := redact.Replace(name, withoutRoot(value), placeholder)
		launch.EnvFileValues[name] = credentials.Replacer().Replace(masked)
	}
	return launch
}
