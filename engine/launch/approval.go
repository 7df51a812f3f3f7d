package launch

import (
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// ErrNotApproved reports a server that its [Approval] does not cover.
var ErrNotApproved = hint.New("the launch is not approved, so the server was not started", `run "sentinel approve"`)

// Approval is the grounds on which a server may be started. The zero Approval approves nothing.
type Approval struct {
	grounds grounds
	lock    *lockfile.Lock // for byLock
	pin     lockfile.Pin   // for byReviewer and atFirstSight
}

type grounds uint8

const (
	byLock grounds = iota + 1
	byReviewer
	atFirstSight
	byCommandLine
	withoutLock
)

// ByLock approves a server whose launch equals its entry in lock, to run the code that the entry pins.
func ByLock(lock *lockfile.Lock) Approval { return Approval{grounds: byLock, lock: lock} }

// ByReviewer approves a server whose launch a person has just agreed to at "sentinel approve". code is the pin that
// has been agreed to so far: the locked one, until the person accepts another.
func ByReviewer(code lockfile.Pin) Approval { return Approval{grounds: byReviewer, pin: code} }

// AtFirstSight approves the one probe with which the proxy pins a server in a project that has never had a lock. code
// is what the launch resolved to, or the zero Pin before it is resolved.
func AtFirstSight(code lockfile.Pin) Approval { return Approval{grounds: atFirstSight, pin: code} }

// ByCommandLine approves a command or URL that the user typed, to run as typed. It covers no server from a config.
func ByCommandLine() Approval { return Approval{grounds: byCommandLine} }

// WithoutLock approves a server of a project that has no lock, to run as its config is written. It is for commands
// with which the user asks to look at such a server, such as "sentinel check".
func WithoutLock() Approval { return Approval{grounds: withoutLock} }

// covers reports whether the approval applies to the server's launch.
func (a Approval) covers(server *project.Server) bool {
	switch a.grounds {
	case byLock:
		entry, locked := a.lock.Servers[server.Name]
		return locked && entry.Launch.Equal(server.Launch)
	case byCommandLine:
		return len(server.Sources) == 0
	case byReviewer, atFirstSight, withoutLock:
		return true
	default:
		return false
	}
}

// pinsCode reports whether the server must run the code of [Approval.pinOf], and not whatever its launcher fetches.
func (a Approval) pinsCode() bool { return a.grounds != byCommandLine && a.grounds != withoutLock }

// pinOf returns the code that is approved for the server.
func (a Approval) pinOf(server *project.Server) lockfile.Pin {
	if a.grounds == byLock {
		return a.lock.Servers[server.Name].Pin
	}
	return a.pin
}

// expand fills in the variables of the server's launch, if the approval covers that launch.
func (a Approval) expand(server *project.Server) (*project.Expansion, error) {
	if server.Problem != nil {
		return nil, server.Problem
	}
	if !a.covers(server) {
		return nil, ErrNotApproved
	}
	return server.Expand()
}
