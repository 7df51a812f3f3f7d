package guard

import (
	"crypto/sha256"
	"sync"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
)

// View is the servers, their settings and the lock that were in force at one time. It never changes.
type View struct {
	baseline.Baseline
	only        string // see Options.Server
	empty       bool   // the project has yet to be loaded
	provisional bool
	pending     []finding.Finding // notes on the changes that came with a checkout and are not in force
	lockHash    [sha256.Size]byte

	lockedReviews sync.Map // by server, a function that returns the baseline.Review of its locked surface
}

// Provisional reports whether the project has no lock, so that the view's lock is only what the proxy first saw.
func (v *View) Provisional() bool { return v.provisional }

// PendingChanges returns a note on each change that came with a checkout, waits for review, and is not in force.
func (v *View) PendingChanges() []finding.Finding { return v.pending }

// Policy returns the policy in force. The default is only for tools that a person has approved.
func (v *View) Policy() *policy.Policy {
	if v.provisional {
		return v.Project.Settings.Policy
	}
	return v.Baseline.Policy()
}

// LockHash returns the hash of the view's lock.
func (v *View) LockHash() [sha256.Size]byte { return v.lockHash }

// Servers returns the names of the servers that are configured and not disabled.
func (v *View) Servers() []string {
	var names []string
	for _, server := range v.Project.Servers {
		if !server.Disabled && (v.only == "" || v.only == server.Name) {
			names = append(names, server.Name)
		}
	}
	return names
}

// DropsLogs reports whether a server's log messages are kept from the client.
func (v *View) DropsLogs(name string) bool {
	server := v.Project.Server(name)
	return server != nil && server.Exposure.DropLogs
}

// Gaps returns a finding for each place where the policy or a tool filter does not fit the lock. A provisional view has
// none, because its lock fills only as the servers start.
func (v *View) Gaps() []finding.Finding {
	if v.provisional {
		return nil
	}
	servers := v.ServerNames()
	return append(v.PolicyGaps(servers), v.UnmatchedFilters(servers, nil)...)
}
