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
	// Replaced is the registry that the mirror held before, if it was another one.
	Replaced string `json:"replaced,omitzero"`
	// Read and Added count versions. Servers counts the names in the mirror after a sync that reached its end.
	Read    int `json:"read"`
	Added   int `json:"added"`
	Servers int `json:"servers"`

	Changes    []Change     `json:"changes"`
	Unreadable []Unreadable `json:"unreadable"`
	// Stopped says why the sync did not reach its end, if it did not.
	Stopped string `json:"stopped,omitzero"`
}

// Change is something that has happened to a version that was already in the mirror.
type Change struct {
	Event   Event  `json:"event"`
	Server  string `json:"server"`
	Version string `json:"version"`
	Message string `json:"message,omitzero"` // the registry's reason for a status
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

// statusEvents has the event of a change to each status.
var statusEvents = map[mirror.Status]Event{
	mirror.Active:     WasRestored,
	mirror.Deprecated: WasDeprecated,
	mirror.Deleted:    WasDeleted,
}

// changes returns what has happened to a version: at most one change of content, and one of status.
func changes(old, new mirror.Record) []Change {
	var all []Change
	add := func(event Event, message string) {
		all = append(all, Change{Event: event, Server: new.Server.Name, Version: new.Server.Version, Message: message})
	}
	if old.Launch != new.Launch {
		add(WasRedirected, "")
	} else if old.Content != new.Content {
		add(WasEdited, "")
	}
	if new.Server.Erased {
		add(WasErased, "")
	} else if old.Server.Status != new.Server.Status {
		add(statusEvents[new.Server.Status], new.Server.StatusMessage)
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
