package project

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Rewrite is a change to a server's arguments, in every config that declares it.
type Rewrite struct {
	// Server is the server as its configs will declare it.
	Server *Server
	// ChangedArgs are the new arguments.
	ChangedArgs []string

	from  *Server
	steps []step
}

// step is the change of one argument.
type step struct {
	old, new string
	result   clients.Launch // the identity after this step and those before it
}

// Rewrite prepares the change from the arguments of the server's Target to
// others of the same number, and makes sure that every config can take it. It
// writes nothing.
func (s *Server) Rewrite(was, args []string) (*Rewrite, error) {
	r := &Rewrite{Server: s, from: s}
	for i := range args {
		if args[i] == was[i] {
			continue
		}
		// Counting from the end passes over "cmd /c", and a program that shares a string with its arguments.
		next, ok := r.Server.withWord(len(args)-i, was[i], args[i])
		if !ok {
			return nil, errors.New("a variable spells its package")
		}
		r.Server, r.ChangedArgs, r.steps = next, append(r.ChangedArgs, args[i]), append(r.steps, step{was[i], args[i], next.Launch})
	}
	_, err := r.files()
	return r, err
}

// withWord returns s with another nth word from the end of its command line, if that word is old.
func (s *Server) withWord(nth int, old, new string) (_ *Server, ok bool) {
	next := *s
	if l := &next.Declared; len(l.Args) > 0 {
		l.Args = slices.Clone(l.Args)
		word := &l.Args[len(l.Args)-nth]
		ok, *word = *word == vars.Escape(old), vars.Escape(new)
	} else {
		words := commandWord.FindAllStringIndex(l.Command, -1)
		at := words[len(words)-nth]
		ok, l.Command = l.Command[at[0]:at[1]] == vars.Escape(old), l.Command[:at[0]]+vars.Escape(new)+l.Command[at[1]:]
	}
	next.Secrets = slices.Clone(s.Secrets)
	next.Identify()
	return &next, ok
}

// Apply changes the configs as they are now, and no other byte of them.
func (r *Rewrite) Apply() error {
	files, err := r.files()
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := textfile.Write(r.from.root, path, files[path]); err != nil {
			return err
		}
	}
	return nil
}

// files returns the new content of each config that changes, by its real path.
func (r *Rewrite) files() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, d := range r.from.declarations {
		path, err := textfile.Destination(r.from.root, d.path(r.from.root)) // two configs may be one file
		if err != nil {
			return nil, err
		}
		content, edited := files[path]
		if !edited {
			if content, err = os.ReadFile(path); err != nil {
				return nil, err
			}
		}
		if files[path], err = r.edit(d, content); err != nil {
			return nil, fmt.Errorf("%s: %w", d.File, err)
		}
	}
	return files, nil
}

func (r *Rewrite) edit(d declaration, content []byte) ([]byte, error) {
	codec := textfile.Encoding(content)
	text, err := codec.NewDecoder().String(string(content))
	if err != nil {
		return nil, err
	}
	want := d.launches(r.from.root, text)
	switch {
	case want[d.at].Equal(r.Server.Launch): // through a link to a file that is already changed
		return content, nil
	case !want[d.at].Equal(r.from.Launch):
		return nil, errors.New("it has changed since it was read")
	}
	for _, step := range r.steps {
		want[d.at] = step.result
		var ok bool
		if text, ok = replaceWhere(text, step.old, step.new, func(edited string) bool {
			return maps.EqualFunc(d.launches(r.from.root, edited), want, clients.Launch.Equal)
		}); !ok {
			return nil, errors.New("its package is spelled with escapes, or shared with another server")
		}
	}
	return codec.NewEncoder().Bytes([]byte(text))
}

// replaceWhere replaces the first occurrence of old that gives an acceptable text.
// Reading each result tells a value from a comment, a key or another server's
// value in all three formats, whose parsers do not all keep offsets.
func replaceWhere(text, old, new string, acceptable func(string) bool) (string, bool) {
	for at := range len(text) {
		if rest, found := strings.CutPrefix(text[at:], old); found && acceptable(text[:at]+new+rest) {
			return text[:at] + new + rest, true
		}
	}
	return text, false
}

// declaration is what it takes to read a server's entry again.
type declaration struct {
	Source
	client *clients.Client
	at     tree.Pointer
	off    bool // this client leaves the server unstarted
}

func (d declaration) path(root string) string {
	if d.External {
		return filepath.FromSlash(d.File)
	}
	return filepath.Join(root, d.File)
}

// launches returns the identity of each entry in a text of d's file, and none if it cannot be read.
func (d declaration) launches(root, text string) map[tree.Pointer]clients.Launch {
	top, err := document.Parse([]byte(text), d.File, d.client.WantedKeys())
	if err != nil {
		return nil
	}
	entries := d.client.Entries(top, root)
	if d.client == clients.Sentinel {
		entries = clients.EntriesIn(top.Get("servers"))
	}
	launches := map[tree.Pointer]clients.Launch{}
	for _, n := range entries {
		s := &Server{Name: n.Name, root: root, Syntax: d.client.Syntax}
		s.Declared, s.secretInputs, s.Problem = d.client.ReadLaunch(n.Node)
		s.Identify()
		launches[n.Node.At] = s.Launch
	}
	return launches
}
