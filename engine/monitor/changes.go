package monitor

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/rules"
)

// Event is the kind of a [Change].
type Event string

// The events. Only Drifted is the server's doing.
const (
	FirstSeen Event = "first seen"
	Drifted   Event = "changed"
	Approved  Event = "approved"
	Rejudged  Event = "judged again" // a waiver has ended, or the rules are newer
	Dropped   Event = "removed"
)

// Change is one event in a server's history. It holds no text that the server wrote.
type Change struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`
	// Severity is the worst among the findings that are new in the change. It is SAFE for a return to the baseline.
	Severity rules.Severity `json:"severity"`
	Rules    []rules.ID     `json:"rules"`
	// Findings are the entries of the ledger that hold the new findings.
	Findings []uint64 `json:"findings"`
}

// list shows a finding under the change, without counting it towards the change's severity.
func (c *Change) list(f trackedFinding) {
	if len(c.Findings) < maxFindingsPerChange && !slices.Contains(c.Findings, f.Seq) {
		c.Findings = append(c.Findings, f.Seq)
	}
}

// add shows a finding under the change, and counts it towards the change's severity.
func (c *Change) add(f trackedFinding) {
	c.list(f)
	c.Severity = max(c.Severity, f.Severity)
	if !slices.Contains(c.Rules, f.Rule) {
		c.Rules = append(c.Rules, f.Rule)
	}
}

// addChange appends a change that has no findings yet.
func (h *serverHistory) addChange(at position, event Event) *Change {
	if event == FirstSeen || event == Drifted {
		h.ChangedTo = h.Last.Root
	}
	change := Change{Seq: at.Seq, Time: at.Time, Event: event, Severity: rules.Safe}
	h.Changes = appendBounded(h.Changes, change, maxChanges)
	return &h.Changes[len(h.Changes)-1]
}

// probeChange returns the change of this kind that the latest probe has brought, or nil.
func (h *serverHistory) probeChange(event Event) *Change {
	for i := len(h.Changes) - 1; i >= 0 && h.Changes[i].Seq >= h.ProbeSeq; i-- {
		if h.Changes[i].Event == event {
			return &h.Changes[i]
		}
	}
	return nil
}

// ensureProbeChange is like probeChange, but adds the change if there is none.
func (h *serverHistory) ensureProbeChange(at position, event Event) *Change {
	if change := h.probeChange(event); change != nil {
		return change
	}
	return h.addChange(at, event)
}

// changedSince reports whether the history has gained a change since a copy of its changes was made.
func (h *serverHistory) changedSince(changes []Change) bool {
	return !slices.EqualFunc(h.Changes, changes, func(a, b Change) bool { return a.Seq == b.Seq })
}

// attribute puts an open finding under the change that explains it, unless an earlier change already does.
// A server loses points only for what is under a Drifted change, so what the server did not cause goes elsewhere.
// textUnchanged says that the finding is on text that the baseline has too.
func (h *serverHistory) attribute(at position, f trackedFinding, textUnchanged bool) {
	if h.Project != "" && isAboutProject(f.Rule) {
		return
	}
	if firstSeen := h.probeChange(FirstSeen); f.Audit && firstSeen != nil {
		firstSeen.add(f)
		return
	}
	i := slices.IndexFunc(h.BeforeProbe, func(old trackedFinding) bool {
		return old.Key == f.Key && (old.Audit == f.Audit || old.Waived)
	})
	isNew := i < 0
	waiverEnded := !isNew && h.BeforeProbe[i].Waived
	if textUnchanged && (isNew || waiverEnded) {
		h.ensureProbeChange(at, Rejudged).add(f)
		return
	}
	if f.Audit {
		return
	}
	switch drifted := h.probeChange(Drifted); {
	case isNew && h.OtherRules && f.Severity < rules.Identity:
		h.ensureProbeChange(at, Rejudged).add(f)
	case isNew:
		h.ensureProbeChange(at, Drifted).add(f)
	case h.BeforeProbe[i].Text != f.Text && drifted != nil:
		drifted.list(f) // the text was edited beside a finding that has already been counted
	case waiverEnded:
		h.ensureProbeChange(at, Rejudged).add(f)
	}
}

// attributeExcused puts a waived or accepted finding under the drift that has just brought it, if any.
func (h *serverHistory) attributeExcused(f trackedFinding) {
	drifted := h.probeChange(Drifted)
	if drifted == nil {
		return
	}
	i := slices.IndexFunc(h.BeforeProbe, hasKey(f.Key))
	if i < 0 {
		drifted.add(f)
	} else if h.BeforeProbe[i].Text != f.Text {
		drifted.list(f)
	}
}

// isAboutProject reports whether a rule finds fault with a project's own files, and not with what a server did.
func isAboutProject(rule rules.ID) bool {
	return slices.Contains([]rules.ID{rules.NotLocked, rules.LaunchChanged, rules.VoidFilter, rules.GateLoosened}, rule)
}
