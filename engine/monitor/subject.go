package monitor

import (
	"crypto/sha256"
	"fmt"
)

// Subject is a server of a project, or one remote of a server in the registry.
type Subject struct {
	Project string `json:"project,omitzero"` // empty for the registry
	Name    string `json:"name"`
	URL     string `json:"url,omitzero"`
}

// ID returns a short identifier that is safe in a path. A project's server keeps its ID when its URL changes.
func (s Subject) ID() string {
	if s.Project != "" {
		s.URL = ""
	}
	return digest(s.Project, s.Name, s.URL)
}

// digest returns 16 hexadecimal digits that identify a list of strings.
func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
