package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Unwrap plans to undo Wrap, and to keep what has been edited since. It writes
// nothing. What it would not preserve is reported as joined Refusals.
func (p *Project) Unwrap() (*Plan, error) {
	pl, err := p.planner()
	if err != nil {
		return nil, err
	}
	started := map[string][]listing{}
	for _, d := range pl.configs {
		pl.restore(d)
		for _, l := range pl.listings(d) {
			started[l.Name] = append(started[l.Name], l)
		}
	}
	writeWrapped(pl.settings, nil)
	for _, e := range slices.Backward(p.Settings.wrapped) {
		if path := e.at.Tokens(); e.file == SettingsFile && len(path) > 1 && path[0] == "servers" && started[path[1]] != nil {
			pl.disown(e.at, started[path[1]])
		}
	}
	plan, err := pl.finish(slices.Concat(pl.configs, drafts{pl.settings}))
	if err != nil || plan.Changes == nil {
		return plan, err
	}
	for _, proxy := range plan.Result.proxies {
		pl.note("%s still starts the proxy, by an entry that wrap did not write there", proxy.File)
	}
	if plan.Result.proxies != nil {
		return plan, nil
	}
	for _, s := range plan.Result.Servers {
		if started[s.Name] == nil && !s.Disabled && s.declared.Surface == "" {
			pl.note("%s stays in %s, where no client reaches it", s.Name, SettingsFile)
		} else if s.Exposure.filters() || s.Exposure.Prefix != "" {
			pl.note("%s keeps a filter or a prefix in %s, which only the proxy applies", s.Name, SettingsFile)
		}
	}
	return plan, plan.removeHook()
}

// restore undoes the edits to one client's file.
func (pl *planner) restore(d *document.Draft) {
	before := pl.listings(d)
	listed := func(all []listing, at tree.Pointer) int {
		return slices.IndexFunc(all, func(l listing) bool { return l.at == at })
	}
	var pasted []tree.Pointer
	for _, e := range slices.Backward(pl.Settings.wrapped) {
		s, i := pl.Server(e.at.Last()), listed(before, e.at)
		switch {
		case e.file != d.Name || !d.HasPlace(e.at):
		case e.added() && i < 0:
			d.Drop(e.at) // a name in a list
			if j := slices.IndexFunc(before, func(l listing) bool { return !l.Disabled && l.namesProxy() && l.at.Parent() == e.at.Parent() }); j >= 0 {
				d.Drop(before[j].at) // it has been renamed
			}
		case e.added():
			if before[i].runsProxy() { // otherwise it has been made a server
				d.Drop(e.at)
			}
		case i >= 0 && before[i].runsProxy():
			d.Overwrite(e.at, e.cut)
		case i >= 0 || s == nil || s.Disabled: // it has been put back, removed or switched off since
		default:
			d.Paste(e.at, e.cut, e.after)
			pasted = append(pasted, e.at)
		}
	}
	for _, l := range pl.listings(d) {
		if slices.Contains(pasted, l.at) {
			pl.update(l)
			pl.Moves = append(pl.Moves, Move{l.Name, d.Name})
		}
	}
}

// update gives a restored entry the launch that sentinel.yaml has now.
func (pl *planner) update(l listing) {
	s := pl.Server(l.Name)
	want := s.Launch.withoutOAuth()
	if l.Launch.Equal(want) {
		return
	}
	c, launch := clientOf(l.file.Name), s.declared
	if c.syntax != editorSyntax && c.syntax != vscodeSyntax {
		launch = launch.mapTemplates(func(_, _, template string) string {
			return strings.ReplaceAll(template, workspaceFolder, escape(filepath.ToSlash(pl.Root)))
		})
	}
	entry := c.spell(l.entry.Value, l.declared, launch)
	if (launch.URL == "") != (l.declared.URL == "") || launch.Transport != l.declared.Transport {
		entry = entry.With("type", typeOf(l.file.Name, launch))
	}
	l.file.Replace(l.at, entry)
	if !c.follows(l.declared, launch) || !slices.ContainsFunc(pl.listings(l.file), func(now listing) bool { return now.at == l.at && now.Launch.Equal(want) }) {
		pl.refuse(s, "it has been changed in a way that "+l.file.Name+" cannot express",
			`undo that change, or delete the items for that file and server under "`+wrappedKey+`" to leave it out there`)
	}
}

// disown takes a launch or a filter that wrap added out of sentinel.yaml, now that clients have it again.
func (pl *planner) disown(at tree.Pointer, listings []listing) {
	s := pl.Server(listings[0].Name)
	switch {
	case s == nil || s.Disabled:
	case at == serverAt(s.Name):
		for _, l := range listings {
			if l.Problem == nil && !l.Launch.Equal(s.Launch.withoutOAuth()) && !slices.Contains(pl.Moves, Move{l.Name, l.file.Name}) {
				pl.refuse(l.Server, SettingsFile+" gives that name to another definition", "make the two the same, or remove one")
			}
		}
		for _, key := range launchKeys {
			pl.settings.Set(at.Child(key), nil)
		}
	case !slices.ContainsFunc(listings, func(l listing) bool {
		filter, _ := filterOf(l.entry)
		return filter.widerThan(s.Exposure) || s.Exposure.widerThan(filter)
	}):
		pl.settings.Set(at, nil)
	}
}
