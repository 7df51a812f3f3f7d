package wrap

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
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
	inClients := map[string][]entry{}
	for _, d := range pl.configs {
		pl.restoreConfig(d)
		for _, e := range pl.entries(d) {
			inClients[e.name] = append(inClients[e.name], e)
		}
	}
	pl.restoreSettings(inClients)
	plan, err := pl.finish(slices.Concat(pl.configs, project.Drafts{pl.settings}))
	if err != nil {
		return nil, err
	}
	if plan.result.Proxies != nil {
		for _, proxy := range plan.result.Proxies {
			plan.addNote("%s still starts the proxy, by an entry that wrap did not write there", proxy.File)
		}
		return plan, nil
	}
	plan.noteLeftInSettings(inClients)
	if err := plan.removeHooks(); err != nil {
		return nil, err
	}
	return plan, nil
}

// restoreConfig undoes wrap's edits to one client's file, last first.
func (pl *planner) restoreConfig(d *document.Draft) {
	wrapped := pl.entries(d)
	var pasted []tree.Pointer
	for _, edit := range slices.Backward(pl.project.Settings.Wrapped) {
		if edit.File != d.Name || !d.CanHold(edit.At) {
			continue
		}
		if edit.Added() {
			undoAddition(d, edit.At, wrapped)
			continue
		}
		if current := entryAt(wrapped, edit.At); current != nil {
			// Either wrap updated a person's entry for the proxy, or a person has put the server back.
			if current.server.RunsProxy() {
				d.ReplaceText(edit.At, edit.Cut)
			}
			continue
		}
		// A server that has been removed or switched off since does not come back.
		if s := pl.project.Server(edit.At.Last()); s != nil && !s.Disabled {
			d.Paste(edit.At, edit.Cut, edit.After)
			pasted = append(pasted, edit.At)
		}
	}
	for _, e := range pl.entries(d) {
		if slices.Contains(pasted, e.at) {
			pl.updateLaunch(e)
			pl.plan.Moves = append(pl.plan.Moves, Move{Server: e.name, File: d.Name})
		}
	}
}

func entryAt(entries []entry, at tree.Pointer) *entry {
	return find(entries, func(e entry) bool { return e.at == at })
}

// undoAddition removes what wrap added to a file: the proxy's entry, or its name in a list of allowed servers.
func undoAddition(d *document.Draft, at tree.Pointer, entries []entry) {
	if current := entryAt(entries, at); current != nil {
		if current.server.RunsProxy() { // otherwise a person has made it a server
			d.Remove(at)
		}
		return
	}
	d.Remove(at) // a name in a list, if anything
	renamed := find(entries, func(e entry) bool { return e.isProxy() && e.at.Parent() == at.Parent() })
	if renamed != nil {
		d.Remove(renamed.at)
	}
}

// updateLaunch gives a restored entry the launch that sentinel.yaml has now, which may have been edited since.
func (pl *planner) updateLaunch(e entry) {
	s := pl.project.Server(e.name)
	want := s.Launch.WithoutOAuth()
	if e.server.Launch.Equal(want) {
		return
	}
	old, new := e.server.Declared, s.Declared
	if !e.client.Syntax.HasBuiltIns() {
		root := vars.Escape(filepath.ToSlash(pl.project.Root))
		new = new.MapTemplates(func(_, _, template string) string {
			return strings.ReplaceAll(template, vars.WorkspaceFolder, root)
		})
	}
	value := e.client.WriteLaunch(e.node.Value, old, new)
	if (new.URL == "") != (old.URL == "") || new.Transport != old.Transport {
		value = value.With("type", e.client.TypeFor(new))
	}
	e.file.Replace(e.at, value)

	readsBack := slices.ContainsFunc(pl.entries(e.file), func(written entry) bool {
		return written.at == e.at && written.server.Launch.Equal(want)
	})
	if !readsBack || !e.client.Honors(old, new) {
		pl.refuse(s, "it has been changed in a way that "+e.file.Name+" cannot express",
			`undo that change, or delete the items for that file and server under "`+project.WrappedKey+
				`" to leave it out there`)
	}
}

// restoreSettings takes out of sentinel.yaml the launches and filters that wrap added, if clients have them again.
// inClients holds the entries of the restored files, by name.
func (pl *planner) restoreSettings(inClients map[string][]entry) {
	project.WriteWrapped(pl.settings, nil)
	for _, edit := range slices.Backward(pl.project.Settings.Wrapped) {
		keys := edit.At.Tokens()
		if edit.File != project.SettingsFile || len(keys) < 2 || keys[0] != "servers" {
			continue
		}
		s, entries := pl.project.Server(keys[1]), inClients[keys[1]]
		if s == nil || s.Disabled || entries == nil {
			continue
		}
		if edit.At == serverAt(s.Name) {
			pl.removeLaunch(s, entries)
		} else if allHaveFilter(entries, s.Exposure) {
			pl.settings.Set(edit.At, nil)
		}
	}
}

// removeLaunch takes a server's launch out of sentinel.yaml, and leaves its options.
// It refuses if an entry that unwrap did not restore has another launch under that name.
func (pl *planner) removeLaunch(s *project.Server, entries []entry) {
	for _, e := range entries {
		isRestored := slices.Contains(pl.plan.Moves, Move{Server: e.name, File: e.file.Name})
		if !isRestored && e.server.Problem == nil && !e.server.Launch.Equal(s.Launch.WithoutOAuth()) {
			pl.refuse(e.server, project.SettingsFile+" gives that name to another definition",
				"make the two the same, or remove one")
		}
	}
	for _, key := range project.LaunchKeys {
		pl.settings.Set(serverAt(s.Name).Child(key), nil)
	}
}

// allHaveFilter reports whether the tool filter of every entry means the same as want.
func allHaveFilter(entries []entry, want project.Exposure) bool {
	for _, e := range entries {
		filter, _ := toolFilter(e.node)
		if filter.WiderThan(want) || want.WiderThan(filter) {
			return false
		}
	}
	return true
}
