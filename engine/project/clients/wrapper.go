package clients

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// A wrapped entry starts the proxy for one server, and still holds that server's launch:
//
//   - A command follows "sentinel proxy --server NAME --".
//   - A URL and its type are in the environment, since a URL may hold a secret. The headers stay where they are.
//   - A variable of the server's that would steer the proxy has EnvPrefix before its name.
//   - A key that must not apply to the proxy is hidden from the client, as [document.HiddenPrefix] describes.
const (
	EnvPrefix          = "SENTINEL_ENV_"
	TypeVariable       = "SENTINEL_TYPE"
	QuarantineVariable = "SENTINEL_ENFORCE_QUARANTINE"
)

// URLVariables gives, for each key of a URL, the variable that holds the URL in a wrapped entry.
var URLVariables = map[string]string{
	"url": "SENTINEL_URL", "httpUrl": "SENTINEL_HTTP_URL", "serverUrl": "SENTINEL_SERVER_URL", "uri": "SENTINEL_URI",
}

// LocatingVariables tell the proxy where the state directory and the project are. Codex passes them on only if asked.
var LocatingVariables = []string{"SENTINEL_STATE_DIR", "XDG_STATE_HOME", "PWD"}

var steersProxy = lazyregexp.New(
	`(?i)^(?:HOME|USERPROFILE|(?:LOCAL)?APPDATA|PATH|PATHEXT|PWD|(?:SENTINEL|XDG|GIT|LD|DYLD)_.*)$`)

// SteersProxy reports whether a variable has a say in which program the proxy is, where
// it finds its state, what git tells it about a checkout, or what it enforces.
func SteersProxy(name string) bool { return steersProxy.MatchString(name) }

// IsSentinel reports whether a command is named as Sentinel's program is.
func IsSentinel(command string) bool {
	return strings.TrimSuffix(command[strings.LastIndexAny(command, `/\`)+1:], ".exe") == "sentinel"
}

// Layout says under which keys an entry keeps its command line and environment.
type Layout struct {
	Holder  document.Node // the entry, or the object that an older Zed has for its command
	Command string        // empty if the program is the first item of Args
	Args    string
	Env     string
}

// LayoutOf returns the layout that an entry has, or will have once it is given a command.
func (c *Client) LayoutOf(entry document.Node) Layout {
	l := Layout{Holder: entry, Command: "command", Args: "args", Env: cmp.Or(c.envKey, "env")}
	switch command := entry.Get("command"); {
	case command.Value.Kind() == tree.Object:
		l.Holder, l.Command = command, "path"
	case command.Value.Kind() == tree.Array, !command.IsSet() && c.commandIsList:
		l.Command, l.Args = "", "command"
	case !command.IsSet() && entry.Get("cmd").IsSet():
		l.Command = "cmd"
	}
	return l
}

// Wrapper is the part of a wrapped entry that belongs to the proxy.
type Wrapper struct {
	Program string
	Server  string   // the value of --server
	Flags   []string // the other arguments of the proxy
	Length  int      // how many items of the list of arguments are not the server's program or its arguments
	URLKey  string   // under which a remote server's entry had its URL; empty for a local server

	Env    map[string]string // the proxy's own variables, as templates, other than the URL and its type
	Passed map[string]string // the proxy's own items of "env_vars", by their index
}

// ServerVariable returns the name under which the server gets a variable of the entry, and whether that differs.
// A local server's variable has the prefix only if it needs it, so that no variable can be in an entry twice.
func (w *Wrapper) ServerVariable(name string) (_ string, prefixed bool) {
	own, prefixed := strings.CutPrefix(name, EnvPrefix)
	if prefixed && (w.URLKey != "" || SteersProxy(own)) {
		return own, true
	}
	return name, false
}

// SeeThrough returns a wrapped entry as it would be without its wrapper, and that wrapper. Any other entry is returned
// as it is, with nil. SeeThrough does not judge whether the wrapper can be trusted.
func (c *Client) SeeThrough(entry document.Node) (document.Node, *Wrapper) {
	layout := c.LayoutOf(entry)
	holder := layout.Holder.Value
	line := holder.Get(layout.Args).Items()
	if layout.Command != "" {
		line = slices.Insert(slices.Clone(line), 0, holder.Get(layout.Command))
	}
	w, launch := readWrapper(line)
	if w == nil {
		return entry, nil
	}
	env := holder.Get(layout.Env)
	for key, variable := range URLVariables {
		if len(launch) == 0 && env.Get(variable) != nil {
			w.URLKey = max(w.URLKey, key) // any other stays in Env, where it is not trusted
		}
	}
	switch {
	case w.URLKey != "":
		holder = holder.With(layout.Command, nil).With(layout.Args, nil).
			With(w.URLKey, env.Get(URLVariables[w.URLKey])).With("type", env.Get(TypeVariable))
		env = env.With(URLVariables[w.URLKey], nil).With(TypeVariable, nil)
		for _, key := range c.HiddenKeys() {
			if hidden := holder.Get(document.HiddenPrefix + key); hidden != nil {
				holder = holder.With(key, hidden)
			}
		}
	case len(launch) == 0:
		return entry, nil // the launch is declared elsewhere
	case layout.Command == "":
		holder = holder.With(layout.Args, tree.NewArray(launch...))
	default:
		holder = holder.With(layout.Command, launch[0]).With(layout.Args, tree.NewArray(launch[1:]...))
	}
	if layout.Command != "" {
		w.Length--
	}
	holder = holder.With(layout.Env, w.takeEnv(c.Syntax, env))
	holder = holder.With("env_vars", w.takePassed(holder.Get("env_vars")))
	if layout.Holder.At != entry.At {
		holder = entry.Value.With("command", holder)
	}
	entry.Value = holder
	return entry, w
}

// readWrapper takes a command line apart, into "sentinel proxy --server NAME ..." and what follows "--".
func readWrapper(line []*tree.Value) (_ *Wrapper, launch []*tree.Value) {
	if len(line) < 2 || !IsSentinel(line[0].Text()) || line[1].Text() != "proxy" {
		return nil, nil
	}
	w := &Wrapper{Program: line[0].Text(), Length: len(line)}
	for i, word := range line[2:] {
		if word.Text() == "--" {
			w.Length = i + 3
			break
		}
		w.Flags = append(w.Flags, word.Text())
	}
	i := slices.Index(w.Flags, "--server")
	if i < 0 || i == len(w.Flags)-1 {
		return nil, nil
	}
	w.Server = w.Flags[i+1]
	w.Flags = slices.Delete(w.Flags, i, i+2)
	return w, line[w.Length:]
}

// takeEnv keeps the proxy's variables in w, and returns the server's under their own names.
func (w *Wrapper) takeEnv(syntax vars.Syntax, env *tree.Value) *tree.Value {
	if env.Kind() != tree.Object {
		return env
	}
	w.Env = map[string]string{}
	own := tree.NewObject()
	for _, m := range env.Members() {
		template, _ := syntax.ToTemplate(m.Value.Text()) // a variable that cannot be supplied is not trusted either
		name, prefixed := w.ServerVariable(m.Name)
		isForProxy := m.Name == QuarantineVariable || m.Name == "HOME" && template == "${HOME}"
		if !prefixed && (w.URLKey != "" || isForProxy) {
			w.Env[m.Name] = template
		} else {
			own = own.With(name, m.Value)
		}
	}
	return own
}

// takePassed keeps the proxy's items of "env_vars" in w, and returns the server's. A name may be there for both.
func (w *Wrapper) takePassed(list *tree.Value) *tree.Value {
	if list.Kind() != tree.Array {
		return list
	}
	w.Passed = map[string]string{}
	var own []*tree.Value
	seen := map[string]bool{}
	for i, item := range list.Items() {
		name := item.Text()
		isForProxy := slices.Contains(LocatingVariables, name) || strings.HasPrefix(name, "SENTINEL_")
		if w.URLKey != "" || isForProxy && !seen[name] {
			w.Passed[strconv.Itoa(i)] = name
		} else {
			own = append(own, item)
		}
		seen[name] = true
	}
	return tree.NewArray(own...)
}

// HiddenKeys returns the keys of a remote server's entry that are hidden from the client once it is wrapped.
func (c *Client) HiddenKeys() []string {
	return append([]string{"cwd", "envFile"}, c.remoteOnlyKeys...)
}

// LocalType returns the "type" of an entry that has a command.
func (c *Client) LocalType() string { return cmp.Or(c.localType, "stdio") }
