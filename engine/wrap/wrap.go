package wrap

import (
	"errors"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/internal/hint"
)

// PlanWrap plans to put the servers of the project that dir belongs to behind the proxy.
func PlanWrap(dir string) (*Plan, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	if len(p.Servers) == 0 {
		return nil, hint.With(baseline.ErrNoServers, "add one to a client's config in the project, such as .mcp.json")
	}
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, err
	}
	pl, err := newPlanner(p)
	if err != nil {
		return nil, err
	}
	plan, err := pl.wrap()
	if err != nil {
		return nil, err
	}
	if plan.Changes != nil {
		plan.noteUnserved(lock)
		plan.notePublished()
	}
	return plan, nil
}

// wrap copies the servers into sentinel.yaml, and then replaces them with the proxy in each client's file.
func (pl *planner) wrap() (*Plan, error) {
	pl.edits = slices.Clone(pl.project.Settings.Wrapped)
	for _, s := range pl.project.Servers {
		if !s.Disabled && !s.IsProxyEntry() && s.Declared.Surface == "" {
			pl.served = append(pl.served, s)
		}
	}
	moving := pl.movableEntries()
	for _, name := range slices.Sorted(maps.Keys(moving)) {
		pl.addToSettings(pl.project.Server(name), moving[name])
	}
	if pl.refusals != nil {
		return nil, errors.Join(pl.refusals...)
	}
	hosted := map[*document.Draft][]*document.Draft{}
	for _, d := range pl.configs {
		if host := pl.hostOf(d); host != nil {
			hosted[host] = append(hosted[host], d)
		}
	}
	for _, host := range pl.configs {
		if hosted[host] != nil {
			pl.replaceWithProxy(host, hosted[host])
		}
	}
	project.WriteWrapped(pl.settings, pl.edits)
	return pl.finish(slices.Concat(project.Drafts{pl.settings}, pl.configs))
}

// movableEntries returns the entries of the servers that clients start, by name. It refuses those that cannot move.
func (pl *planner) movableEntries() map[string][]entry {
	movable := map[string][]entry{}
	for _, d := range pl.configs {
		for _, e := range pl.entries(d) {
			if !e.isServer() {
				continue
			}
			before := len(pl.refusals)
			pl.checkMovable(e)
			if len(pl.refusals) == before {
				movable[e.name] = append(movable[e.name], e)
			}
		}
	}
	return movable
}

// addToSettings declares a server in sentinel.yaml, with the tool filter that its clients' entries have.
func (pl *planner) addToSettings(s *project.Server, entries []entry) {
	at := serverAt(s.Name)
	isNew := !s.InSettings()
	if isNew {
		withoutRoot := project.WithoutRoot(pl.project.Root)
		launch := entries[0].server.Declared.MapTemplates(func(_, _, template string) string {
			return withoutRoot(template)
		})
		value := clients.Sentinel.WriteLaunch(tree.NewObject(), clients.Launch{}, launch)
		for _, m := range document.InReadingOrder(value) {
			pl.settings.Set(at.Child(m.Name), m.Value)
		}
		pl.record(project.Edit{File: project.SettingsFile, At: at})
	}

	filter, _ := toolFilter(entries[0].node)
	if s.Exposure.HasFilter() || !isNew && pl.project.Proxied(s) {
		filter = s.Exposure
	}
	for _, e := range entries {
		clientFilter, _ := toolFilter(e.node)
		// A filter that a person wrote in sentinel.yaml may be the stricter one.
		if filter.WiderThan(clientFilter) || clientFilter.WiderThan(filter) && !s.Exposure.HasFilter() {
			pl.refuse(e.server, "its tool filter differs from the one that the proxy would apply for every client",
				"give it the same filter in each config, or write include_tools or exclude_tools for it in "+
					project.SettingsFile+" that no client's filter is stricter than")
		}
	}
	if !s.Exposure.HasFilter() {
		for _, m := range filter.Keys() {
			pl.settings.Set(at.Child(m.Name), m.Value)
			pl.record(project.Edit{File: project.SettingsFile, At: at.Child(m.Name)})
		}
	}
}

// record notes an edit for unwrap to undo.
func (pl *planner) record(edit project.Edit) {
	if !slices.Contains(pl.edits, edit) {
		pl.edits = append(pl.edits, edit)
	}
}

// hostOf returns the file whose entry for the proxy will stand in for the servers of d, or nil if d starts none.
// Files that one client reads together share a host, since a second entry would list each tool twice.
func (pl *planner) hostOf(d *document.Draft) *document.Draft {
	startsAny := func(d *document.Draft) bool {
		return slices.ContainsFunc(pl.entries(d), func(e entry) bool { return !e.server.Disabled })
	}
	if !startsAny(d) {
		return nil
	}
	var candidates []*document.Draft
	for _, other := range pl.configs {
		if other == d || clients.ReadTogether(d.Name, other.Name) && startsAny(other) {
			candidates = append(candidates, other)
		}
	}
	// A file that has the proxy already is preferred, and d before the others.
	for _, host := range slices.Concat([]*document.Draft{d}, candidates) {
		if slices.ContainsFunc(pl.entries(host), entry.isProxy) {
			return host
		}
	}
	return candidates[0]
}

// replaceWithProxy gives host an entry for the proxy, and cuts the servers out of the files that it stands in for.
// Either host is the first of those files, or it has the entry already.
func (pl *planner) replaceWithProxy(host *document.Draft, files []*document.Draft) {
	var all, moving []entry
	for _, d := range files {
		all = append(all, pl.entries(d)...)
	}
	for _, e := range all {
		if e.isServer() {
			moving = append(moving, e)
		}
	}
	proxy := find(pl.entries(host), entry.isProxy)
	pl.checkNewlyReached(host, all, proxy != nil)
	if proxy == nil {
		pl.addProxy(host, proxyNameAmong(all), moving)
	} else {
		pl.updateProxy(*proxy, moving)
	}

	for _, e := range moving {
		if e.file == host {
			pl.cut(e)
		}
		pl.plan.Moves = append(pl.plan.Moves, Move{Server: e.name, File: e.file.Name})
		if e.client.Proxy.InContainer {
			pl.plan.addNote("with %s, the proxy starts inside the container, so install sentinel there", e.file.Name)
		}
	}
	// A member is pasted back exactly only behind another, or into an empty place.
	// The host has the proxy's entry for that, and the other files are cut from their end.
	for _, e := range slices.Backward(moving) {
		if e.file != host {
			pl.plan.addNote("keep %s: its entry for the proxy stands in for the servers of %s too",
				host.Name, e.file.Name)
			pl.cut(e)
		}
	}
}

// cut takes an entry out of its file, and records its text in place of any that an earlier wrap recorded.
func (pl *planner) cut(e entry) {
	pl.edits = slices.DeleteFunc(pl.edits, e.isTargetOf)
	for e.file.Has(e.at) { // TOML may keep a server's tables apart
		text, after := e.file.Cut(e.at)
		pl.checkCutText(e, text)
		pl.record(project.Edit{File: e.file.Name, At: e.at, Cut: text, After: after})
	}
}

func (e entry) isTargetOf(edit project.Edit) bool { return edit.File == e.file.Name && edit.At == e.at }
