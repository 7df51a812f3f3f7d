package project

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// This file puts earlier settings and launches in the place of those that the project's files have now.

// WithSettings returns the project's servers under the settings and options of
// another sentinel.yaml, whose own servers are left out.
func (p *Project) WithSettings(settings []byte) (*Project, error) {
	root, err := document.Parse(settings, SettingsFile, nil)
	if err != nil {
		return nil, err
	}
	other := &Project{Root: p.Root, Proxies: p.Proxies, MonitorProxies: p.MonitorProxies, HasSharedProxy: p.HasSharedProxy}
	if err := other.readSettings(root, inheritedKey); err != nil {
		return nil, err
	}
	other.Servers = p.Clone().Servers
	other.applyOptions()
	return other, nil
}

// Text returns the settings as a sentinel.yaml that [Project.WithSettings] reads.
// The text has no launch, so it holds none of their secrets.
func (s Settings) Text() []byte {
	if s.source == nil {
		return []byte("{}")
	}
	return s.source.Append(nil)
}

// SettingsKeeping returns the text of the project's settings, with the options that old gives to servers
// that are gone. Removing a server and adding it again is then no way to drop its filter.
func (p *Project) SettingsKeeping(old Settings) []byte {
	source := p.Settings.source
	for _, server := range old.source.Get("servers").Members() {
		if p.Server(server.Name) == nil && source.Get("servers").Get(server.Name) == nil {
			source = withMember(source, []string{"servers", server.Name}, server.Value)
		}
	}
	return Settings{source: source}.Text()
}

// withoutLaunches returns a sentinel.yaml without what may hold a secret: the
// launches, the text that wrap has cut, and any secret in the reason for a waiver.
func withoutLaunches(root document.Node) *tree.Value {
	var servers []tree.Member
	for name, entry := range root.Get("servers").Members() {
		options := slices.DeleteFunc(slices.Clone(entry.Value.Members()), func(m tree.Member) bool {
			return m.Name == "oauth" || slices.Contains(LaunchKeys, m.Name)
		})
		if len(options) > 0 {
			servers = append(servers, tree.Member{Name: name, Value: tree.NewObject(options...)})
		}
	}
	var waivers []*tree.Value
	for _, w := range root.Get("waivers").Items() {
		reason := redact.Known{}.Text(w.Get("reason").Text())
		waivers = append(waivers, w.Value.With("reason", tree.NewString(reason)))
	}
	return tree.NewObject(root.Value.Members()...).
		With(WrappedKey, nil).
		With("servers", tree.NewObject(servers...)).
		With("waivers", tree.NewArray(waivers...)).
		With("config", root.Get("config").Typed()).
		With("quarantine_threshold", root.Get("quarantine_threshold").Typed())
}

// Revert returns the project with each of these loosened settings set back to its value in old.
// locked is as for [Project.LooserThan].
func (p *Project) Revert(loosenings []policy.Loosening, old Settings, locked []draft.Tool) (*Project, error) {
	old = old.writtenOut(p.Settings, locked)
	source := p.Settings.source
	for _, l := range loosenings {
		for _, key := range l.Keys {
			source = withMember(source, key.Tokens(), old.source.At(key))
		}
	}
	return p.WithSettings(Settings{source: source}.Text())
}

// withMember sets the value at a path of keys, and makes the objects that lead to it.
func withMember(object *tree.Value, keys []string, value *tree.Value) *tree.Value {
	if len(keys) == 0 {
		return value
	}
	if value == nil && object.Get(keys[0]) == nil {
		return object
	}
	return tree.NewObject(object.Members()...).With(keys[0], withMember(object.Get(keys[0]), keys[1:], value))
}

// WithLaunch returns the server as it was when a lock held this launch. It returns nil
// if that cannot be told: a lock has placeholders for secrets, which only a config can fill.
func (s *Server) WithLaunch(locked clients.Launch) *Server {
	identity := templatesByField(s.Launch)
	declared := templatesByField(s.Declared)
	complete := true
	earlier := *s
	earlier.Problem = nil
	earlier.Secrets = nil
	earlier.Declared = locked.MapTemplates(func(field, _, template string) string {
		if identity[field] == template { // unchanged, so the config has what its placeholders stand for
			return declared[field]
		}
		if strings.Contains(template, "${<") {
			complete = false
		}
		return template
	})
	earlier.Identify()
	if !complete || earlier.Problem != nil || !earlier.Launch.Equal(locked) {
		return nil
	}
	return &earlier
}

func templatesByField(l clients.Launch) map[string]string {
	templates := map[string]string{}
	for _, t := range l.Templates() {
		templates[t.Field] = t.Text
	}
	return templates
}

// DeclaredIn reports whether a text of the server's first config file declares the same launch.
func (s *Server) DeclaredIn(text []byte) bool {
	first := s.declarations[0]
	return first.launchesIn(s.root, string(text))[first.at].Equal(s.Launch.WithoutOAuth())
}
