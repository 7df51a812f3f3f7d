package wrap

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// PlanUnwrap plans to give the clients their servers back, and to keep what has been edited since.
func PlanUnwrap(dir string) (*Plan, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	pl, err := newPlanner(p)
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
	project.WriteWrapped(pl.settings, nil)
	for _, e := range slices.Backward(p.Settings.Wrapped) {
		if path := e.At.Tokens(); e.File == project.SettingsFile && len(path) > 1 && path[0] == "servers" && started[path[1]] != nil {
			pl.disown(e.At, started[path[1]])
		}
	}
	plan, err := pl.finish(slices.Concat(pl.configs, project.Drafts{pl.settings}))
	if err != nil || plan.Changes == nil {
		return plan, err
	}
	for _, proxy := range plan.result.Proxies {
		pl.note("%s still starts the proxy, by an entry that wrap did not write there", proxy.File)
	}
	if plan.result.Proxies != nil {
		return plan, nil
	}
	for _, s := range plan.result.Servers {
		if started[s.Name] == nil && !s.Disabled && s.Declared.Surface == "" {
			pl.note("%s stays in %s, where no client reaches it", s.Name, project.SettingsFile)
		} else if s.Exposure.HasFilter() || s.Exposure.Prefix != "" {
			pl.note("%s keeps a filter or a prefix in %s, which only the proxy applies", s.Name, project.SettingsFile)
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
	for _, e := range slices.Backward(pl.Settings.Wrapped) {
		s, i := pl.Server(e.At.Last()), listed(before, e.At)
		switch {
		case e.File != d.Name || !d.CanHold(e.At):
		case e.Added() && i < 0:
			d.Remove(e.At) // a name in a list
			if j := slices.IndexFunc(before, func(l listing) bool { return !l.Disabled && l.NamesProxy() && l.at.Parent() == e.At.Parent() }); j >= 0 {
				d.Remove(before[j].at) // it has been renamed
			}
		case e.Added():
			if before[i].RunsProxy() { // otherwise it has been made a server
				d.Remove(e.At)
			}
		case i >= 0 && before[i].RunsProxy():
			d.ReplaceText(e.At, e.Cut)
		case i >= 0 || s == nil || s.Disabled: // it has been put back, removed or switched off since
		default:
			d.Paste(e.At, e.Cut, e.After)
			pasted = append(pasted, e.At)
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
	want := s.Launch.WithoutOAuth()
	if l.Launch.Equal(want) {
		return
	}
	c, launch := clients.ClientOf(l.file.Name), s.Declared
	if c.Syntax != vars.Editor && c.Syntax != vars.VSCode {
		launch = launch.MapTemplates(func(_, _, template string) string {
			return strings.ReplaceAll(template, vars.WorkspaceFolder, vars.Escape(filepath.ToSlash(pl.Root)))
		})
	}
	entry := c.Spell(l.entry.Value, l.Declared, launch)
	if (launch.URL == "") != (l.Declared.URL == "") || launch.Transport != l.Declared.Transport {
		entry = entry.With("type", clients.TypeOf(l.file.Name, launch))
	}
	l.file.Replace(l.at, entry)
	if !c.Follows(l.Declared, launch) || !slices.ContainsFunc(pl.listings(l.file), func(now listing) bool { return now.at == l.at && now.Launch.Equal(want) }) {
		pl.refuse(s, "it has been changed in a way that "+l.file.Name+" cannot express",
			`undo that change, or delete the items for that file and server under "`+project.WrappedKey+`" to leave it out there`)
	}
}

// disown takes a launch or a filter that wrap added out of sentinel.yaml, now that clients have it again.
func (pl *planner) disown(at tree.Pointer, listings []listing) {
	s := pl.Server(listings[0].Name)
	switch {
	case s == nil || s.Disabled:
	case at == serverAt(s.Name):
		for _, l := range listings {
			if l.Problem == nil && !l.Launch.Equal(s.Launch.WithoutOAuth()) && !slices.Contains(pl.Moves, Move{l.Name, l.file.Name}) {
				pl.refuse(l.Server, project.SettingsFile+" gives that name to another definition", "make the two the same, or remove one")
			}
		}
		for _, key := range project.LaunchKeys {
			pl.settings.Set(at.Child(key), nil)
		}
	case !slices.ContainsFunc(listings, func(l listing) bool {
		filter, _ := filterOf(l.entry)
		return filter.WiderThan(s.Exposure) || s.Exposure.WiderThan(filter)
	}):
		pl.settings.Set(at, nil)
	}
}
