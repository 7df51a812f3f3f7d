package wrap

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// An earlier release moved the servers into sentinel.yaml, left each client one entry
// that fronts them all, and recorded its edits under "wrapped". This file undoes that.

// moveBack returns the moved servers to the clients' files, and keeps what has been edited since.
func (pl *planner) moveBack() error {
	if pl.project.Settings.Wrapped == nil {
		return nil
	}
	inClients := map[string][]entry{}
	for _, d := range pl.configs {
		pl.restoreConfig(d)
		for _, e := range pl.entries(d) {
			e.server.Identify()
			inClients[e.name] = append(inClients[e.name], e)
		}
	}
	pl.restoreSettings(inClients)
	if pl.refusals != nil {
		return errors.Join(pl.refusals...)
	}
	result, err := pl.project.WithDrafts(pl.drafts())
	if err != nil {
		return err
	}
	return checkSameServers(pl.project, result)
}

func (pl *planner) refuse(s *project.Server, cause, hint string) {
	pl.refusals = append(pl.refusals, newRefusal(s, cause, hint))
}

// checkStillProxied refuses a conversion that would take a server from behind the shared proxy, and leave it with none.
func (pl *planner) checkStillProxied(moved []Entry) error {
	for _, left := range pl.plan.Left {
		if slices.Contains(moved, Entry{Server: left.Server, File: left.Source.File}) {
			pl.refuse(pl.project.Server(left.Server), "it cannot be wrapped in place: "+left.Cause, left.Hint)
		}
	}
	return errors.Join(pl.refusals...)
}

// serverAt returns the place of a server in sentinel.yaml.
func serverAt(name string) tree.Pointer { return tree.Pointer("/servers").Child(name) }

// sharedProxies returns, by file, the entries that front the moved servers.
func (pl *planner) sharedProxies() map[*document.Draft]*entry {
	shared := map[*document.Draft]*entry{}
	if pl.project.Settings.Wrapped != nil {
		for _, d := range pl.configs {
			shared[d] = find(pl.entries(d), entry.isProxy)
		}
	}
	return shared
}

// asWrapper returns what the entry of a shared proxy hands on to the wrappers that replace it. e may be nil.
func (e *entry) asWrapper() *clients.Wrapper {
	if e == nil {
		return nil
	}
	l := e.server.Declared
	w := &clients.Wrapper{Program: l.Command, Flags: l.Args, Env: map[string]string{}, Passed: map[string]string{}}
	for name, template := range l.Env {
		if name == clients.QuarantineVariable && template == "1" {
			w.Env[name] = template
		} else if e.client.NamesVariables && strings.HasPrefix(name, "SENTINEL_") {
			w.Passed[name] = name
		}
	}
	return w
}

// keepReach gives a client, whose shared proxy has gone, an entry for each server that only sentinel.yaml declares.
func (pl *planner) keepReach(shared *entry, p *project.Project) {
	if shared == nil || slices.ContainsFunc(pl.entries(shared.file), entry.isProxy) {
		return
	}
	pl.plan.addNote("tools have their servers' names again: "+
		"change any allow, ask or deny rule that names the server %q back too", shared.name)
	for _, s := range p.Servers {
		if s.Disabled || s.Declared.Surface != "" || s.Sources[len(s.Sources)-1].File != project.SettingsFile {
			continue
		}
		old := shared.server.Declared
		new := clients.Launch{Command: old.Command, Args: slices.Concat(old.Args, []string{"--server", s.Name})}
		new.Env = maps.Clone(old.Env)
		maps.DeleteFunc(new.Env, func(name, template string) bool {
			return !p.ForwardsSafely(clients.Launch{Env: map[string]string{name: template}})
		})
		value := shared.client.WriteLaunch(shared.node.Value, old, new)
		if value.Get("name") != nil {
			value = value.With("name", tree.NewString(s.Name))
		}
		shared.file.Insert(shared.at.Parent().Child(s.Name), value, "")
		pl.plan.Entries = append(pl.plan.Entries, Entry{Server: s.Name, File: shared.file.Name})
	}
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
			pl.plan.Entries = append(pl.plan.Entries, Entry{Server: e.name, File: d.Name})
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
	e.server.Identify()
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
		written.server.Identify()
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
	pl.settings.Set("/"+project.WrappedKey, nil)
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
		isRestored := slices.Contains(pl.plan.Entries, Entry{Server: e.name, File: e.file.Name})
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
		filter := toolFilter(e.node)
		if filter.WiderThan(want) || want.WiderThan(filter) {
			return false
		}
	}
	return true
}

// toolFilter returns the tool filter of a client's entry.
func toolFilter(entry document.Node) project.Exposure {
	var filter project.Exposure
	for key, list := range entry.Members() {
		if list.Value.Kind() != tree.Array {
			continue
		}
		names := []string{} // not nil: an empty list includes nothing
		for _, item := range list.Items() {
			names = append(names, item.Value.Text())
		}
		switch key {
		case "includeTools", "enabled_tools", "tools":
			if !slices.Contains(names, "*") {
				filter.Include = names
			}
		case "excludeTools", "disabled_tools", "disabledTools":
			filter.Exclude = append(filter.Exclude, names...)
		}
	}
	return filter
}
