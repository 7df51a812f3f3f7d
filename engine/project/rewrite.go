package project

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Rewrite is a change to a server's arguments, in every config that declares the server.
// It is how approve writes the version of a package into a config.
type Rewrite struct {
	// Server is the server as its configs will declare it.
	Server *Server
	// ChangedArgs are the arguments that differ, as they will be.
	ChangedArgs []string

	original *Server
	changes  []argChange
}

// argChange is the change of one argument.
type argChange struct {
	old, new string
	result   clients.Launch // as the lock would store it, after this change and the earlier ones
}

// Rewrite prepares to change the server's expanded arguments from old to new, which must have the same length.
// It makes sure that every config can take the change, and writes nothing.
func (s *Server) Rewrite(old, new []string) (*Rewrite, error) {
	r := &Rewrite{Server: s, original: s}
	for i := range new {
		if new[i] == old[i] {
			continue
		}
		// Count from the end: the config may start with "cmd /c", or hold the whole command line in one string.
		next, ok := r.Server.withArg(len(new)-i, old[i], new[i])
		if !ok {
			return nil, errors.New("its package comes from a variable")
		}
		r.Server = next
		r.ChangedArgs = append(r.ChangedArgs, new[i])
		r.changes = append(r.changes, argChange{old: old[i], new: new[i], result: next.Launch})
	}
	_, err := r.newContents()
	return r, err
}

// withArg returns a copy of s in which new is the nth word from the end of the command line.
// It reports false unless the config spells that word as old.
func (s *Server) withArg(nth int, old, new string) (*Server, bool) {
	next := *s
	launch := &next.Declared
	var spelled string
	if len(launch.Args) > 0 {
		i := len(launch.Args) - nth
		spelled = launch.Args[i]
		launch.Args = slices.Clone(launch.Args)
		launch.Args[i] = vars.Escape(new)
	} else { // the command is a whole command line
		words := commandWord.FindAllStringIndex(launch.Command, -1)
		word := words[len(words)-nth]
		spelled = launch.Command[word[0]:word[1]]
		launch.Command = launch.Command[:word[0]] + vars.Escape(new) + launch.Command[word[1]:]
	}
	if spelled != vars.Escape(old) {
		return nil, false
	}
	next.Secrets = slices.Clone(s.Secrets)
	next.Identify()
	return &next, true
}

// Apply reads the configs again, and changes the arguments and no other byte.
func (r *Rewrite) Apply() error {
	contents, err := r.newContents()
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		if err := textfile.Write(r.original.root, path, contents[path]); err != nil {
			return err
		}
	}
	return nil
}

// newContents returns the new content of each config, by its path with links resolved.
func (r *Rewrite) newContents() (map[string][]byte, error) {
	root := r.original.root
	contents := map[string][]byte{}
	for _, d := range r.original.declarations {
		path, err := textfile.Destination(root, d.source.path(root)) // two configs may be one file
		if err != nil {
			return nil, err
		}
		content, edited := contents[path]
		if !edited {
			content, err = os.ReadFile(path)
			if err != nil {
				return nil, err
			}
		}
		contents[path], err = r.edit(d, content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.source.File, err)
		}
	}
	return contents, nil
}

// edit returns the content of a config with the arguments of one entry changed.
//
// The parsers do not all keep offsets, so it tries each occurrence of an argument in turn and parses
// the result. That tells the right one from a comment, a key or another server's value in any format.
func (r *Rewrite) edit(d declaration, content []byte) ([]byte, error) {
	encoding := textfile.Encoding(content)
	text, err := encoding.NewDecoder().String(string(content))
	if err != nil {
		return nil, err
	}
	want := d.launchesIn(r.original.root, text)
	if want[d.at].Equal(r.Server.Launch) {
		return content, nil // changed already, through a link
	}
	if !want[d.at].Equal(r.original.Launch) {
		return nil, errors.New("it has changed since it was read")
	}
	isWanted := func(edited string) bool {
		return maps.EqualFunc(d.launchesIn(r.original.root, edited), want, clients.Launch.Equal)
	}
	for _, change := range r.changes {
		want[d.at] = change.result
		edited, ok := replaceWhere(text, change.old, change.new, isWanted)
		if !ok {
			return nil, errors.New("its package is written with escape sequences, or shared with another server")
		}
		text = edited
	}
	return encoding.NewEncoder().Bytes([]byte(text))
}

// replaceWhere replaces the first occurrence of old whose replacement gives an acceptable text.
func replaceWhere(text, old, new string, acceptable func(string) bool) (string, bool) {
	for at := range len(text) {
		rest, found := strings.CutPrefix(text[at:], old)
		if !found {
			continue
		}
		if edited := text[:at] + new + rest; acceptable(edited) {
			return edited, true
		}
	}
	return "", false
}

// launchesIn returns the launch of each entry in a version of d's file, or nil if the text cannot be parsed.
func (d declaration) launchesIn(projectRoot, text string) map[tree.Pointer]clients.Launch {
	root, err := document.Parse([]byte(text), d.source.File, d.client.WantedKeys())
	if err != nil {
		return nil
	}
	entries := d.client.Entries(root, projectRoot)
	if d.client == clients.Sentinel {
		entries = clients.EntriesIn(root.Get("servers"))
	}
	p := &Project{Root: projectRoot}
	launches := map[tree.Pointer]clients.Launch{}
	for _, entry := range entries {
		s := p.ReadEntry(d.client, d.source, entry)
		s.Identify()
		launches[entry.Node.At] = s.Launch
	}
	return launches
}
