package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Drafts are files that are being edited in memory.
type Drafts []*document.Draft

// Of returns the draft of a file, or nil.
func (ds Drafts) Of(path string) *document.Draft {
	if len(ds) == 0 {
		return nil
	}
	resolved, _ := filepath.EvalSymlinks(path)
	for _, d := range ds {
		if d.Path == cmp.Or(resolved, path) {
			return d
		}
	}
	return nil
}

// OpenDraft opens one of the project's configs, to be edited.
func (p *Project) OpenDraft(name string) (*document.Draft, error) {
	return document.Open(p.Root, name, clients.ForFile(name).WantedKeys())
}

// WithDrafts returns the project as it will be once the drafts are written.
func (p *Project) WithDrafts(ds Drafts) (*Project, error) {
	next, err := load(p.Root, ds, nil)
	if err != nil {
		return nil, fmt.Errorf("the result could not be read, so nothing was written: %w", err)
	}
	return next, nil
}

// AppendSettings adds keys to sentinel.yaml, and keeps every byte that it has.
func (p *Project) AppendSettings(yaml string) error {
	d, err := p.OpenDraft(SettingsFile)
	if err != nil {
		return err
	}
	d.UseBlockStyle("")
	if d.Text != "" {
		d.Text = strings.TrimSuffix(d.Text, "\n") + "\n\n"
	}
	d.Text += yaml
	content, err := d.Content()
	if err != nil {
		return err
	}
	if _, err := p.WithDrafts(Drafts{d}); err != nil {
		return err
	}
	return textfile.Write(p.Root, filepath.Join(p.Root, SettingsFile), content)
}
