package project

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// basicVariables are those that every server inherits, in upper or lower case: enough to find programs and
// reach the network.
var basicVariables = strings.Fields(`
	HOME LOGNAME USER PATH SHELL TERM TMPDIR TZ LANG LC_ALL LC_CTYPE
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR

	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA
	PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT
`)

func isBasic(name string) bool { return slices.Contains(basicVariables, strings.ToUpper(name)) }

// notForServers matches the variables of Sentinel, of the shell that started it, and of a CI runner.
var notForServers = lazyregexp.New(
	`(?i)^(?:(?:SENTINEL|ACTIONS|RUNNER|CI)_.*|GITHUB_(?:ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)|(?:OLD)?PWD|_|)$`)

// inherits reports whether the server gets a variable of Sentinel's environment that its launch does not name.
// A probe and a proxy decide alike, so that a server shows both the same surface.
func (s *Server) inherits(name, value string) bool {
	passesOn := func(d declaration) bool { return !d.client.WithholdsEnv }
	switch {
	case isBasic(name):
		return true
	case notForServers.MatchString(name), isSecret(name, value), s.secretVariables[name]:
		return false
	case len(s.declarations) > 0 && !slices.ContainsFunc(s.declarations, passesOn):
		return false
	case os.Getenv("CI") != "": // a job's secrets have any name and shape
		return redact.Harmless(name, value)
	default:
		return true
	}
}

// findSecretVariables tells each server the variables that stand where a launch of the project has a secret.
func (p *Project) findSecretVariables() {
	found := map[string]bool{}
	for _, s := range p.Servers {
		s.secretVariables = found
		for _, t := range s.Declared.Templates() {
			for _, ref := range secretReferences(t) {
				found[EnvVariable(ref.Name)] = true
			}
		}
	}
}

// secretReferences returns the variables of a template that has a secret's
// name, or those in the place of a secret, such as the password of a URL.
func secretReferences(t clients.Template) []vars.Reference {
	texts, refs := vars.Split(t.Text)
	if refs == nil || redact.SecretName(t.Name) {
		return refs
	}
	whole := strings.Join(texts, variableGap)
	var secret []vars.Reference
	for _, found := range slices.Concat(redact.Find(t.Name, whole), redact.Credentials(t.Name, whole)) {
		first, end := strings.Count(whole[:found.Start], variableGap), strings.Count(whole[:found.End], variableGap)
		secret = append(secret, refs[min(first, len(refs)):min(end, len(refs))]...) // the text may have a gap of its own
	}
	return secret
}

// isSecret reports whether a variable holds a secret, by its name or by its value.
func isSecret(name, value string) bool {
	// A hash in a path or an address identifies something. By itself it may be a key.
	isSecretPart := func(s redact.Secret) bool { return s.Class != redact.Opaque || s.End-s.Start == len(value) }
	return redact.SecretName(name) || redact.PrivateName(name) || redact.IsWebhook(value) ||
		slices.ContainsFunc(redact.Find(name, value), isSecretPart) || len(redact.Credentials(name, value)) > 0
}

// environment returns the whole environment of the server's process: the inherited
// variables, then the envFile, then "env", each overriding what came before. It also returns the
// entries that are only inherited.
func (e *expander) environment() (all, inherited []string, _ error) {
	env := map[string]string{}
	named := map[string]bool{}
	set := func(name, value string) {
		env[foldName(name)] = value
		named[foldName(name)] = true
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if value, ok := lookupEnv(name); ok && e.server.inherits(name, value) {
			env[foldName(name)] = value
			if strings.Contains(value, "://") { // a proxy's URL can hold a password
				e.noteSecrets(name, value)
			}
		}
	}
	if e.server.syntax == vars.Claude || e.server.wrappedFromClaude {
		env["CLAUDE_PROJECT_DIR"] = e.server.root
	}
	launch := e.server.Declared
	if launch.EnvFile != "" {
		values, err := e.readEnvFile()
		if err != nil {
			return nil, nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			set(name, values[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		value, ok := e.expand(name, launch.Env[name])
		if ok {
			set(name, value)
		}
	}
	for _, name := range launch.Unset {
		delete(env, foldName(name))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entry := name + "=" + env[name]
		all = append(all, entry)
		if !named[name] {
			inherited = append(inherited, entry)
		}
	}
	return all, inherited, nil
}

// foldName lets a server's PATH replace the Path that Windows gives Sentinel.
func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// lookupEnv is like os.LookupEnv, but takes a variable for unset if it holds a
// reference to itself. That is how Claude Code and Roo Code forward an unset variable.
func lookupEnv(name string) (value string, set bool) {
	value, set = os.LookupEnv(name)
	if value == "${"+name+"}" || value == "${env:"+name+"}" {
		return "", false
	}
	return value, set
}

// readEnvFile returns the variables in the server's envFile.
func (e *expander) readEnvFile() (map[string]string, error) {
	path := e.path(e.server.Declared.EnvFile)
	if err := e.err(); err != nil {
		return nil, err
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("its envFile cannot be read: %s", WithoutRoot(e.server.root)(err.Error()))
	}
	// The library expands $NAME, which the editors do not, so it is shown a private character instead.
	const dollar = "\ue000"
	values, err := godotenv.Unmarshal(strings.ReplaceAll(string(text), "$", dollar))
	if _, nameless := values[""]; err != nil || nameless {
		// The library's error is left out, since it quotes the file.
		return nil, fmt.Errorf("its envFile %s is not made of NAME=value lines", e.server.Launch.EnvFile)
	}
	for name, value := range values {
		value = strings.ReplaceAll(value, dollar, "$")
		values[name] = value
		e.private.Add(value, "${"+name+"}")
		e.noteSecrets(name, value)
	}
	return values, nil
}
