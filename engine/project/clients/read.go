package clients

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// ReadLaunch reads a server's entry. It also returns the ${input:id} variables that hold a secret.
//
// A malformed entry records an error in its document, which fails the whole file. An entry that is
// well formed, but that Sentinel cannot start, only has a problem, and does not hide the other servers.
func (c *Client) ReadLaunch(entry document.Node) (_ Launch, secretInputs []string, problem error) {
	r := &launchReader{client: c, entry: entry}
	r.readCommand()
	r.readRemote()
	if r.launch.Command != "" || r.launch.HeadersHelper != "" {
		r.readProcess()
	}
	if c.readsSurface {
		r.launch.Surface = entry.Get("surface").Text()
	}
	r.checkOneKind()
	r.findSecretInputs()
	return r.launch, r.secretInputs, r.problem
}

// launchReader turns one entry into a Launch. It accepts every client's keys
// in every file, because people copy entries from one client to another.
type launchReader struct {
	client *Client
	entry  document.Node

	launch       Launch
	secretInputs []string
	problem      error // the first one; it is shown after the server's name
}

func (r *launchReader) addProblem(err error) {
	if r.problem == nil {
		r.problem = err
	}
}

// checkOneKind requires exactly one of a command, a URL and a surface file.
func (r *launchReader) checkOneKind() {
	kinds := 0
	for _, field := range []string{r.launch.Command, r.launch.URL, r.launch.Surface} {
		if field != "" {
			kinds++
		}
	}
	switch {
	case kinds == 0:
		r.addProblem(errors.New("its entry has no command or url"))
	case kinds > 1:
		r.addProblem(errors.New(
			"its entry has more than one of command, url and surface, and clients disagree on which wins"))
	}
}

// findSecretInputs marks the inputs that are the value of a variable, header or flag with a secret's name.
func (r *launchReader) findSecretInputs() {
	for _, t := range r.launch.Templates() {
		for _, ref := range vars.References(t.Text) {
			if strings.HasPrefix(ref.Name, vars.InputPrefix) && redact.SecretName(t.Name) {
				r.secretInputs = append(r.secretInputs, ref.Name)
			}
		}
	}
}

// template reads a string that may hold the client's variables.
func (r *launchReader) template(n document.Node) string {
	template, err := r.client.Syntax.ToTemplate(n.Text())
	r.addProblem(err)
	for _, ref := range vars.References(template) {
		if id, ok := strings.CutPrefix(ref.Name, vars.InputPrefix); ok {
			r.readInput(id)
		}
	}
	return template
}

// path reads a template that may be a path.
func (r *launchReader) path(n document.Node) string {
	template := r.template(n)
	if r.client.expandsTilde && (template == "~" || strings.HasPrefix(template, "~/")) {
		return "${userHome}" + template[1:]
	}
	return template
}

// readInput reads the declaration of a VS Code input: its default, and whether it is a password.
func (r *launchReader) readInput(id string) {
	inputs := r.entry.Root().Get(inputsBeside(r.entry.At.Parent().Tokens())...)
	for _, input := range inputs.Items() {
		if input.Get("id").Text() != id {
			continue
		}
		if input.Get("password").Bool(false) {
			r.secretInputs = append(r.secretInputs, vars.InputPrefix+id)
		}
		if value := input.Get("default"); value.IsSet() {
			template, err := r.client.Syntax.ToTemplate(value.Text())
			r.addProblem(err)
			put(&r.launch.Inputs, id, template)
		}
	}
}

// oneOf returns the member that is set, among the keys that different clients have for one thing.
func (r *launchReader) oneOf(entry document.Node, keys ...string) document.Node {
	found := entry.Get(keys[0])
	for _, key := range keys[1:] {
		other := entry.Get(key)
		if !found.IsSet() {
			found = other
		} else if other.IsSet() && !other.Value.Equal(found.Value) {
			r.addProblem(fmt.Errorf("its entry has both %q and %q, and clients disagree on which wins",
				found.At.Last(), key))
		}
	}
	return found
}

func (r *launchReader) readCommand() {
	command := r.oneOf(r.entry, "command", "cmd")
	argList := r.entry.Get("args")
	var args []document.Node
	if command.Value.Kind() == tree.Object { // older Zed: {"path": ..., "args": ..., "env": ...}
		argList = command.Get("args")
		command = command.Get("path")
	} else if command.Value.Kind() == tree.Array { // opencode: the program and its arguments
		words := command.Items()
		if len(words) == 0 {
			return
		}
		command, args = words[0], words[1:]
	}
	r.launch.Command = r.path(command)
	for _, arg := range append(args, argList.Items()...) {
		if !arg.IsSet() {
			arg.Failf(`"args" has an empty item`)
		}
		r.launch.Args = append(r.launch.Args, r.path(arg))
	}
}

// readProcess reads the directory and environment of a command or a headers helper.
func (r *launchReader) readProcess() {
	dir := r.path(r.entry.Get("cwd"))
	if clean := path.Clean(dir); clean != "." && clean != vars.WorkspaceFolder {
		r.launch.Dir = dir
	}
	r.launch.EnvFile = r.path(r.entry.Get("envFile"))
	if command := r.entry.Get("command"); command.Value.Kind() == tree.Object { // older Zed
		r.readEnv(command)
	} else {
		r.readEnv(r.entry)
	}
}

func (r *launchReader) readEnv(entry document.Node) {
	// Codex and Goose list the variables to pass on.
	for _, passed := range r.oneOf(entry, "env_vars", "env_keys").Items() {
		if passed.Value.Kind() == tree.Object {
			passed = passed.Get("name")
		}
		put(&r.launch.Env, passed.Text(), referenceTo(vars.OptionalPrefix, passed))
	}
	for name, value := range r.oneOf(entry, "env", "environment", "envs").Members() {
		switch {
		case name == "" || strings.Contains(name, "="):
			value.Failf("%q cannot be the name of a variable", name)
		case !value.IsSet():
			r.launch.Unset = append(r.launch.Unset, name)
		case r.client.appendsToPath && strings.EqualFold(name, "PATH"):
			put(&r.launch.Env, name, "${PATH}${pathDelimiter}"+r.template(value))
		default:
			put(&r.launch.Env, name, r.template(value))
		}
	}
}

// referenceTo returns a template that refers to the variable which n names.
func referenceTo(prefix string, n document.Node) string {
	if !vars.IsName(n.Text()) {
		n.Failf("%q must be the name of a variable", strings.Join(n.At.Tokens(), "."))
	}
	return "${" + prefix + n.Text() + "}"
}

func (r *launchReader) readRemote() {
	address := r.entry.Get("httpUrl")
	transport := r.oneOf(r.entry, "type", "transportType").Text()
	if r.client.prefersHTTPURL && address.IsSet() {
		transport = "http"
	} else {
		address = r.oneOf(r.entry, "url", "httpUrl", "serverUrl", "uri")
	}
	r.launch.URL = r.template(address)
	if r.launch.URL == "" {
		return
	}
	switch transport {
	case "sse":
		r.launch.Transport = transport
	case "ws", "websocket":
		r.addProblem(errors.New("it uses WebSocket, which Sentinel does not speak"))
	}
	for name, value := range r.oneOf(r.entry, "headers", "http_headers").Members() {
		r.addHeader(name, r.template(value))
	}
	for name, variable := range r.entry.Get("env_http_headers").Members() {
		r.addHeader(name, referenceTo(vars.OptionalPrefix, variable))
	}
	if variable := r.entry.Get("bearer_token_env_var"); variable.IsSet() {
		r.addHeader("Authorization", "Bearer "+referenceTo("", variable))
	}
	// The shell expands a helper's variables, not the client.
	r.launch.HeadersHelper = vars.Escape(r.entry.Get("headersHelper").Text())
}

func (r *launchReader) addHeader(name, template string) {
	name = http.CanonicalHeaderKey(name)
	if _, twice := r.launch.Headers[name]; twice {
		r.addProblem(fmt.Errorf("its entry sets the header %s twice", name))
	}
	put(&r.launch.Headers, name, template)
}

// put sets a key of a map, and makes the map if it is nil.
func put(m *map[string]string, key, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
