package project

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

const proxyName = "sentinel"

// wrapping is the making of a Plan that puts the servers behind the proxy.
type wrapping struct {
	*planner
	edits  []edit
	served []*Server // all that the proxy will serve
}

// Wrap plans to move every server that a client starts into sentinel.yaml, and
// to leave that client an entry for the proxy. It writes nothing. What it would
// not preserve is reported as joined Refusals.
func (p *Project) Wrap() (*Plan, error) {
	pl, err := p.planner()
	if err != nil {
		return nil, err
	}
	w := &wrapping{planner: pl, edits: slices.Clone(p.Settings.wrapped)}
	w.served = slices.DeleteFunc(slices.Clone(p.Servers), func(s *Server) bool { return s.Disabled || s.namesProxy() || s.declared.Surface != "" })
	moving := map[string][]listing{}
	for _, d := range w.configs {
		for _, l := range w.listings(d) {
			if !l.Disabled && !l.namesProxy() && w.movable(l) {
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
	writeWrapped(w.settings, w.edits)
	return w.finish(slices.Concat(drafts{w.settings}, w.configs))
}

// adopt declares a server in sentinel.yaml, with the filters that its clients have.
func (w *wrapping) adopt(s *Server, listings []listing) {
	at, first := serverAt(s.Name), listings[0]
	if isClients(s.Sources[0]) {
		portable := withoutRoot(w.Root)
		launch := first.declared.mapTemplates(func(_, _, template string) string { return portable(template) })
		for _, m := range document.InReadingOrder(own.spell(tree.NewObject(), Launch{}, launch)) {
			w.settings.Set(at.Child(m.Name), m.Value)
		}
		w.record(edit{file: SettingsFile, at: at})
	}
	filter, _ := filterOf(first.entry)
	if s.Exposure.filters() || w.Proxied(s) && !isClients(s.Sources[0]) {
		filter = s.Exposure
	}
	for _, l := range listings {
		// A filter that a person wrote in sentinel.yaml may be the stricter one.
		if wanted, _ := filterOf(l.entry); filter.widerThan(wanted) || wanted.widerThan(filter) && !s.Exposure.filters() {
			w.refuse(l.Server, "its tool filter differs from the one that the proxy would apply for every client",
				"give it the same filter in each config, or write include_tools or exclude_tools for it in "+SettingsFile+" that no client's filter is stricter than")
		}
	}
	if !s.Exposure.filters() {
		for _, m := range filter.keys() {
			w.settings.Set(at.Child(m.Name), m.Value)
			w.record(edit{file: SettingsFile, at: at.Child(m.Name)})
		}
	}
}

func serverAt(name string) tree.Pointer { return tree.Pointer("/servers").Child(name) }

func (w *wrapping) record(e edit) {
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
		return other != d && !readWith(d.Name, other.Name) || len(w.live(other)) == 0
	})
	for _, host := range slices.Concat(drafts{d}, hosts) {
		if slices.ContainsFunc(w.live(host), listing.namesProxy) {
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
		all, moving = append(all, w.listings(d)...), append(moving, slices.DeleteFunc(w.live(d), listing.namesProxy)...)
	}
	i := slices.IndexFunc(w.live(host), listing.namesProxy)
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
	w.edits = slices.DeleteFunc(w.edits, func(e edit) bool { return e.file == d.Name && e.at == l.at })
	for d.Has(l.at) { // TOML may keep a server's tables apart
		text, after := d.Cut(l.at)
		w.checkText(l, text)
		w.record(edit{d.Name, l.at, text, after})
	}
}

// proxyNameAmong returns the name that the proxy has in a file, or will have.
func proxyNameAmong(all []listing) string {
	if i := slices.IndexFunc(all, func(l listing) bool { return !l.Disabled && l.namesProxy() }); i >= 0 {
		return all[i].Name
	}
	name := proxyName
	for slices.ContainsFunc(all, func(l listing) bool { return l.Name == name }) {
		name += "-proxy"
	}
	return name
}

func (w *wrapping) addProxy(d *document.Draft, all, moving []listing) {
	c, first, name := clientOf(d.Name), moving[0], proxyNameAmong(all)
	entry, launch := tree.NewObject(), Launch{Command: "sentinel", Args: []string{"proxy"}, Env: c.forwarded(w.served)}
	if d.InList(first.at) {
		entry = entry.With("name", tree.NewString(name))
	}
	switch {
	case d.Name == ".github/mcp.json":
		entry = tree.Literal(`{"type": "local", "tools": ["*"]}`)
		put(&launch.Env, "HOME", "${HOME}") // Copilot CLI passes only PATH, and sign-ins are kept under HOME
	case d.Name == ".cursor/mcp.json": // Cursor promises no working directory
		launch.Args = append(launch.Args, "-C", workspaceFolder)
	case c.syntax == opencodeSyntax:
		entry = tree.Literal(`{"type": "local"}`)
	case c.syntax == vscodeSyntax:
		entry = tree.Literal(`{"type": "stdio"}`)
	}
	at := first.at.Parent().Child(name)
	d.Insert(at, w.withTimeouts(c.spell(entry, Launch{}, launch), moving), first.Name)
	w.record(edit{file: d.Name, at: at})
	if allowed := d.Root().Get("mcp", "allowed"); c == gemini && len(allowed.Texts()) > 0 && !slices.Contains(allowed.Texts(), name) {
		d.Insert(allowed.At.Child(name), tree.NewString(name), "")
		w.record(edit{file: d.Name, at: allowed.At.Child(name)})
	}
}

// refreshProxy has an entry for the proxy forward what the servers now need.
func (w *wrapping) refreshProxy(proxy listing, moving []listing) {
	d, c, launch := proxy.file, clientOf(proxy.file.Name), proxy.declared
	launch.Env = c.forwarded(w.served)
	for name, template := range proxy.declared.Env {
		if w.forwardsSafely(Launch{Env: map[string]string{name: template}}) {
			put(&launch.Env, name, cmp.Or(launch.Env[name], template))
		}
	}
	entry := w.withTimeouts(c.spell(proxy.entry.Value, proxy.declared, launch), moving)
	if entry.Equal(proxy.entry.Value) {
		return
	}
	old := d.Replace(proxy.at, entry)
	if !slices.ContainsFunc(w.edits, func(e edit) bool { return e.file == d.Name && e.at == proxy.at }) { // a person wrote it
		w.checkText(proxy, old)
		w.record(edit{file: d.Name, at: proxy.at, cut: old})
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
