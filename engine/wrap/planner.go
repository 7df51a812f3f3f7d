package wrap

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// planner makes a Plan by editing drafts of a project's files.
type planner struct {
	project  *project.Project // as it was before any edit
	settings *document.Draft  // of sentinel.yaml
	configs  project.Drafts   // of the clients' files

	plan     *Plan
	refusals []error

	// These are used only for wrapping.
	edits  []project.Edit    // what unwrap will undo
	served []*project.Server // every server that the proxy will serve
}

func newPlanner(p *project.Project) (*planner, error) {
	settings, err := p.OpenDraft(project.SettingsFile)
	if err != nil {
		return nil, err
	}
	pl := &planner{project: p, settings: settings, plan: new(Plan)}
	for _, c := range clients.All {
		for _, path := range c.FilesIn(p.Root) {
			if pl.configs.Of(path) != nil {
				continue // a link to another client's file
			}
			d, err := p.OpenDraft(p.Source(path).File)
			if err != nil {
				return nil, err
			}
			pl.configs = append(pl.configs, d)
		}
	}
	return pl, nil
}

// entry is one server's entry in the draft of a client's file.
type entry struct {
	name   string
	server *project.Server // as this entry alone declares it
	client *clients.Client
	file   *document.Draft
	node   document.Node
	at     tree.Pointer // ends in the name, even in a list
}

// isProxy reports whether the entry is enabled, and starts this project's proxy.
func (e entry) isProxy() bool { return !e.server.Disabled && e.server.IsProxyEntry() }

// isServer reports whether the entry is enabled, and starts anything else.
func (e entry) isServer() bool { return !e.server.Disabled && !e.server.IsProxyEntry() }

// entries returns the entries that a draft has now, in the order of its text.
func (pl *planner) entries(d *document.Draft) []entry {
	client := clients.ForFile(d.Name)
	var entries []entry
	offsets := map[tree.Pointer]int{}
	for _, e := range client.Entries(d.Root(), pl.project.Root) {
		server := pl.project.ReadEntry(client, project.Source{File: d.Name}, e)
		server.Identify()
		at := e.Node.At.Parent().Child(e.Name)
		entries = append(entries, entry{name: e.Name, server: server, client: client, file: d, node: e.Node, at: at})
		offsets[at] = d.Offset(at)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return offsets[a.at] - offsets[b.at] })
	return entries
}

// find returns the first entry that matches, or nil.
func find(entries []entry, matches func(entry) bool) *entry {
	if i := slices.IndexFunc(entries, matches); i >= 0 {
		return &entries[i]
	}
	return nil
}

// serverAt returns the place of a server in sentinel.yaml.
func serverAt(name string) tree.Pointer { return tree.Pointer("/servers").Child(name) }

func (pl *planner) refuse(s *project.Server, cause, hint string) {
	pl.refusals = append(pl.refusals, newRefusal(s, cause, hint))
}

// finish returns the plan to write the drafts in this order, or the refusals if there are any.
func (pl *planner) finish(drafts project.Drafts) (*Plan, error) {
	if pl.refusals != nil {
		return nil, errors.Join(pl.refusals...)
	}
	for _, d := range drafts {
		content, err := d.Content()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(content, d.Original) {
			path := filepath.Join(pl.project.Root, d.Name)
			pl.plan.Changes = append(pl.plan.Changes, Change{File: d.Name, Old: d.Original, New: content, path: path})
		}
	}
	result, err := pl.project.WithDrafts(drafts)
	if err != nil {
		return nil, err
	}
	if err := checkSameServers(pl.project, result); err != nil {
		return nil, err
	}
	pl.plan.result = result
	return pl.plan, nil
}

// checkSameServers refuses a result whose servers differ from those before. The lock holds
// names and launches, and not the files that declare them, so it stays valid if those are the same.
func checkSameServers(before, after *project.Project) error {
	for _, s := range slices.Concat(before.Servers, after.Servers) {
		old, new := before.Server(s.Name), after.Server(s.Name)
		switch {
		case new == nil && old.RunsProxy():
			continue // a stale entry for the proxy has been brought up to date, or removed
		case old == nil && new.RunsProxy():
			return newRefusal(s,
				"this entry for the proxy would forward a variable that no server in "+project.SettingsFile+" uses",
				"remove the entry; or, if its config is a link to another client's, make it a copy")
		case old == nil || new == nil || !sameServer(old, new):
			return newRefusal(s,
				"it would not be the same server afterwards, and the lock would no longer hold",
				"give it one definition, written out in full, in every file that has it; "+
					"a config that is a link to another client's needs to be a copy")
		}
	}
	return nil
}

func sameServer(a, b *project.Server) bool {
	return a.Launch.Equal(b.Launch) && a.Disabled == b.Disabled && (a.Problem == nil) == (b.Problem == nil)
}
