package registry

import (
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// Result is what one sync did, whether or not it reached its end.
type Result struct {
	Registry string `json:"registry"`
	Full     bool   `json:"full"`
	// Replaced is the registry whose catalogue has made way for this one.
	Replaced string `json:"replaced,omitzero"`
	// Read and Added count versions. Servers counts the names in the catalogue after a sync that reached its end.
	Read    int `json:"read"`
	Added   int `json:"added"`
	Servers int `json:"servers"`

	Changes    []Change     `json:"changes"`
	Unreadable []Unreadable `json:"unreadable"`
	// Stopped says why the sync did not reach its end, if it did not.
	Stopped string `json:"stopped,omitzero"`
}

// Change is something that has happened to a version that was already in the catalogue.
type Change struct {
	Event   Event  `json:"event"`
	Server  string `json:"server"`
	Version string `json:"version"`
	Message string `json:"message,omitzero"` // the registry's
}

// Event is a kind of change.
type Event string

// The events.
const (
	WasDeprecated Event = "deprecated"
	WasDeleted    Event = "deleted"
	WasRestored   Event = "restored"
	WasErased     Event = "erased"
	WasEdited     Event = "edited"     // its content differs, but not its remotes or packages
	WasRedirected Event = "redirected" // its remotes or packages differ
)

func changes(old, new mirror.Record) (all []Change) {
	s := new.Server
	if old.Launch != new.Launch {
		all = append(all, Change{WasRedirected, s.Name, s.Version, ""})
	} else if old.Content != new.Content {
		all = append(all, Change{WasEdited, s.Name, s.Version, ""})
	}
	if s.Erased {
		all = append(all, Change{WasErased, s.Name, s.Version, ""})
	} else if old.Server.Status != s.Status {
		event := map[mirror.Status]Event{mirror.Active: WasRestored, mirror.Deprecated: WasDeprecated, mirror.Deleted: WasDeleted}[s.Status]
		all = append(all, Change{event, s.Name, s.Version, s.StatusMessage})
	}
	return all
}

// Verdict fails a sync in which a published version came to stand for other code or another address.
func (r *Result) Verdict() finding.Verdict {
	switch {
	case slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Event == WasRedirected }):
		return finding.Failed
	case r.Stopped != "" || len(r.Unreadable) > 0:
		return finding.Unchecked
	default:
		return finding.Passed
	}
}
