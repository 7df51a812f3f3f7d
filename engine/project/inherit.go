package project

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// This file gives a package in a monorepo the policy of a directory above it.

// inheritedKey holds [Settings.InheritedFrom] in [Settings.Text]. No sentinel.yaml may have it.
const inheritedKey = "inherited_from"

// SettingsFiles returns the files that a project's settings may come from, relative to its root: its own
// sentinel.yaml, and then that of each directory above it in the same git checkout. They need not exist.
func SettingsFiles(root string) []string {
	files := []string{SettingsFile}
	top := cmp.Or(textfile.RepositoryRoot(root), root)
	for dir := root; dir != top && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		files = append(files, path.Join("..", files[len(files)-1]))
	}
	return files
}

// PolicyFile returns the file that has the written policy, or would have, relative to the project's root.
func (s Settings) PolicyFile() string { return cmp.Or(s.InheritedFrom, SettingsFile) }

// A FileReader returns the text of a file, given its path from a project's root. The text is nil if there is no file.
type FileReader func(name string) ([]byte, error)

// readAbove is the FileReader for the settings of the directories above the project.
func (p *Project) readAbove(name string) ([]byte, error) {
	file := filepath.Join(p.Root, name)
	if err := CheckSettingsName(filepath.Dir(file)); err != nil || !textfile.Exists(file) {
		return nil, err
	}
	return textfile.Read(file)
}

// WithSettingsFrom is like [Project.WithSettings], for another version of all the files that settings come from.
func (p *Project) WithSettingsFrom(read FileReader) (*Project, error) {
	text, err := read(SettingsFile)
	if err != nil {
		return nil, err
	}
	other, err := p.WithSettings(text)
	if err != nil {
		return nil, err
	}
	return other, other.inherit(read)
}

// inherit gives settings without a policy the nearest policy above them, and the nearest "default_policy".
// What is inherited becomes a part of the settings' text, so a change to it is reviewed like one to their own file.
func (p *Project) inherit(read FileReader) error {
	for _, file := range SettingsFiles(p.Root)[1:] {
		if p.Settings.Policy != nil {
			break
		}
		text, err := read(file)
		if err != nil {
			return err
		}
		if text == nil {
			continue
		}
		root, err := document.Parse(text, file, nil)
		if err != nil {
			return err
		}
		above := &Project{Root: filepath.Dir(filepath.Join(p.Root, file))}
		if err := above.readSettings(root); err != nil {
			return err
		}
		p.Settings.inheritFrom(above.Settings, file)
	}
	return nil
}

func (s *Settings) inheritFrom(above Settings, file string) {
	s.source = tree.NewObject(s.source.Members()...)
	take := func(key string) {
		if s.files == nil {
			s.files = map[string]string{}
		}
		s.source = s.source.With(key, above.source.Get(key))
		s.files[key] = file
	}
	if s.source.Get(defaultKey) == nil && above.source.Get(defaultKey) != nil {
		take(defaultKey)
		s.NoDefaultPolicy = above.NoDefaultPolicy
	}
	if !s.SetsChannels() && above.SetsChannels() {
		take(channelsKey)
		allowed := map[string][]policy.Channel{policy.EveryServer: above.allowTainted[policy.EveryServer]}
		maps.Copy(allowed, s.allowTainted)
		s.allowTainted = allowed
	}
	if written := above.Policy; written != nil {
		take("tools")
		take("config")
		s.source = s.source.With(inheritedKey, tree.NewString(file))
		s.InheritedFrom = file
		s.Policy = newPolicy(written.Tools, s.allowTainted, written.Source.Get("config"), written.Source.Get("tools"))
	}
}

// FileOf returns the file that the setting at a key comes from, relative to the project's root.
func (s Settings) FileOf(key tree.Pointer) string {
	return cmp.Or(s.files[key.Tokens()[0]], SettingsFile)
}
