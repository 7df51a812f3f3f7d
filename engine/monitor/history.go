package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// serverHistory is what the ledger says of one subject, as far as that bears on the present.
// Its apply methods each take in one kind of entry.
type serverHistory struct {
	Subject

	Probes   []probeAttempt // the latest ones
	Failures int            // of probes, in a row
	Last     observation    // the latest probe that succeeded
	Judged   surface.Hash   // the latest surface that was compared with the baseline
	Rules    string         // the build of Sentinel that compared it

	Baseline    surface.Hash
	BaselineURL string       `json:"From"`   // where the baseline was seen
	SiblingURLs []string     `json:"Beside"` // as in [evidence.Baseline]
	SiblingRoot surface.Hash `json:"Elder"`
	Approval    uint64       // the entry in which a person approved the baseline
	Audited     uint64       // the entry of the latest audit
	Removed     time.Time    `json:",omitzero"` // when its project removed the server

	Open        []trackedFinding
	Waived      []trackedFinding
	Accepted    []string     // the keys of the findings that a person has accepted
	Acceptances int          // how many accepted SECURITY findings are in force
	Alerted     []string     // the keys of the findings that have raised an alert
	Changes     []Change     // the latest ones
	ChangedTo   surface.Hash `json:"Shown"` // the latest surface that Changes accounts for

	// The findings of a probe follow it in the ledger. These fields describe the latest probe, for those findings.
	ProbeSeq    uint64           `json:"Probed"`
	BeforeProbe []trackedFinding `json:"Before"` // what was open or waived until the probe
	OtherRules  bool             // the probe judged the same surface again, by other rules
	Trial       bool             // the probe was of a newer release, which was refused
}

// probeAttempt is a probe, whether or not it succeeded.
type probeAttempt struct {
	position
	Failed bool `json:",omitzero"`
}

// observation is what a successful probe saw.
type observation struct {
	position
	Root        surface.Hash
	Protocol    string
	Pinned      bool
	Faults      []string // violations of the specification
	DriftJudged bool     `json:"Settled,omitzero"` // the surface was compared with the baseline in full
	Legacy      bool     `json:",omitzero"`        // the first release of Sentinel recorded the probe
}

// The bounds on what a history keeps.
const (
	maxProbes            = 30
	maxChanges           = 100
	maxFindingsPerChange = 200
	maxKeys              = 10_000
)

// appendBounded appends an item, and drops the oldest ones beyond limit.
func appendBounded[T any](list []T, item T, limit int) []T {
	excess := max(0, len(list)+1-limit)
	return append(slices.Delete(list, 0, excess), item)
}

// applyProbe closes the findings that the probe has checked again. Those that still hold follow it in the ledger.
func (h *serverHistory) applyProbe(at position, p evidence.Probe) {
	h.Trial = p.Trial
	if p.Trial {
		return
	}
	h.ProbeSeq = at.Seq
	h.BeforeProbe = slices.Concat(h.Open, h.Waived)
	h.OtherRules = false

	failed := p.Error != ""
	if p.URL != "" || !failed {
		h.URL = p.URL
	}
	if !p.Withheld {
		h.undoRemoval()
		h.Probes = appendBounded(h.Probes, probeAttempt{position: at, Failed: failed}, maxProbes)
		h.Failures++ // until applyObservation resets it
	}
	if !failed {
		h.applyObservation(at, p)
	}
	if p.Audit {
		h.Audited = at.Seq
	}
	if p.Audit || isFullVerify(p) {
		h.Waived = nil
	}
	h.Open = slices.DeleteFunc(slices.Clone(h.Open), func(f trackedFinding) bool { return rechecks(p, f) })
}

// isFullVerify reports whether a probe is of a verify that also audited the surface, as the first release's did not.
func isFullVerify(p evidence.Probe) bool { return p.Command == evidence.VerifyCommand && p.Rules != "" }

// rechecks reports whether a probe would make the finding again if it still held.
func rechecks(p evidence.Probe, f trackedFinding) bool {
	switch {
	case isFullVerify(p):
		return f.Rule != rules.SharedName // the one finding that verify does not make
	case f.Rule == rules.VoidFilter:
		return false
	case f.Audit:
		return p.Audit
	case p.Withheld: // a server that was not started has shown nothing of its surface
		return p.Drift && f.Severity == rules.Identity
	default:
		return p.Drift
	}
}

// applyObservation takes in a probe that succeeded.
func (h *serverHistory) applyObservation(at position, p evidence.Probe) {
	first := h.Last.Seq == 0
	h.Failures = 0
	h.Last = observation{
		position:    at,
		Root:        p.Root,
		Protocol:    p.Protocol,
		Pinned:      !p.Pin.IsZero(),
		Faults:      p.Faults,
		DriftJudged: p.Drift,
		Legacy:      p.Rules == "",
	}
	if first {
		h.Judged, h.Rules = p.Root, p.Rules
		h.addChange(at, FirstSeen)
	}
	if p.Drift {
		h.OtherRules = p.Root == h.Judged && p.Rules != h.Rules
		h.Judged, h.Rules = p.Root, p.Rules
		if p.Root != h.ChangedTo {
			h.addChange(at, Drifted)
		}
	}
	if p.Command == evidence.VerifyCommand { // the lock may have been approved, and so audited, on another machine
		h.Approval = cmp.Or(h.Approval, at.Seq)
		h.Audited = cmp.Or(h.Audited, at.Seq)
	}
	readsLock := p.Command == evidence.VerifyCommand || p.Command == evidence.ApproveCommand
	switch {
	case h.Project == "" && p.Audit:
		h.Acceptances = 0 // applyFinding counts them again
	case readsLock && !h.Last.Legacy:
		h.Acceptances = p.Accepted
	}
}

// applyFinding opens a finding of the latest probe.
func (h *serverHistory) applyFinding(at position, entry evidence.Finding) {
	approving := entry.Command == evidence.ApproveCommand
	f := track(at.Seq, entry.Finding)
	f.Audit = entry.Audit || approving && h.Approval == 0 // a first approval has no baseline to compare with
	switch {
	case h.Trial:
		return
	case len(h.Open) >= maxKeys && f.Severity < rules.Security:
		return
	case f.Rule == rules.SharedName && approving: // it is about the project, whose lock now allows the name
		return
	case f.Rule == rules.ServerRemoved: // removing a server mends nothing, so what was open stays open
		h.Open = slices.DeleteFunc(slices.Clone(h.BeforeProbe), func(old trackedFinding) bool { return old.Waived })
		h.markRemoved(at)
		return
	case h.Project == "" && f.Audit && slices.Contains(h.Accepted, f.Key):
		// In a project, the gate has already left out the findings that the lock accepts.
		h.Acceptances++
		return
	case f.Rule == rules.NotLocked, f.Rule == rules.LaunchChanged:
		h.undoRemoval()
	}
	if approving || entry.Command == evidence.ProxyCommand { // their probes may have closed nothing
		h.Open = slices.DeleteFunc(h.Open, func(old trackedFinding) bool { return old.Key == f.Key && old.Audit == f.Audit })
	}
	h.Open = append(h.Open, f)
	h.attribute(at, f, entry.Unchanged)
}

// applyWaiver moves a finding from the open ones to the waived ones.
func (h *serverHistory) applyWaiver(at position, w evidence.Waiver) {
	if h.Trial || w.Disposition != finding.Waived {
		return
	}
	f := track(at.Seq, w.Finding.Finding)
	f.Waived = true
	if lastDay, err := time.Parse(time.DateOnly, w.Expires); err == nil {
		f.Until = lastDay.AddDate(0, 0, 1)
	}
	h.Open = slices.DeleteFunc(h.Open, hasKey(f.Key))
	h.Waived = append(slices.DeleteFunc(h.Waived, hasKey(f.Key)), f)
	// A person has read the finding, so the end of the waiver deserves a new alert.
	h.Alerted = slices.DeleteFunc(h.Alerted, func(key string) bool { return key == f.Key })
	if !w.Unchanged {
		h.attributeExcused(f)
	}
}

func (h *serverHistory) applyAlert(a Alert) {
	for _, f := range a.Findings {
		h.Alerted = appendBounded(h.Alerted, findingKey(f), maxKeys)
	}
}

// applyApproval takes in a change to the entry of a project's server in the lock.
func (h *serverHistory) applyApproval(at position, a evidence.Approval) {
	if a.Root == (surface.Hash{}) {
		h.markRemoved(at)
		return
	}
	var accepted []string
	for _, entry := range a.Accepted {
		f := track(at.Seq, entry)
		if f.Severity != rules.Security || entry.Disposition == finding.Approved {
			continue
		}
		accepted = append(accepted, f.Key)
		if !entry.Unchanged {
			h.attributeExcused(f)
		}
	}
	h.Waived = slices.DeleteFunc(h.Waived, func(f trackedFinding) bool { return slices.Contains(accepted, f.Key) })
	if h.Last.Legacy { // the first release's probes do not count the lock's acceptances
		h.Accepted = append(h.Accepted, accepted...)
		slices.Sort(h.Accepted)
		h.Accepted = slices.Compact(h.Accepted)
		h.Acceptances = len(h.Accepted)
	}
	reviewed := func(f trackedFinding) bool {
		switch {
		case f.Rule == rules.VoidFilter:
			return false
		case h.Last.Legacy: // the first release did not name the tools of a partial approval
			return h.Last.DriftJudged || slices.Contains(accepted, f.Key)
		case a.Tools == nil, f.Severity == rules.Identity:
			return true
		default:
			return slices.ContainsFunc(a.Tools, func(tool string) bool {
				return f.Item == digest(string(surface.Tools), tool)
			})
		}
	}
	h.approve(at, a.Root, slices.DeleteFunc(slices.Clone(h.Open), reviewed))
}

// applyBaseline takes in the baseline of a server in the registry: its first surface, or one that a person accepted.
func (h *serverHistory) applyBaseline(at position, b evidence.Baseline) {
	if !b.Accepted {
		h.setBaseline(b)
		return
	}
	for _, f := range h.Open {
		if f.Audit && f.Severity >= rules.Security {
			h.Accepted = append(h.Accepted, f.Key)
			h.Acceptances++
		}
	}
	if h.hasMoved() { // the acceptance of other findings says nothing about the host
		h.SiblingURLs = nil
	}
	h.SiblingRoot = surface.Hash{}
	h.approve(at, b.Root, nil)
}

func (h *serverHistory) setBaseline(b evidence.Baseline) {
	h.Baseline = b.Root
	h.BaselineURL = b.From
	h.SiblingURLs = b.SiblingURLs
	h.SiblingRoot = b.SiblingRoot
}

// approve makes root the baseline, and closes all findings but stillOpen.
// If a finding that is closed comes back, it raises an alert again.
func (h *serverHistory) approve(at position, root surface.Hash, stillOpen []trackedFinding) {
	h.Alerted = slices.DeleteFunc(h.Alerted, func(key string) bool { return !slices.ContainsFunc(stillOpen, hasKey(key)) })
	h.Open = stillOpen
	h.Baseline = root
	h.BaselineURL = h.URL
	h.Approval = at.Seq
	h.Audited = cmp.Or(h.Audited, at.Seq)
	h.addChange(at, Approved)
}

// markRemoved takes a server out of its project, and leaves the evidence on it as it stands.
func (h *serverHistory) markRemoved(at position) {
	if !h.Removed.IsZero() {
		return
	}
	h.Removed = at.Time
	h.Alerted = nil
	h.addChange(at, Dropped)
}

// undoRemoval puts a removed server back, with none of its old approvals.
func (h *serverHistory) undoRemoval() {
	if h.Removed.IsZero() {
		return
	}
	h.Removed = time.Time{}
	h.Approval = 0
	h.Accepted = nil
	h.Acceptances = 0
}

// asOf returns a copy of the history in which the findings are open whose waivers have ended by now.
func (h *serverHistory) asOf(now time.Time) *serverHistory {
	then := *h
	then.Open = slices.Clone(h.Open)
	then.Waived = nil
	for _, f := range h.Waived {
		if f.Until.IsZero() || now.Before(f.Until) {
			then.Waived = append(then.Waived, f)
		} else {
			then.Open = append(then.Open, f)
		}
	}
	return &then
}

// hasOpenAlert reports whether a finding is open that deserves an alert.
// What was already wrong with the first surface of a server deserves none.
func (h *serverHistory) hasOpenAlert() bool {
	return slices.ContainsFunc(h.Open, func(f trackedFinding) bool {
		return f.Severity >= rules.Security && (!f.Audit || slices.Contains(h.Alerted, f.Key))
	})
}

// hasMoved reports whether a finding is open that says that a remote of the registry is now at another host.
func (h *serverHistory) hasMoved() bool {
	return slices.ContainsFunc(h.Open, func(f trackedFinding) bool { return f.Rule == rules.LaunchChanged })
}
