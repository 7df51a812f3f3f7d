package wrap

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/redact"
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
	refusals []error // that keep moveBack from changing anything
}

func newPlanner(p *project.Project) (*planner, error) {
	settings, err := p.OpenDraft(project.SettingsFile)
	if err != nil {
		return nil, err
	}
	pl := &planner{project: p, settings: settings, plan: &Plan{private: redact.Known{}}}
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
			for _, e := range pl.entries(d) {
				pl.plan.notePrivate(e.server.Declared)
			}
		}
	}
	for _, s := range p.Servers { // sentinel.yaml may have more
		pl.plan.notePrivate(s.Declared)
	}
	return pl, nil
}

// entries returns the entries that a draft has now, in the order of its text.
func (pl *planner) entries(d *document.Draft) []entry {
	var entries []entry
	for _, e := range clients.ForFile(d.Name).Entries(d.Root(), pl.project.Root) {
		entries = append(entries, pl.read(d, e))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.node.Line() - b.node.Line() })
	return entries
}

// reread returns an entry as a draft of its file has it now, or nil if that is broken.
func (pl *planner) reread(e entry, d *document.Draft) *entry {
	root := d.Root()
	for _, now := range e.client.Entries(root, pl.project.Root) {
		if now.Node.At != e.node.At {
			continue
		}
		if read := pl.read(d, now); d.Err() == nil && root.Err() == nil {
			return &read
		}
	}
	return nil
}

func (pl *planner) read(d *document.Draft, e clients.Entry) entry {
	client := clients.ForFile(d.Name)
	inner, wrapper := client.SeeThrough(e.Node)
	server := pl.project.ReadEntry(client, project.Source{File: d.Name}, clients.Entry{Name: e.Name, Node: inner})
	at := e.Node.At.Parent().Child(e.Name)
	return entry{name: e.Name, server: server, wrapper: wrapper, client: client, file: d, node: e.Node, at: at}
}

// find returns the first entry that matches, or nil.
func find(entries []entry, matches func(entry) bool) *entry {
	if i := slices.IndexFunc(entries, matches); i >= 0 {
		return &entries[i]
	}
	return nil
}

// drafts returns the drafts in an order that loses no server if only the first are written.
func (pl *planner) drafts() project.Drafts {
	return slices.Concat(pl.configs, project.Drafts{pl.settings})
}

// finish returns the plan to write the drafts.
func (pl *planner) finish() (*Plan, error) {
	drafts := pl.drafts()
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
	pl.plan.result = result
	return pl.plan, nil
}

// checkSameServers refuses a result whose servers differ from those before. The lock holds
// names and launches, and not the files that declare them, so it stays valid if those are the same.
func checkSameServers(before, after *project.Project) error {
	for _, s := range slices.Concat(before.Servers, after.Servers) {
		old, new := before.Server(s.Name), after.Server(s.Name)
		isSame := old != nil && new != nil && sameServer(old, new)
		if !isSame && !s.RunsProxy() { // no lock holds an entry for the proxy that is at fault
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
