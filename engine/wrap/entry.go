package wrap

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// entry is one server's entry in the draft of a client's file, as it was when it was read.
type entry struct {
	name    string
	server  *project.Server  // as this entry alone declares it, inside any wrapper
	wrapper *clients.Wrapper // nil if it has none
	client  *clients.Client
	file    *document.Draft
	node    document.Node
	at      tree.Pointer // ends in the name, even in a list
}

// isProxy reports whether the entry is enabled, and starts this project's proxy without declaring a server.
func (e entry) isProxy() bool { return !e.server.Disabled && e.server.IsProxyEntry() }

// proxyCall is how a wrapped entry starts the proxy.
type proxyCall struct {
	program string
	args    []string          // before "--", as the client spells them
	env     map[string]string // as templates
	passed  []string          // for "env_vars"
}

// wrap edits an entry that has no wrapper, so that it makes the call.
func (e entry) wrap(call proxyCall) {
	d, layout := e.file, e.client.LayoutOf(e.node)
	holder := layout.Holder.At
	isRemote := e.server.Declared.URL != ""
	for _, m := range layout.Holder.Get(layout.Env).Value.Members() {
		if isRemote || clients.SteersProxy(m.Name) {
			d.Rename(holder.Child(layout.Env).Child(m.Name), clients.EnvPrefix+m.Name)
		}
	}

	var env []document.Element
	args := items(call.args...)
	program := document.Quote(call.program)
	switch {
	case isRemote:
		env = e.takeURL()
		if layout.Command == "" {
			program = "[" + program + ", " + sources(args) + "]"
			args = nil
		}
		d.SetSource(holder.Child("command"), program)
	case layout.Command == "":
		args = slices.Concat(items(call.program), args, items("--"))
	default:
		command := document.Element{Source: d.Source(holder.Child(layout.Command))}
		args = append(args, document.Element{Source: document.Quote("--")}, command)
		d.SetSource(holder.Child(layout.Command), program)
	}
	d.Prepend(holder.Child(layout.Args), layout.Command, args...)

	for _, name := range slices.Sorted(maps.Keys(call.env)) {
		value := e.client.Syntax.FromTemplate(call.env[name])
		env = append(env, document.Element{Key: name, Source: document.Quote(value)})
	}
	d.Prepend(holder.Child("env_vars"), layout.Args, items(call.passed...)...)
	d.Prepend(holder.Child(layout.Env), layout.Args, env...)
}

// takeURL turns the URL of a remote server's entry into a command, and returns the variables that hold what it took.
func (e entry) takeURL() []document.Element {
	d := e.file
	var env []document.Element
	for _, key := range slices.Sorted(maps.Keys(clients.URLVariables)) {
		if url := e.node.Get(key); url.IsSet() && env == nil {
			env = append(env, document.Element{Key: clients.URLVariables[key], Source: d.Source(url.At)})
			d.Rename(url.At, "command")
		}
	}
	if kind := e.node.Get("type"); kind.IsSet() {
		env = append(env, document.Element{Key: clients.TypeVariable, Source: d.Source(kind.At)})
		d.SetSource(kind.At, document.Quote(e.client.LocalType()))
	}
	for _, key := range e.client.HiddenKeys() {
		if hidden := e.node.Get(key); hidden.Value != nil {
			d.Hide(hidden.At)
		}
	}
	return env
}

// unwrap undoes wrap, on an entry that has a wrapper.
func (e entry) unwrap() {
	d, w, layout := e.file, e.wrapper, e.client.LayoutOf(e.node)
	holder := layout.Holder.At
	env := layout.Holder.Get(layout.Env)
	var url, kind string
	var taken []string
	for _, m := range env.Value.Members() {
		template, isForProxy := w.Env[m.Name]
		own, prefixed := w.ServerVariable(m.Name)
		switch {
		case w.URLKey != "" && m.Name == clients.URLVariables[w.URLKey]:
			url = d.Source(env.At.Child(m.Name))
			taken = append(taken, m.Name)
		case w.URLKey != "" && m.Name == clients.TypeVariable:
			kind = d.Source(env.At.Child(m.Name))
			taken = append(taken, m.Name)
		case isForProxy && e.server.MayGiveProxy(m.Name, template):
			taken = append(taken, m.Name)
		case prefixed:
			defer d.Rename(env.At.Child(m.Name), own) // once the proxy's own variable of that name has gone
		}
	}
	d.Take(env.At, taken...)
	d.Take(holder.Child("env_vars"), slices.Collect(maps.Keys(w.Passed))...)

	args := holder.Child(layout.Args)
	switch {
	case w.URLKey != "":
		if layout.Command != "" {
			d.Take(args, indexes(w.Length)...)
		}
		e.restoreURL(url, kind)
	case layout.Command == "":
		d.Take(args, indexes(w.Length)...)
	default:
		d.SetSource(holder.Child(layout.Command), d.Source(args.Index(w.Length)))
		d.Take(args, indexes(w.Length+1)...)
	}
}

// restoreURL undoes takeURL. url and kind are sources, and kind is empty if the entry had no type.
func (e entry) restoreURL(url, kind string) {
	d, command := e.file, e.node.Get("command").At
	d.SetSource(command, url)
	d.Rename(command, e.wrapper.URLKey)
	if current := e.node.Get("type"); current.IsSet() && kind != "" {
		d.SetSource(current.At, kind)
	} else if current.IsSet() {
		d.Take(e.node.At, "type")
	}
	for _, key := range e.client.HiddenKeys() {
		if e.node.Get(document.HiddenPrefix+key).Value != nil {
			d.Reveal(e.node.At.Child(key))
		}
	}
}

// items returns strings as the items of a list.
func items(texts ...string) []document.Element {
	var elements []document.Element
	for _, text := range texts {
		elements = append(elements, document.Element{Source: document.Quote(text)})
	}
	return elements
}

func sources(elements []document.Element) string {
	var texts []string
	for _, e := range elements {
		texts = append(texts, e.Source)
	}
	return strings.Join(texts, ", ")
}

// indexes returns the names of the first n items of a list.
func indexes(n int) []string {
	var names []string
	for i := range n {
		names = append(names, strconv.Itoa(i))
	}
	return names
}
