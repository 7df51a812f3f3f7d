// Package registrytest is an MCP registry in memory, with the official one's
// habits. Serve it with httptest.NewServer. It accepts any URL, so that tests
// can list servers on loopback, and panics when a test misuses it.
package registrytest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/semver"
)

// Server is a server.json.
type Server struct {
	Name        string    `json:"name"`
	Version     string    `json:"version"`
	Title       string    `json:"title,omitzero"`
	Description string    `json:"description"`
	Remotes     []Remote  `json:"remotes,omitempty"`
	Packages    []Package `json:"packages,omitempty"`
}

// Remote is an entry of "remotes".
type Remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []Input          `json:"headers,omitempty"`
	Variables map[string]Input `json:"variables,omitempty"`
}

// Input is a header or a variable.
type Input struct {
	Name      string           `json:"name,omitzero"`
	Value     string           `json:"value,omitzero"`
	Default   string           `json:"default,omitzero"`
	Required  bool             `json:"isRequired,omitzero"`
	Secret    bool             `json:"isSecret,omitzero"`
	Variables map[string]Input `json:"variables,omitempty"`
}

// Package is an entry of "packages".
type Package struct {
	Type       string `json:"registryType"`
	Identifier string `json:"identifier"`
	Version    string `json:"version,omitzero"`
}

// At returns a server with a Streamable HTTP remote at each URL.
func At(name, version string, urls ...string) Server {
	s := Server{Name: name, Version: version, Description: "A server for tests"}
	for _, url := range urls {
		s.Remotes = append(s.Remotes, Remote{Type: "streamable-http", URL: url})
	}
	return s
}

type record struct {
	Server Server
	Meta   official
}

func (e *record) MarshalJSON() ([]byte, error) {
	meta := map[string]any{"io.modelcontextprotocol.registry/official": e.Meta}
	return json.Marshal(map[string]any{"server": e.Server, "_meta": meta})
}

type official struct {
	Status        string    `json:"status"`
	Message       string    `json:"statusMessage,omitzero"`
	Latest        bool      `json:"isLatest"`
	Published     time.Time `json:"publishedAt"`
	Updated       time.Time `json:"updatedAt"`
	StatusChanged time.Time `json:"statusChangedAt"`
}

const active, deprecated, deleted = "active", "deprecated", "deleted"

// Registry is an http.Handler. The zero Registry is empty, and safe for concurrent use.
type Registry struct {
	mu      sync.Mutex
	records []*record // by name, then by version as text
	ahead   time.Duration
}

// Advance moves the registry's clock, so that what has happened falls out of later increments.
func (r *Registry) Advance(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead += d
}

func (r *Registry) now() time.Time { return time.Now().Add(r.ahead).UTC().Truncate(time.Microsecond) }

func (r *Registry) search(name, version string) (int, bool) {
	return slices.BinarySearchFunc(r.records, name, func(e *record, name string) int {
		return cmp.Or(cmp.Compare(e.Server.Name, name), cmp.Compare(e.Server.Version, version))
	})
}

func (r *Registry) versions(name string) []*record {
	first, _ := r.search(name, "")
	end, _ := r.search(name+"\x00", "")
	return r.records[first:end]
}

// Publish adds versions. One that takes the latest flag does not touch the updatedAt of the one that loses it.
func (r *Registry) Publish(servers ...Server) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range servers {
		i, exists := r.search(s.Name, s.Version)
		if exists {
			panic("registrytest: " + s.Name + " " + s.Version + " is already published")
		}
		e := &record{Server: s}
		now := r.now()
		e.Meta = official{Status: active, Published: now, Updated: now, StatusChanged: now}
		r.records = slices.Insert(r.records, i, e)
		if semver.IsValid("v" + s.Version) {
			r.chooseLatest(s.Name)
		} else {
			r.markLatest(e)
		}
	}
}

// chooseLatest marks the highest version of a name as the latest, preferring one that is not deleted.
func (r *Registry) chooseLatest(name string) {
	candidates := slices.DeleteFunc(slices.Clone(r.versions(name)), func(e *record) bool {
		return e.Meta.Status == deleted
	})
	if len(candidates) == 0 {
		candidates = r.versions(name)
	}
	if len(candidates) > 0 {
		r.markLatest(slices.MaxFunc(candidates, func(a, b *record) int {
			return cmp.Or(
				semver.Compare("v"+a.Server.Version, "v"+b.Server.Version),
				a.Meta.Published.Compare(b.Meta.Published),
			)
		}))
	}
}

func (r *Registry) markLatest(latest *record) {
	for _, e := range r.versions(latest.Server.Name) {
		e.Meta.Latest = e == latest
	}
}

// mustFind returns one version of a name, or all of them for the version "".
func (r *Registry) mustFind(name, version string) []*record {
	chosen := slices.DeleteFunc(slices.Clone(r.versions(name)), func(e *record) bool {
		return version != "" && e.Server.Version != version
	})
	if len(chosen) == 0 {
		panic("registrytest: " + strings.TrimSpace(name+" "+version) + " is not published")
	}
	return chosen
}

// Edit replaces the content of a published version, as an administrator can.
func (r *Registry) Edit(s Server) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.mustFind(s.Name, s.Version)[0]
	e.Server = s
	e.Meta.Updated = r.now()
}

// Deprecate marks a version, or every version for "".
func (r *Registry) Deprecate(name, version, message string) {
	r.setStatus(name, version, deprecated, message)
}

// Delete leaves a tombstone for a version, or for every version for "".
func (r *Registry) Delete(name, version, message string) {
	r.setStatus(name, version, deleted, message)
}

// Restore makes a version active again, or every version for "".
func (r *Registry) Restore(name, version string) { r.setStatus(name, version, active, "") }

func (r *Registry) setStatus(name, version, status, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.mustFind(name, version) {
		latestMayChange := e.Meta.Status == deleted || status == deleted
		e.Meta.Status = status
		e.Meta.Message = message
		e.Meta.Updated = r.now()
		e.Meta.StatusChanged = e.Meta.Updated
		if latestMayChange {
			r.chooseLatest(name)
		}
	}
}

// Erase removes a version without a trace, or every version for "".
func (r *Registry) Erase(name, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	chosen := r.mustFind(name, version)
	r.records = slices.DeleteFunc(r.records, func(e *record) bool { return slices.Contains(chosen, e) })
	r.chooseLatest(name)
}
