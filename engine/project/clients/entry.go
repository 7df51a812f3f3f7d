package clients

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// entryReader turns one client's entry into a Launch.
type entryReader struct {
	*Client
	Launch

	entry        document.Node
	secretInputs []string
	problem      error
}

// Declare reads an entry, and names its inputs that hold a secret. A malformed
// one fails its document. One that is well formed but that Sentinel cannot
// start only has a problem, and does not hide the other servers.
func (c *Client) Declare(entry document.Node) (_ Launch, secretInputs []string, problem error) {
	r := &entryReader{Client: c, entry: entry}
	r.readCommand()
	r.readRemote()
	if r.Command != "" || r.HeadersHelper != "" {
		r.readProcess()
	}
	if c == Sentinel {
		r.Surface = entry.Get("surface").Text()
	}
	ways := slices.DeleteFunc([]string{r.Command, r.URL, r.Surface}, func(s string) bool { return s == "" })
	switch {
	case len(ways) == 0:
		r.refuse(errors.New("its entry has no command or url"))
	case len(ways) > 1:
		r.refuse(errors.New("its entry has more than one of command, url and surface, and clients disagree on which wins"))
	}
	r.MapTemplates(func(_, name, template string) string {
		for _, ref := range vars.References(template) {
			if strings.HasPrefix(ref.Name, vars.InputPrefix) && redact.SecretName(name) {
				r.secretInputs = append(r.secretInputs, ref.Name)
			}
		}
		return template
	})
	return r.Launch, r.secretInputs, r.problem
}

func (r *entryReader) refuse(err error) { r.problem = cmp.Or(r.problem, err) }

// template reads a string that may hold the client's variables.
func (r *entryReader) template(n document.Node) string {
	text, err := r.Syntax.Translate(n.Text())
	r.refuse(err)
	for _, ref := range vars.References(text) {
		if id, ok := strings.CutPrefix(ref.Name, vars.InputPrefix); ok {
			r.readInput(id)
		}
	}
	return text
}

// path reads a template in which VS Code takes a leading ~ for the home directory.
func (r *entryReader) path(n document.Node) string {
	text := r.template(n)
	if r.Syntax == vars.VSCode && (text == "~" || strings.HasPrefix(text, "~/")) {
		return "${userHome}" + text[1:]
	}
	return text
}

// readInput records the default of a VS Code input, declared beside the servers.
func (r *entryReader) readInput(id string) {
	for _, input := range r.entry.Root().Get(inputsBeside(r.entry.At.Parent().Tokens())...).Items() {
		if input.Get("id").Text() != id {
			continue
		}
		if input.Get("password").Bool(false) {
			r.secretInputs = append(r.secretInputs, vars.InputPrefix+id)
		}
		if preset := input.Get("default"); preset.IsSet() {
			text, err := r.Syntax.Translate(preset.Text())
			r.refuse(err)
			put(&r.Inputs, id, text)
		}
	}
}

// oneOf returns the member that is set among several clients' names for one thing.
func (r *entryReader) oneOf(entry document.Node, names ...string) document.Node {
	found := entry.Get(names[0])
	for _, name := range names[1:] {
		switch other := entry.Get(name); {
		case !found.IsSet():
			found = other
		case other.IsSet() && !other.Value.Equal(found.Value):
			r.refuse(fmt.Errorf("its entry has both %q and %q, and clients disagree on which wins", found.At.Last(), name))
		}
	}
	return found
}

func (r *entryReader) readCommand() {
	entry := r.entry
	command := r.oneOf(entry, "command", "cmd")
	var args []document.Node
	switch command.Value.Kind() {
	case tree.Object: // older Zed
		entry, command = command, command.Get("path")
	case tree.Array: // opencode
		if args = command.Items(); len(args) == 0 {
			return
		}
		command, args = args[0], args[1:]
	default:
	}
	r.Command = r.path(command)
	for _, arg := range append(args, entry.Get("args").Items()...) {
		if !arg.IsSet() {
			arg.Failf(`"args" has an empty item`)
		}
		r.Args = append(r.Args, r.path(arg))
	}
}

// readProcess reads the directory and environment of a command or a headers helper.
func (r *entryReader) readProcess() {
	r.Dir = r.path(r.entry.Get("cwd"))
	if dir := path.Clean(r.Dir); dir == "." || dir == vars.WorkspaceFolder {
		r.Dir = ""
	}
	r.EnvFile = r.path(r.entry.Get("envFile"))
	if command := r.entry.Get("command"); command.Value.Kind() == tree.Object {
		r.readEnv(command)
	} else {
		r.readEnv(r.entry)
	}
}

func (r *entryReader) readEnv(entry document.Node) {
	// Codex and Goose list the variables to pass on.
	for _, passed := range r.oneOf(entry, "env_vars", "env_keys").Items() {
		if passed.Value.Kind() == tree.Object {
			passed = passed.Get("name")
		}
		put(&r.Env, passed.Text(), r.variable(vars.OptionalPrefix, passed))
	}
	for name, value := range r.oneOf(entry, "env", "environment", "envs").Members() {
		switch {
		case name == "" || strings.Contains(name, "="):
			value.Failf("%q cannot be the name of a variable", name)
		case !value.IsSet():
			r.Unset = append(r.Unset, name)
		case r.Syntax == vars.VSCode && strings.EqualFold(name, "PATH"):
			put(&r.Env, name, "${PATH}${pathDelimiter}"+r.template(value))
		default:
			put(&r.Env, name, r.template(value))
		}
	}
}

// variable returns a reference to the variable that n names.
func (r *entryReader) variable(prefix string, n document.Node) string {
	if !vars.Name.MatchString(n.Text()) {
		n.Failf("%q must be the name of a variable", strings.Join(n.At.Tokens(), "."))
	}
	return "${" + prefix + n.Text() + "}"
}

func (r *entryReader) readRemote() {
	address := r.entry.Get("httpUrl")
	kind := r.oneOf(r.entry, "type", "transportType").Text()
	if r.Client == Gemini && address.IsSet() {
		kind = "http" // httpUrl wins over url
	} else {
		address = r.oneOf(r.entry, "url", "httpUrl", "serverUrl", "uri")
	}
	if r.URL = r.template(address); r.URL == "" {
		return
	}
	switch kind {
	case "sse":
		r.Transport = kind
	case "ws", "websocket":
		r.refuse(errors.New("it uses WebSocket, which Sentinel does not speak"))
	}
	header := func(name, value string) {
		name = http.CanonicalHeaderKey(name)
		if _, twice := r.Headers[name]; twice {
			r.refuse(fmt.Errorf("its entry sets the header %s twice", name))
		}
		put(&r.Headers, name, value)
	}
	for name, value := range r.oneOf(r.entry, "headers", "http_headers").Members() {
		header(name, r.template(value))
	}
	for name, variable := range r.entry.Get("env_http_headers").Members() {
		header(name, r.variable(vars.OptionalPrefix, variable))
	}
	if variable := r.entry.Get("bearer_token_env_var"); variable.IsSet() {
		header("Authorization", "Bearer "+r.variable("", variable))
	}
	// The shell expands a helper's variables, not the client.
	r.HeadersHelper = vars.Escape(r.entry.Get("headersHelper").Text())
}

func put(m *map[string]string, key, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
