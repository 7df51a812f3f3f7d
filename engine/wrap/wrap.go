package wrap

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

const proxyName = "sentinel"

// wrapping is the making of a Plan that puts the servers behind the proxy.
type wrapping struct {
	*planner
	edits  []project.Edit
	served []*project.Server // all that the proxy will serve
}

// moveIn plans to move every server that a client starts into sentinel.yaml, and
// to leave that client an entry for the proxy.
func moveIn(p *project.Project) (*Plan, error) {
	pl, err := newPlanner(p)
	if err != nil {
		return nil, err
	}
	w := &wrapping{planner: pl, edits: slices.Clone(p.Settings.Wrapped)}
	w.served = slices.DeleteFunc(slices.Clone(p.Servers), func(s *project.Server) bool { return s.Disabled || s.NamesProxy() || s.Declared.Surface != "" })
	moving := map[string][]listing{}
	for _, d := range w.configs {
		for _, l := range w.listings(d) {
			if !l.Disabled && !l.NamesProxy() && w.movable(l) {
				moving[l.Name] = append(moving[l.Name], l)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(moving)) {
		w.adopt(w.Server(name), moving[name])
	}
	if w.refusals == nil {
		guests := map[*document.Draft][]*document.Draft{}
		for _, d := range w.configs {
			guests[w.hostOf(d)] = append(guests[w.hostOf(d)], d)
		}
		for _, d := range w.configs {
			w.wrap(d, guests[d])
		}
	}
	project.WriteWrapped(w.settings, w.edits)
	return w.finish(slices.Concat(project.Drafts{w.settings}, w.configs))
}

// adopt declares a server in sentinel.yaml, with the filters that its clients have.
func (w *wrapping) adopt(s *project.Server, listings []listing) {
	at, first := serverAt(s.Name), listings[0]
	if project.IsClients(s.Sources[0]) {
		portable := project.WithoutRoot(w.Root)
		launch := first.Declared.MapTemplates(func(_, _, template string) string { return portable(template) })
		for _, m := range document.InReadingOrder(clients.Sentinel.Spell(tree.NewObject(), clients.Launch{}, launch)) {
			w.settings.Set(at.Child(m.Name), m.Value)
		}
		w.record(project.Edit{File: project.SettingsFile, At: at})
	}
	filter, _ := filterOf(first.entry)
	if s.Exposure.HasFilter() || w.Proxied(s) && !project.IsClients(s.Sources[0]) {
		filter = s.Exposure
	}
	for _, l := range listings {
		// A filter that a person wrote in sentinel.yaml may be the stricter one.
		if wanted, _ := filterOf(l.entry); filter.WiderThan(wanted) || wanted.WiderThan(filter) && !s.Exposure.HasFilter() {
			w.refuse(l.Server, "its tool filter differs from the one that the proxy would apply for every client",
				"give it the same filter in each config, or write include_tools or exclude_tools for it in "+project.SettingsFile+" that no client's filter is stricter than")
		}
	}
	if !s.Exposure.HasFilter() {
		for _, m := range filter.Keys() {
			w.settings.Set(at.Child(m.Name), m.Value)
			w.record(project.Edit{File: project.SettingsFile, At: at.Child(m.Name)})
		}
	}
}

func serverAt(name string) tree.Pointer { return tree.Pointer("/servers").Child(name) }

func (w *wrapping) record(e project.Edit) {
	if !slices.Contains(w.edits, e) {
		w.edits = append(w.edits, e)
	}
}

func (w *wrapping) live(d *document.Draft) []listing {
	return slices.DeleteFunc(w.listings(d), func(l listing) bool { return l.Disabled })
}

// hostOf returns the file whose entry for the proxy stands in for the servers
// of d, or nil if it starts none. A second entry would list each tool twice.
func (w *wrapping) hostOf(d *document.Draft) *document.Draft {
	if len(w.live(d)) == 0 {
		return nil
	}
	hosts := slices.DeleteFunc(slices.Clone(w.configs), func(other *document.Draft) bool {
		return other != d && !clients.ReadWith(d.Name, other.Name) || len(w.live(other)) == 0
	})
	for _, host := range slices.Concat(project.Drafts{d}, hosts) {
		if slices.ContainsFunc(w.live(host), listing.NamesProxy) {
			return host
		}
	}
	return hosts[0]
}

// wrap puts the proxy, in one file, in the place of the servers that its guests start.
func (w *wrapping) wrap(host *document.Draft, guests []*document.Draft) {
	if len(guests) == 0 {
		return
	}
	var all, moving []listing
	for _, d := range guests { // the host comes first, or else has the entry already
		all, moving = append(all, w.listings(d)...), append(moving, slices.DeleteFunc(w.live(d), listing.NamesProxy)...)
	}
	i := slices.IndexFunc(w.live(host), listing.NamesProxy)
	if w.checkReach(host, all, i < 0); i < 0 {
		w.addProxy(host, all, moving)
	} else {
		w.refreshProxy(w.live(host)[i], moving)
	}
	for _, l := range moving {
		if l.file == host {
			w.cut(l)
		}
		w.Moves = append(w.Moves, Move{l.Name, l.file.Name})
		if strings.Contains(l.file.Name, "devcontainer") {
			w.note("with %s, the proxy starts inside the container, so install sentinel there", l.file.Name)
		}
	}
	// A member is put back exactly only behind another, or into an empty place.
	for _, l := range slices.Backward(moving) {
		if l.file != host {
			w.note("keep %s: its entry for the proxy stands in for the servers of %s too", host.Name, l.file.Name)
			w.cut(l)
		}
	}
}

func (w *wrapping) cut(l listing) {
	d := l.file
	w.edits = slices.DeleteFunc(w.edits, func(e project.Edit) bool { return e.File == d.Name && e.At == l.at })
	for d.Has(l.at) { // TOML may keep a server's tables apart
		text, after := d.Cut(l.at)
		w.checkText(l, text)
		w.record(project.Edit{File: d.Name, At: l.at, Cut: text, After: after})
	}
}

// proxyNameAmong returns the name that the proxy has in a file, or will have.
func proxyNameAmong(all []listing) string {
	if i := slices.IndexFunc(all, func(l listing) bool { return !l.Disabled && l.NamesProxy() }); i >= 0 {
		return all[i].Name
	}
	name := proxyName
	for slices.ContainsFunc(all, func(l listing) bool { return l.Name == name }) {
		name += "-proxy"
	}
	return name
}

func (w *wrapping) addProxy(d *document.Draft, all, moving []listing) {
	c, first, name := clients.ClientOf(d.Name), moving[0], proxyNameAmong(all)
	entry, launch := tree.NewObject(), clients.Launch{Command: "sentinel", Args: []string{"proxy"}, Env: forwarded(c, w.served)}
	if d.InList(first.at) {
		entry = entry.With("name", tree.NewString(name))
	}
	switch {
	case d.Name == ".github/mcp.json":
		entry = tree.Literal(`{"type": "local", "tools": ["*"]}`)
		launch.Env["HOME"] = "${HOME}" // Copilot CLI passes only PATH, and sign-ins are kept under HOME
	case d.Name == ".cursor/mcp.json": // Cursor promises no working directory
		launch.Args = append(launch.Args, "-C", vars.WorkspaceFolder)
	case c.Syntax == vars.Opencode:
		entry = tree.Literal(`{"type": "local"}`)
	case c.Syntax == vars.VSCode:
		entry = tree.Literal(`{"type": "stdio"}`)
	}
	at := first.at.Parent().Child(name)
	d.Insert(at, w.withTimeouts(c.Spell(entry, clients.Launch{}, launch), moving), first.Name)
	w.record(project.Edit{File: d.Name, At: at})
	if allowed := d.Root().Get("mcp", "allowed"); c == clients.Gemini && len(allowed.Texts()) > 0 && !slices.Contains(allowed.Texts(), name) {
		d.Insert(allowed.At.Child(name), tree.NewString(name), "")
		w.record(project.Edit{File: d.Name, At: allowed.At.Child(name)})
	}
}

// refreshProxy has an entry for the proxy forward what the servers now need.
func (w *wrapping) refreshProxy(proxy listing, moving []listing) {
	d, c, launch := proxy.file, clients.ClientOf(proxy.file.Name), proxy.Declared
	launch.Env = forwarded(c, w.served)
	for name, template := range proxy.Declared.Env {
		if w.ForwardsSafely(clients.Launch{Env: map[string]string{name: template}}) {
			launch.Env[name] = cmp.Or(launch.Env[name], template)
		}
	}
	entry := w.withTimeouts(c.Spell(proxy.entry.Value, proxy.Declared, launch), moving)
	if entry.Equal(proxy.entry.Value) {
		return
	}
	old := d.Replace(proxy.at, entry)
	if !slices.ContainsFunc(w.edits, func(e project.Edit) bool { return e.File == d.Name && e.At == proxy.at }) { // a person wrote it
		w.checkText(proxy, old)
		w.record(project.Edit{File: d.Name, At: proxy.at, Cut: old})
	}
}

// withTimeouts gives the proxy's entry the longest of each timeout among the servers that it replaces.
func (w *wrapping) withTimeouts(entry *tree.Value, moving []listing) *tree.Value {
	for _, l := range moving {
		for _, key := range document.TimeoutKeys {
			if timeout := l.entry.Get(key); timeout.IsSet() {
				if entry = entry.With(key, longer(entry.Get(key), timeout.Value)); len(w.served) > 1 {
					w.note("%s: the proxy's entry takes the longest %q, which now holds for every server", l.file.Name, key)
				}
			}
		}
	}
	return entry
}

// longer compares numbers, or opencode's maps of them.
func longer(a, b *tree.Value) *tree.Value {
	number := func(v *tree.Value) float64 {
		n, _ := strconv.ParseFloat(strings.Trim(v.String(), `"`), 64)
		return n
	}
	if a == nil || number(b) > number(a) {
		return b
	}
	for _, m := range b.Members() {
		a = a.With(m.Name, longer(a.Get(m.Name), m.Value))
	}
	return a
}
