package project

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// entryReader turns one client's entry into a Launch.
type entryReader struct {
	*client
	Launch

	entry        document.Node
	secretInputs []string
	problem      error
}

// declare reads an entry into s. A malformed one fails its document. One that
// is well formed but that Sentinel cannot start is only a Problem of s, and
// does not hide the other servers.
func (c *client) declare(s *Server, entry document.Node) {
	r := &entryReader{client: c, entry: entry}
	r.readCommand()
	r.readRemote()
	if r.Command != "" || r.HeadersHelper != "" {
		r.readProcess()
	}
	if c == own {
		r.Surface = entry.Get("surface").Text()
	}
	ways := slices.DeleteFunc([]string{r.Command, r.URL, r.Surface}, func(s string) bool { return s == "" })
	switch {
	case len(ways) == 0:
		r.refuse(errors.New("its entry has no command or url"))
	case len(ways) > 1:
		r.refuse(errors.New("its entry has more than one of command, url and surface, and clients disagree on which wins"))
	}
	r.mapTemplates(func(_, name, template string) string {
		for _, ref := range references(template) {
			if strings.HasPrefix(ref.name, inputPrefix) && redact.SecretName(name) {
				r.secretInputs = append(r.secretInputs, ref.name)
			}
		}
		return template
	})
	s.declared, s.secretInputs, s.Problem = r.Launch, r.secretInputs, r.problem
}

func (r *entryReader) refuse(err error) { r.problem = cmp.Or(r.problem, err) }

// template reads a string that may hold the client's variables.
func (r *entryReader) template(n document.Node) string {
	text, err := r.syntax.translate(n.Text())
	r.refuse(err)
	for _, ref := range references(text) {
		if id, ok := strings.CutPrefix(ref.name, inputPrefix); ok {
			r.readInput(id)
		}
	}
	return text
}

// path reads a template in which VS Code takes a leading ~ for the home directory.
func (r *entryReader) path(n document.Node) string {
	text := r.template(n)
	if r.syntax == vscodeSyntax && (text == "~" || strings.HasPrefix(text, "~/")) {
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
		if input.Get("password").Flag(false) {
			r.secretInputs = append(r.secretInputs, inputPrefix+id)
		}
		if preset := input.Get("default"); preset.IsSet() {
			text, err := r.syntax.translate(preset.Text())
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
	if dir := path.Clean(r.Dir); dir == "." || dir == workspaceFolder {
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
		put(&r.Env, passed.Text(), r.variable(optionalPrefix, passed))
	}
	for name, value := range r.oneOf(entry, "env", "environment", "envs").Members() {
		switch {
		case name == "" || strings.Contains(name, "="):
			value.Failf("%q cannot be the name of a variable", name)
		case !value.IsSet():
			r.Unset = append(r.Unset, name)
		case r.syntax == vscodeSyntax && strings.EqualFold(name, "PATH"):
			put(&r.Env, name, "${PATH}${pathDelimiter}"+r.template(value))
		default:
			put(&r.Env, name, r.template(value))
		}
	}
}

// variable returns a reference to the variable that n names.
func (r *entryReader) variable(prefix string, n document.Node) string {
	if !variableName.MatchString(n.Text()) {
		n.Failf("%q must be the name of a variable", strings.Join(n.At.Tokens(), "."))
	}
	return "${" + prefix + n.Text() + "}"
}

func (r *entryReader) readRemote() {
	address := r.entry.Get("httpUrl")
	kind := r.oneOf(r.entry, "type", "transportType").Text()
	if r.client == gemini && address.IsSet() {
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
		header(name, r.variable(optionalPrefix, variable))
	}
	if variable := r.entry.Get("bearer_token_env_var"); variable.IsSet() {
		header("Authorization", "Bearer "+r.variable("", variable))
	}
	// The shell expands a helper's variables, not the client.
	r.HeadersHelper = escape(r.entry.Get("headersHelper").Text())
}

func put(m *map[string]string, key, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
