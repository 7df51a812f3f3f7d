package wrap

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// Plan is what wrapping or unwrapping a project would do to its files.
type Plan struct {
	Entries []Entry    // that are wrapped or unwrapped
	Left    []*Refusal // the entries that stay unwrapped
	Changes []Change   // in an order that loses no server if only the first are made
	Notes   []string   // on what will work differently than before

	result  *project.Project // the project as it will be
	private redact.Known     // the values in the entries that a lock would not hold either
}

// Entry names a server in a client's file.
type Entry struct{ Server, File string }

// Change is the content of a file before and after; nil means that there is no file.
type Change struct {
	File     string // relative to the project's root
	Old, New []byte

	path string
}

// Refusal is something that wrapping or unwrapping would not preserve.
type Refusal struct {
	Source project.Source
	Server string
	Cause  string
	Hint   string // what the user can do about it
}

func newRefusal(s *project.Server, cause, hint string) *Refusal {
	return &Refusal{Source: s.Sources[0], Server: s.Name, Cause: cause, Hint: hint}
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s: line %d: server %q: %s", r.Source.File, r.Source.Line, r.Server, r.Cause)
}

// ServersIn returns the sorted names of the servers whose entries in a file are wrapped or unwrapped.
func (p *Plan) ServersIn(file string) []string {
	var names []string
	for _, e := range p.Entries {
		if e.File == file {
			names = append(names, e.Server)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// DescribePolicy says which policy the proxies will apply.
func (p *Plan) DescribePolicy() string {
	if p.result.Settings.Policy != nil {
		return "the policy in " + p.result.Settings.PolicyFile() + " applies"
	}
	if p.result.Settings.NoDefaultPolicy {
		return baseline.NoPolicy
	}
	return `the default policy applies: "sentinel policy init" writes it out for you to change`
}

// addNote adds a note, unless the plan has it already.
func (p *Plan) addNote(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Apply makes all of the changes. If one fails, it takes back those that it has made.
func (p *Plan) Apply() error {
	for _, c := range p.Changes {
		current, err := os.ReadFile(c.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !bytes.Equal(current, c.Old) {
			return fmt.Errorf("%s has changed since it was read, so nothing was written", c.File)
		}
	}
	for i, c := range p.Changes {
		err := p.write(c.path, c.New)
		if err == nil {
			continue
		}
		if rollbackErr := p.rollBack(p.Changes[:i]); rollbackErr != nil {
			return fmt.Errorf("failed to write %s (%w), and %w", c.File, err, rollbackErr)
		}
		return fmt.Errorf("failed to write %s, so every file is as it was: %w", c.File, err)
	}
	return nil
}

func (p *Plan) rollBack(made []Change) error {
	for _, c := range slices.Backward(made) {
		if err := p.write(c.path, c.Old); err != nil {
			return fmt.Errorf("failed to restore %s: %w", c.File, err)
		}
	}
	return nil
}

// write replaces a file, or removes it if content is nil.
func (p *Plan) write(path string, content []byte) error {
	if content == nil {
		return textfile.Remove(p.result.Root, path)
	}
	return textfile.Write(p.result.Root, path, content)
}

// Preview returns the lines that the change takes out and puts in, safe to show.
// It gives no context, since a config's other settings may be secret.
func (p *Plan) Preview(c Change) (string, error) {
	diff, err := udiff.ToUnified(c.File, c.File, string(c.Old), udiff.Lines(string(c.Old), string(c.New)), 0)
	if err != nil {
		return "", err
	}
	diff = p.private.Replacer().Replace(diff)
	var preview strings.Builder
	for line := range strings.Lines(diff) {
		line = redact.Replace("", strings.TrimRight(line, "\r\n"), maskUnlessVariable)
		preview.WriteString(visible.Line(strings.ReplaceAll(line, "\t", "    ")) + "\n")
	}
	return preview.String(), nil
}

// notePrivate keeps the literal secrets of a launch out of previews. An argument shows by its flag that it is one.
func (p *Plan) notePrivate(l clients.Launch) {
	for _, t := range l.Templates() {
		for _, found := range redact.Find(t.Name, t.Text) {
			if secret := t.Text[found.Start:found.End]; !strings.ContainsAny(secret, "{}") {
				p.private.Add(secret, redact.SecretStandIn)
			}
		}
	}
	for _, literal := range l.Literals() {
		p.private.Add(literal.Text, redact.SecretStandIn)
	}
}

func maskUnlessVariable(secret string, _ redact.Class) string {
	if strings.ContainsAny(secret, "{}") { // a variable, or the end of one
		return secret
	}
	return "${<secret>}"
}
