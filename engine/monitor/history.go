package monitor

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/rules"
)

// Event is what a Change is.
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
	// Severity is the worst of what is new in a change, and SAFE for a return to the baseline.
	Severity rules.Severity `json:"severity"`
	Rules    []rules.ID     `json:"rules"`
	// Findings are the entries that hold what is new.
	Findings []uint64 `json:"findings"`
}

// show lists the entry of a finding under the change.
func (c *Change) show(i issue) {
	if len(c.Findings) < keptFindings && !slices.Contains(c.Findings, i.Seq) {
		c.Findings = append(c.Findings, i.Seq)
	}
}

// blame also lets the finding count towards the severity of the change.
func (c *Change) blame(i issue) {
	c.show(i)
	c.Severity = max(c.Severity, i.Severity)
	if !slices.Contains(c.Rules, i.Rule) {
		c.Rules = append(c.Rules, i.Rule)
	}
}

// noted returns the event of this sort that the latest probe has brought, or nil.
func (d *dossier) noted(event Event) *Change {
	for i := len(d.Changes) - 1; i >= 0 && d.Changes[i].Seq >= d.Probed; i-- {
		if d.Changes[i].Event == event {
			return &d.Changes[i]
		}
	}
	return nil
}

// note adds an event to the history.
func (d *dossier) note(at attempt, event Event) *Change {
	if event == FirstSeen || event == Drifted {
		d.Shown = d.Last.Root
	}
	c := Change{Seq: at.Seq, Time: at.Time, Event: event, Severity: rules.Safe}
	d.Changes = appendLatest(d.Changes, c, keptChanges)
	return &d.Changes[len(d.Changes)-1]
}

// noteOnce returns the latest probe's event of this sort, and adds it if there is none.
func (d *dossier) noteOnce(at attempt, event Event) *Change {
	if c := d.noted(event); c != nil {
		return c
	}
	return d.note(at, event)
}

// chronicle puts an open finding into the history, if it is news.
func (d *dossier) chronicle(at attempt, i issue, unchanged bool) {
	earlier := slices.IndexFunc(d.Before, func(was issue) bool {
		return was.Key == i.Key && (was.Audit == i.Audit || was.Waived)
	})
	isNew := earlier < 0 || d.Before[earlier].Waived
	switch firstSeen, drifted := d.noted(FirstSeen), d.noted(Drifted); {
	case d.Project != "" && aboutProject(i.Rule):
	case i.Audit && firstSeen != nil:
		firstSeen.blame(i)
	case unchanged && isNew:
		d.noteOnce(at, Rejudged).blame(i)
	case i.Audit:
	case earlier < 0 && d.OtherRules && i.Severity < rules.Identity:
		d.noteOnce(at, Rejudged).blame(i)
	case earlier < 0:
		d.noteOnce(at, Drifted).blame(i)
	case d.Before[earlier].Text != i.Text && drifted != nil:
		drifted.show(i) // an edit beside a finding that has been counted
	case isNew:
		d.noteOnce(at, Rejudged).blame(i)
	}
}

// chronicleExcused puts a waived or accepted finding under the change that has just brought it.
func (d *dossier) chronicleExcused(i issue) {
	drifted := d.noted(Drifted)
	earlier := slices.IndexFunc(d.Before, func(was issue) bool { return was.Key == i.Key })
	switch {
	case drifted == nil:
	case earlier < 0:
		drifted.blame(i)
	case d.Before[earlier].Text != i.Text:
		drifted.show(i)
	}
}

// aboutProject reports whether a rule finds fault with a project's own files, and not with what a server did.
func aboutProject(rule rules.ID) bool {
	return slices.Contains([]rules.ID{rules.NotLocked, rules.LaunchChanged, rules.VoidFilter, rules.GateLoosened}, rule)
}
