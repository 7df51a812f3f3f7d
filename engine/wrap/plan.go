package wrap

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Plan is what wrapping or unwrapping a project would do to its files.
type Plan struct {
	Moves   []Move
	Changes []Change // in an order that loses no server if only the first are made
	Notes   []string // on what will work otherwise than before

	result *project.Project // as it will be
}

// Move is a server that leaves a client's file, or returns to it.
type Move struct{ Server, File string }

// Change is the content of a file before and after; nil means that there is no file.
type Change struct {
	File     string
	Old, New []byte

	path string
}

// Refusal is something that wrapping or unwrapping would not preserve.
type Refusal struct {
	project.Source
	Server, Cause, Hint string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s: line %d: server %q: %s", r.File, r.Line, r.Server, r.Cause)
}

// planner holds the project's files while a Plan is made.
type planner struct {
	Plan
	*project.Project

	settings *document.Draft
	configs  project.Drafts
	refusals []error
}

func newPlanner(p *project.Project) (*planner, error) {
	settings, err := p.Draft(project.SettingsFile)
	if err != nil {
		return nil, err
	}
	pl := &planner{Project: p, settings: settings}
	for _, c := range clients.Clients {
		for _, path := range c.FilesIn(p.Root) {
			if pl.configs.Of(path) != nil {
				continue // a link to another client's file
			}
			d, err := p.Draft(p.Source(path).File)
			if err != nil {
				return nil, err
			}
			pl.configs = append(pl.configs, d)
		}
	}
	return pl, nil
}

// listing is one entry of a client's file, read by itself.
type listing struct {
	*project.Server
	file  *document.Draft
	entry document.Node
	at    tree.Pointer // by name, in a list too
}

// listings returns the entries in the order of the file.
func (pl *planner) listings(d *document.Draft) (all []listing) {
	c := clients.ClientOf(d.Name)
	for _, n := range c.Entries(d.Root(), pl.Root) {
		s := pl.Declared(c, project.Source{File: d.Name}, n)
		s.Identify()
		all = append(all, listing{s, d, n.Entry, n.Entry.At.Parent().Child(n.Name)})
	}
	start := map[tree.Pointer]int{}
	for _, l := range all {
		start[l.at] = d.Offset(l.at)
	}
	slices.SortStableFunc(all, func(a, b listing) int { return start[a.at] - start[b.at] })
	return all
}

func (pl *planner) refuse(s *project.Server, cause, wayOut string) {
	pl.refusals = append(pl.refusals, &Refusal{s.Sources[0], s.Name, cause, wayOut})
}

func (pl *planner) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(pl.Notes, text) {
		pl.Notes = append(pl.Notes, text)
	}
}

// finish reads the drafts as a project. The lock holds names and launches and
// not files, so it stays valid if those are the same.
func (pl *planner) finish(order project.Drafts) (_ *Plan, err error) {
	if pl.refusals != nil {
		return nil, errors.Join(pl.refusals...)
	}
	for _, d := range order {
		content, err := d.Content()
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(content, d.Original) {
			pl.Changes = append(pl.Changes, Change{d.Name, d.Original, content, filepath.Join(pl.Root, d.Name)})
		}
	}
	if pl.result, err = pl.After(order); err != nil {
		return nil, err
	}
	for _, s := range slices.Concat(pl.Servers, pl.result.Servers) {
		was, is := pl.Server(s.Name), pl.result.Server(s.Name)
		if is == nil && was.RunsProxy() {
			continue // it has been brought up to date, or removed
		}
		if was == nil && is.RunsProxy() {
			return nil, &Refusal{s.Sources[0], s.Name, "this entry for the proxy would forward a variable that no server in " + project.SettingsFile + " uses",
				"remove the entry; or, if its config is a link to another client's, make it a copy"}
		}
		if was == nil || is == nil || !was.Launch.Equal(is.Launch) || was.Disabled != is.Disabled || (was.Problem == nil) != (is.Problem == nil) {
			return nil, &Refusal{s.Sources[0], s.Name, "it would not be the same server afterwards, and the lock would no longer hold",
				"give it one definition, written out in full, in every file that has it; a config that is a link to another client's needs to be a copy"}
		}
	}
	return &pl.Plan, nil
}

// Apply makes all of the changes, or takes back those that it made.
func (p *Plan) Apply() error {
	for _, c := range p.Changes {
		if now, err := os.ReadFile(c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if !bytes.Equal(now, c.Old) {
			return fmt.Errorf("%s has changed since it was read, so nothing was written", c.File)
		}
	}
	for i, c := range p.Changes {
		err := write(p.result.Root, c.path, c.New)
		if err == nil {
			continue
		}
		for _, made := range slices.Backward(p.Changes[:i]) {
			if stuck := write(p.result.Root, made.path, made.Old); stuck != nil {
				return fmt.Errorf("%s cannot be written (%w), and %s cannot be put back: %w", c.File, err, made.File, stuck)
			}
		}
		return fmt.Errorf("%s cannot be written, so every file is as it was: %w", c.File, err)
	}
	return nil
}

func write(root, path string, content []byte) error {
	if content == nil {
		return textfile.Remove(root, path)
	}
	return textfile.Write(root, path, content)
}
