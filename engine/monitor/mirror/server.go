package mirror

// Status says whether the registry still offers a version.
type Status string

// The statuses.
const (
	Active     Status = "active"
	Deprecated Status = "deprecated"
	Deleted    Status = "deleted"
)

// Server is one version of one name: the latest, unless said otherwise.
type Server struct {
	Name          string    `json:"name"`
	Version       string    `json:"version"`
	Title         string    `json:"title,omitzero"`
	Description   string    `json:"description,omitzero"`
	Status        Status    `json:"status"`
	StatusMessage string    `json:"statusMessage,omitzero"`
	Remotes       []Remote  `json:"remotes,omitempty"`
	Packages      []Package `json:"packages,omitempty"`
	// Erased is set, and Status is Deleted, if the registry no longer lists the version even as deleted.
	Erased bool `json:"erased,omitzero"`
}

// Remote is an address at which a server is said to answer.
type Remote struct {
	Type string `json:"type"` // "streamable-http" or "sse", if it is known
	URL  string `json:"url"`  // with the defaults of its variables filled in
	// Open is set if the type is known, and nothing has to be supplied to connect.
	Open bool `json:"open"`
}

// Package is code that a server is said to be published as.
type Package struct {
	Type       string `json:"type"`
	Identifier string `json:"identifier"`
	Version    string `json:"version,omitzero"`
}
