package project

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/vars"
	"github.com/sentinel/sentinel/internal/hint"
)

// expander fills in one server's templates. It remembers the values that went into them,
// so that they can be kept out of logs and locks. Its methods return no error: check err last.
type expander struct {
	server   *Server
	missing  []string // the variables that are not set
	firstErr error

	private redact.Known // every value that did not come from the config, or that the lock hashes
	secrets redact.Known // the private values that are known to be secret
}

func newExpander(s *Server) *expander {
	return &expander{server: s, private: redact.Known{}, secrets: redact.Known{}}
}

// expand returns the value of a template, where name is the variable, header or flag that it belongs to.
// It reports false if an optional variable is unset, and the caller then leaves that variable or header out.
func (e *expander) expand(name, template string) (string, bool) {
	if given, ok := e.server.Given[template]; ok {
		for variable, value := range given.variables {
			e.noteVariable(variable, value)
		}
		e.noteSecrets(name, given.text)
		return given.text, true
	}
	texts, refs := vars.Split(template)
	var value strings.Builder
	value.WriteString(texts[0])
	complete := true
	for i, ref := range refs {
		part, ok := e.resolve(ref)
		value.WriteString(part + texts[i+1])
		complete = complete && ok
	}
	e.noteSecrets(name, value.String())
	return value.String(), complete
}

// resolve returns the value of a variable, or its default. It reports false for an optional variable that is unset.
func (e *expander) resolve(ref vars.Reference) (string, bool) {
	value, set := e.lookup(ref.Name)
	switch {
	case set:
		return value, true
	case ref.HasDefault:
		e.noteSecrets(ref.Name, ref.Default)
		return ref.Default, true
	case strings.HasPrefix(ref.Name, vars.OptionalPrefix):
		return value, false
	case strings.HasPrefix(ref.Name, vars.FilePrefix):
		e.fail(fmt.Errorf("the file for %s cannot be read", ref))
	default:
		e.addMissing(ref.Name)
	}
	return value, true
}

// text expands a template that belongs to no name.
func (e *expander) text(template string) string {
	value, _ := e.expand("", template)
	return value
}

// path expands a path, which is relative to the root of the project.
func (e *expander) path(template string) string {
	path := e.text(template)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.server.root, path)
}

// noteLiterals keeps out of logs and errors the values that the lock holds only as hashes.
func (e *expander) noteLiterals() {
	for _, literal := range e.server.literals {
		literal.AddSecretsTo(e.secrets)
		literal.AddSecretsTo(e.private)
		if _, known := e.private[literal.Text]; !known && !literal.Secret {
			e.private.Add(literal.Text, "${"+literal.Name+"}")
		}
	}
}

// noteSecrets remembers the secrets in the value of name, in each form in which a server may repeat them.
func (e *expander) noteSecrets(name, value string) {
	credentials := redact.Known{}
	credentials.AddCredentials(name, value)
	for form, standIn := range credentials {
		e.private[form] = cmp.Or(e.private[form], standIn)
		e.secrets[form] = standIn
	}
	for _, s := range redact.Find(name, value) {
		secret := value[s.Start:s.End]
		e.noteSecret(secret)
		// A server may repeat a URL's password decoded, or one cookie of several.
		if decoded, err := url.PathUnescape(secret); err == nil {
			e.noteSecret(decoded)
		}
		for pair := range strings.SplitSeq(secret, ";") {
			if _, part, _ := strings.Cut(pair, "="); redact.Distinctive(part) {
				e.noteSecret(part)
			}
		}
	}
}

// noteSecret keeps a secret out of logs. Only a distinctive one is also taken out of what the
// server declares, where an ordinary word would match by chance.
func (e *expander) noteSecret(secret string) {
	if _, known := e.private[secret]; !known {
		e.private.Add(secret, redact.SecretStandIn)
	}
	if redact.Distinctive(secret) {
		e.secrets.Add(secret, redact.SecretStandIn)
	}
}

// lookup returns the value of a variable of any kind, and remembers it if it is private.
func (e *expander) lookup(name string) (value string, set bool) {
	root := e.server.root
	switch name {
	case "workspaceFolder":
		return root, true
	case "workspaceFolderBasename":
		return filepath.Base(root), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "pathSeparator":
		return string(os.PathSeparator), true
	case "pathDelimiter":
		return string(os.PathListSeparator), true
	}
	if file, ok := strings.CutPrefix(name, vars.FilePrefix); ok {
		value, set = e.readFile(file)
	} else {
		value, set = lookupEnv(EnvVariable(name))
	}
	if set {
		e.noteVariable(name, value)
		return value, true
	}
	if name == "CLAUDE_PLUGIN_ROOT" { // the repository is the plugin
		return root, true
	}
	if id, ok := strings.CutPrefix(name, vars.InputPrefix); ok {
		return e.inputDefault(id)
	}
	return "", false
}

// noteVariable keeps the value of a variable out of logs, unless every process has it.
func (e *expander) noteVariable(name, value string) {
	if !isBasic(name) && !vars.IsBuiltIn(name) {
		e.private.Add(value, "${"+name+"}")
	}
	e.noteSecrets(e.server.variableLabel(name), value)
}

// readFile returns the value of ${file:path}.
func (e *expander) readFile(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = "${userHome}/" + rest
	}
	text, err := textfile.Read(e.path(path))
	return strings.TrimSpace(string(text)), err == nil
}

// inputDefault expands the default of a VS Code input. One that refers to an input is not used, since it could loop.
func (e *expander) inputDefault(id string) (string, bool) {
	template, ok := e.server.Declared.Inputs[id]
	if !ok || strings.Contains(template, "${"+vars.InputPrefix) {
		return "", false
	}
	return e.expand(e.server.variableLabel(vars.InputPrefix+id), template)
}

// EnvVariable returns the environment variable behind a reference. CI cannot
// prompt for an input, so ${input:api-key} reads SENTINEL_INPUT_API_KEY.
func EnvVariable(name string) string {
	if id, ok := strings.CutPrefix(name, vars.InputPrefix); ok {
		return "SENTINEL_INPUT_" + strings.ToUpper(strings.Join(redact.Words(id), "_"))
	}
	return strings.TrimPrefix(name, vars.OptionalPrefix)
}

// addMissing records an unset variable, under the name that the user must export.
func (e *expander) addMissing(name string) {
	if variable := EnvVariable(name); variable != name {
		name = fmt.Sprintf("%s (for ${%s})", variable, name)
	}
	if !slices.Contains(e.missing, name) {
		e.missing = append(e.missing, name)
	}
}

func (e *expander) fail(err error) {
	if e.firstErr == nil {
		e.firstErr = err
	}
}

// Missing returns the error of a server that needs variables which are not set.
func Missing(variables ...string) error {
	problem := "the variables " + strings.Join(variables, ", ") + " are not set"
	if len(variables) == 1 {
		problem = "the variable " + variables[0] + " is not set"
	}
	return hint.New(problem, "export "+strings.Join(variables, " and ")+", then run this again")
}

// err returns why a template could not be expanded. Missing variables come first, and are all named.
func (e *expander) err() error {
	if len(e.missing) == 0 {
		return e.firstErr
	}
	return Missing(e.missing...)
}
