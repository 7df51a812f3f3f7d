package project

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/vars"
	"github.com/sentinel/sentinel/internal/hint"
)

// expander fills in one server's templates, and remembers what went into them.
type expander struct {
	server  *Server
	missing []string
	unread  error // of the first ${file:path} that could not be read
	// private is every value that did not come from the config; secrets are
	// those of them, and the literals, that are known to be secret.
	private, secrets redact.Known
}

func newExpander(s *Server) *expander {
	return &expander{server: s, private: redact.Known{}, secrets: redact.Known{}}
}

// expand returns the value of a template that belongs to name. It is not ok
// if an optional variable is unset, which leaves the whole entry out.
func (e *expander) expand(name, template string) (value string, ok bool) {
	texts, refs := vars.Split(template)
	value, ok = texts[0], true
	for i, ref := range refs {
		part, set := e.lookup(ref.Name)
		switch {
		case set:
		case ref.HasDefault:
			part = ref.Preset
			e.noteSecrets(ref.Name, part)
		case strings.HasPrefix(ref.Name, vars.FilePrefix):
			e.unread = cmp.Or(e.unread, fmt.Errorf("the file for %s cannot be read", ref))
		case strings.HasPrefix(ref.Name, vars.OptionalPrefix):
			ok = false
		case !slices.Contains(e.missing, sourceOf(ref.Name)):
			e.missing = append(e.missing, sourceOf(ref.Name))
		}
		value += part + texts[i+1]
	}
	e.noteSecrets(name, value)
	return value, ok
}

func (e *expander) text(template string) string {
	value, _ := e.expand("", template)
	return value
}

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

func (e *expander) noteSecret(secret string) {
	if _, known := e.private[secret]; !known {
		e.private.Add(secret, redact.SecretStandIn)
	}
	if redact.Distinctive(secret) {
		e.secrets.Add(secret, redact.SecretStandIn)
	}
}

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
		if rest, ok := strings.CutPrefix(file, "~/"); ok {
			file = "${userHome}/" + rest
		}
		text, err := textfile.Read(e.path(file))
		value, set = strings.TrimSpace(string(text)), err == nil
	} else {
		value, set = lookupEnv(VariableOf(name))
	}
	if set {
		if !inherited(name) {
			e.private.Add(value, "${"+name+"}")
		}
		e.noteSecrets(e.server.nameOf(name), value)
		return value, true
	}
	if name == "CLAUDE_PLUGIN_ROOT" { // the repository is the plugin
		return root, true
	}
	id, isInput := strings.CutPrefix(name, vars.InputPrefix)
	if preset, ok := e.server.Declared.Inputs[id]; isInput && ok && !strings.Contains(preset, "${"+vars.InputPrefix) {
		return e.expand(e.server.nameOf(name), preset)
	}
	return "", false
}

// VariableOf returns the environment variable behind a reference. CI cannot
// prompt for an input, so ${input:api-key} reads SENTINEL_INPUT_API_KEY.
func VariableOf(name string) string {
	if id, ok := strings.CutPrefix(name, vars.InputPrefix); ok {
		return "SENTINEL_INPUT_" + strings.ToUpper(strings.Join(redact.Words(id), "_"))
	}
	return strings.TrimPrefix(name, vars.OptionalPrefix)
}

func sourceOf(name string) string {
	if variable := VariableOf(name); variable != name {
		return fmt.Sprintf("%s (for ${%s})", variable, name)
	}
	return name
}

// Missing returns the error of a server that needs variables which are not set.
func Missing(variables ...string) error {
	problem := "the variables " + strings.Join(variables, ", ") + " are not set"
	if len(variables) == 1 {
		problem = "the variable " + variables[0] + " is not set"
	}
	return hint.New(problem, "export "+strings.Join(variables, " and ")+", then run this again")
}

func (e *expander) err() error {
	if len(e.missing) == 0 {
		return e.unread
	}
	return Missing(e.missing...)
}

func (e *expander) envFile() (map[string]string, error) {
	name := e.server.Declared.EnvFile
	path := e.path(name)
	if err := e.err(); err != nil {
		return nil, err
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("its envFile cannot be read: %s", WithoutRoot(e.server.root)(err.Error()))
	}
	// The library expands $NAME, which the editors do not.
	const dollar = "\ue000"
	values, err := godotenv.Unmarshal(strings.ReplaceAll(string(text), "$", dollar))
	if _, nameless := values[""]; err != nil || nameless {
		// The library's error quotes the file.
		return nil, fmt.Errorf("its envFile %s is not made of NAME=value lines", e.server.Launch.EnvFile)
	}
	for name, value := range values {
		values[name] = strings.ReplaceAll(value, dollar, "$")
		e.private.Add(values[name], "${"+name+"}")
		e.noteSecrets(name, values[name])
	}
	return values, nil
}
