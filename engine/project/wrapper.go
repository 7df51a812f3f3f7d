package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// The lock holds the launch inside a wrapped entry, and not the wrapper around it. So a wrapper
// is seen through only if it leaves the config no say in what the proxy runs or enforces.

// WrapperError is the problem of a wrapped entry whose wrapper cannot be trusted.
type WrapperError struct{ Fault string }

func (e *WrapperError) Error() string {
	return "its entry " + e.Fault + `: run "sentinel wrap" to mend it`
}

// wrapperFault returns why an entry's wrapper cannot be trusted, or "". s must have the launch inside the entry.
func (s *Server) wrapperFault(c *clients.Client, entry document.Node, w *clients.Wrapper) string {
	var flags []string
	for _, flag := range w.Flags {
		template, _ := c.Syntax.ToTemplate(flag) // only the value of -C is compared
		flags = append(flags, template)
	}
	has := func(key string) bool { return entry.Get(key).IsSet() }
	switch {
	case !IsThisProgram(w.Program):
		return "starts another program than this sentinel"
	case w.Server != s.Name && !strings.HasPrefix(w.Server, s.Name+"@"):
		return "starts the proxy of another server"
	case !s.AreSafeFlags(flags):
		return "gives the proxy other flags than --monitor, --agent and --conversation"
	case slices.ContainsFunc(slices.Collect(maps.Keys(clients.URLVariables)), has):
		return "has a URL beside the proxy, which a client may prefer"
	case w.URLKey != "" && (has("cwd") || has("envFile")):
		return "gives the proxy a cwd or an envFile"
	}
	if name := s.variableForProxy(c.LayoutOf(entry), w); name != "" {
		return fmt.Sprintf("sets %s for the proxy itself", name)
	}
	return ""
}

// variableForProxy returns a variable by which a wrapped entry could steer the proxy, or "".
func (s *Server) variableForProxy(layout clients.Layout, w *clients.Wrapper) string {
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		if !s.MayGiveProxy(name, w.Env[name]) {
			return name
		}
	}
	if w.URLKey != "" {
		return "" // all of its variables are in w.Env, or have the prefix
	}
	for _, m := range layout.Holder.Get(layout.Env).Value.Members() {
		_, checked := w.Env[m.Name]
		_, prefixed := w.ServerVariable(m.Name)
		if !checked && !prefixed && clients.SteersProxy(m.Name) {
			return m.Name
		}
	}
	if s.Declared.EnvFile != "" {
		values, _ := newExpander(s).readEnvFile() // a file that cannot be read keeps the server from starting
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if clients.SteersProxy(name) {
				return name + " in its envFile"
			}
		}
	}
	return ""
}

// MayGiveProxy reports whether the server's wrapped entry may set a variable for the proxy. It may forward one of the
// client's, with a default only if the launch has that default too.
func (s *Server) MayGiveProxy(name, template string) bool {
	ref, isReference := vars.SoleReference(template)
	switch {
	case onlyTightens(name, template), name == "HOME" && template == "${HOME}":
		return true
	case !isReference || EnvVariable(ref.Name) != name || affectsProxy(ref.Name):
		return false
	default:
		return ref.Name == name && !ref.HasDefault || slices.Contains(s.Declared.References(), ref)
	}
}

// IsWrapped reports whether a client starts the server through a proxy of its own.
func (s *Server) IsWrapped() bool {
	return slices.ContainsFunc(s.declarations, func(d declaration) bool { return d.source.Wrapped && !d.disabled })
}

// ServerAt returns the server that an entry of a config declares, or nil.
func (p *Project) ServerAt(file string, at tree.Pointer) *Server {
	for _, s := range p.Servers {
		if slices.ContainsFunc(s.declarations, func(d declaration) bool { return d.source.File == file && d.at == at }) {
			return s
		}
	}
	return nil
}

// Unguarded is an entry through which calls reach a server without the policy, or without the conversation's taint.
type Unguarded struct {
	Source Source
	Server string // empty for a proxy that fronts all servers
	How    string // what the entry's file does, such as "starts the proxy with --monitor"
}

// NewlyUnguarded returns the entries that have gained --monitor or --conversation, or lost their wrapper.
// oldText returns what a config held before, or nil.
func (p *Project) NewlyUnguarded(oldText func(file string) []byte) []Unguarded {
	var found []Unguarded
	oldModes := map[string]map[string]proxyMode{} // by file
	compare := func(server string, d declaration) {
		file := d.source.File
		if d.disabled || d.source.External || !d.source.isClientConfig() {
			return
		}
		if oldModes[file] == nil {
			oldModes[file] = d.modesIn(p.Root, oldText(file))
		}
		if how := d.proxyMode().looserThan(oldModes[file][d.name]); how != "" {
			found = append(found, Unguarded{Source: d.source, Server: server, How: how})
		}
	}
	for _, proxy := range p.bareProxies {
		compare(proxy.server, proxy.declaration)
	}
	for _, s := range p.Servers {
		for _, d := range s.declarations {
			compare(s.Name, d)
		}
	}
	return found
}

// looserThan says how an entry protects less than it did, or returns "".
func (m proxyMode) looserThan(old proxyMode) string {
	switch {
	case old.proxied && !m.proxied:
		return "no longer starts this server through the proxy"
	case m.monitors && !old.monitors:
		return "starts the proxy with --monitor, so the policy is not enforced"
	case m.conversation != old.conversation:
		return "gives the proxy another conversation, so it may not see the taint from other servers"
	default:
		return ""
	}
}

// modesIn returns the modes of the entries in a version of d's file, by their names.
func (d declaration) modesIn(projectRoot string, text []byte) map[string]proxyMode {
	modes := map[string]proxyMode{}
	root, err := document.Parse(text, d.source.File, d.client.WantedKeys())
	if err != nil {
		return modes
	}
	for _, entry := range d.client.Entries(root, projectRoot) {
		var old declaration
		_, old.wrapper = d.client.SeeThrough(entry.Node)
		old.launch, _, _ = d.client.ReadLaunch(entry.Node)
		modes[entry.Name] = old.proxyMode()
	}
	return modes
}
