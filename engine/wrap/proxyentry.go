package wrap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// proxyNameAmong returns the name that the proxy has among a client's entries, or else a free one for it.
func proxyNameAmong(entries []entry) string {
	if proxy := find(entries, entry.isProxy); proxy != nil {
		return proxy.name
	}
	name := "sentinel"
	for slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
		name += "-proxy"
	}
	return name
}

// addProxy inserts an entry for the proxy before the first of the entries that it replaces.
func (pl *planner) addProxy(d *document.Draft, name string, replaced []entry) {
	client := clients.ForFile(d.Name)
	first := replaced[0]

	launch := clients.Launch{Command: "sentinel", Args: []string{"proxy"}, Env: forwardedEnv(client, pl.served)}
	if client.Proxy.NeedsHome {
		launch.Env["HOME"] = "${HOME}"
	}
	if client.Proxy.NeedsDir {
		launch.Args = append(launch.Args, "-C", vars.WorkspaceFolder)
	}
	value := tree.NewObject()
	if client.Proxy.Base != "" {
		value = tree.Literal(client.Proxy.Base)
	} else if d.InList(first.at) {
		value = value.With("name", tree.NewString(name))
	}
	value = client.WriteLaunch(value, clients.Launch{}, launch)
	value = pl.withTimeouts(value, replaced)

	at := first.at.Parent().Child(name)
	d.Insert(at, value, first.name)
	pl.record(project.Edit{File: d.Name, At: at})
	if client.Proxy.AllowList != nil {
		pl.addToAllowList(d, client.Proxy.AllowList, name)
	}
}

// addToAllowList adds the proxy to a client's list of the servers that may start. An empty list allows all.
func (pl *planner) addToAllowList(d *document.Draft, keys []string, name string) {
	list := d.Root().Get(keys...)
	allowed := list.Texts()
	if len(allowed) == 0 || slices.Contains(allowed, name) {
		return
	}
	at := list.At.Child(name)
	d.Insert(at, tree.NewString(name), "")
	pl.record(project.Edit{File: d.Name, At: at})
}

// updateProxy has an existing entry for the proxy forward the variables that the servers now need.
func (pl *planner) updateProxy(proxy entry, replaced []entry) {
	old := proxy.server.Declared
	new := old
	new.Env = forwardedEnv(proxy.client, pl.served)
	for name, template := range old.Env {
		if pl.project.ForwardsSafely(clients.Launch{Env: map[string]string{name: template}}) {
			new.Env[name] = cmp.Or(new.Env[name], template)
		}
	}
	value := proxy.client.WriteLaunch(proxy.node.Value, old, new)
	value = pl.withTimeouts(value, replaced)
	if value.Equal(proxy.node.Value) {
		return
	}
	oldText := proxy.file.Replace(proxy.at, value)
	writtenByHand := !slices.ContainsFunc(pl.edits, proxy.isTargetOf)
	if writtenByHand {
		pl.checkCutText(proxy, oldText)
		pl.record(project.Edit{File: proxy.file.Name, At: proxy.at, Cut: oldText})
	}
}

// forwardedEnv returns the "env" of the proxy's entry. Most clients pass on only a part of
// their environment, so the entry must name each variable that a server behind the proxy uses.
func forwardedEnv(c *clients.Client, servers []*project.Server) map[string]string {
	env := map[string]string{}
	canForward := c.Syntax != vars.Plain || c.NamesVariables
	if c.Proxy.InheritsEnv || !canForward {
		return env
	}
	var refs []vars.Reference
	for _, s := range servers {
		refs = append(refs, s.EnvReferences()...)
	}
	for _, ref := range refs {
		name := project.EnvVariable(ref.Name)
		if name == "PATH" || name == "HOME" || name == "CLAUDE_PROJECT_DIR" {
			continue
		}
		if c.NamesVariables {
			env[name] = "${" + vars.OptionalPrefix + name + "}"
			continue
		}
		if name != ref.Name || ref.HasDefault && !c.Syntax.HasDefaults() {
			continue // the variable may be unset, and the client might forward it as empty
		}
		defaultsDiffer := env[name] != "" && env[name] != ref.String()
		if defaultsDiffer || project.AffectsProxy(name) {
			env[name] = "${" + name + "}" // each server applies its own default
		} else {
			env[name] = ref.String()
		}
	}
	if withheld := c.Proxy.WithholdsOnly; withheld != nil {
		// This client would forward an unset variable as empty, to which no default
		// applies. So a variable that it passes on unasked is better left out.
		for _, ref := range refs {
			if ref.HasDefault && env[ref.Name] == "${"+ref.Name+"}" && !withheld.MatchString(ref.Name) {
				delete(env, ref.Name)
			}
		}
	}
	return env
}

// withTimeouts gives the proxy's entry the longest of each timeout among the entries that it replaces.
func (pl *planner) withTimeouts(proxy *tree.Value, replaced []entry) *tree.Value {
	for _, e := range replaced {
		for _, key := range document.TimeoutKeys {
			timeout := e.node.Get(key)
			if !timeout.IsSet() {
				continue
			}
			proxy = proxy.With(key, longerTimeout(proxy.Get(key), timeout.Value))
			if len(pl.served) > 1 {
				pl.plan.addNote("%s: the proxy's entry takes the longest %q, which now holds for every server",
					e.file.Name, key)
			}
		}
	}
	return proxy
}

// longerTimeout returns the larger of two numbers. opencode's maps of timeouts are merged key by key.
func longerTimeout(a, b *tree.Value) *tree.Value {
	number := func(v *tree.Value) float64 {
		n, _ := strconv.ParseFloat(strings.Trim(v.String(), `"`), 64) // zero for a map
		return n
	}
	if a == nil || number(b) > number(a) {
		return b
	}
	for _, m := range b.Members() {
		a = a.With(m.Name, longerTimeout(a.Get(m.Name), m.Value))
	}
	return a
}
