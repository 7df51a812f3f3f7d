package monitor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/rules"
)

// Subject is a server of a project, or one remote of a server in the registry.
type Subject struct {
	Project string `json:"project,omitzero"`
	Name    string `json:"name"`
	URL     string `json:"url,omitzero"`
}

// ID is short, and safe in a path. A project's server keeps it when its URL changes.
func (s Subject) ID() string {
	if s.Project != "" {
		s.URL = ""
	}
	return digest(s.Project, s.Name, s.URL)
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// dossier is what the ledger says of one subject, as far as that bears on the present.
type dossier struct {
	Subject

	Probes   []attempt // the latest
	Failures int       // in a row
	Last     sight     // the latest that succeeded
	Judged   surface.Hash

	Baseline  surface.Hash
	From      string // the URL at which the baseline was seen
	Approval  uint64 // the entry in which a person approved it
	Approvals int
	Audited   uint64

	Open     []issue
	Before   []issue  // what was open until the latest probe
	Accepted []string // the keys of issues
	Alerted  []string
	Changes  []Change // the latest
	Noted    Event    // by the latest probe, whose findings follow it
}

type attempt struct {
	Seq    uint64
	Time   time.Time
	Failed bool `json:",omitzero"`
}

type sight struct {
	attempt
	Root     surface.Hash
	Protocol string
	Pinned   bool
	Faults   []string
	Settled  bool `json:",omitzero"` // all of its drift was judged
}

// issue is a finding without its text.
type issue struct {
	Seq      uint64
	Rule     rules.ID
	Severity rules.Severity
	Audit    bool // it is about the surface, and not about a change
	Key      string
}

// keyOf is the same for one objection, whatever changes around it.
func keyOf(f finding.Finding) string {
	if f.Evidence == "" {
		return digest(string(f.Rule), f.Path, f.Hash.String(), f.Message)
	}
	return digest(string(f.Rule), f.Path, f.Evidence)
}

// Event is what a Change is.
type Event string

// The events.
const (
	FirstSeen Event = "first seen"
	Drifted   Event = "changed"
	Approved  Event = "approved"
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

// What a dossier keeps.
const (
	keptProbes   = 30
	keptChanges  = 100
	keptFindings = 200 // of one change
	keptKeys     = 10_000
)

func appendLatest[T any](list []T, item T, most int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-most)), item)
}

func (d *dossier) probed(at attempt, p evidence.Probe) {
	if d.Noted = ""; p.URL != "" || !at.Failed {
		d.URL = p.URL
	}
	if !p.Withheld {
		d.Probes, d.Failures = appendLatest(d.Probes, at, keptProbes), d.Failures+1
	}
	if !at.Failed {
		first := d.Last.Seq == 0
		d.Failures, d.Last = 0, sight{at, p.Root, p.Protocol, !p.Pin.IsZero(), p.Faults, p.Drift}
		if first {
			d.Judged = p.Root
			d.note(at, FirstSeen)
		}
	}
	if p.Drift && !at.Failed && p.Root != d.Judged {
		d.Judged = p.Root
		d.note(at, Drifted)
	}
	if p.Command == "verify" && !at.Failed { // a lock that was approved, and so audited, on another machine
		d.Approval, d.Audited = cmp.Or(d.Approval, at.Seq), cmp.Or(d.Audited, at.Seq)
	}
	if d.Before = d.Open; p.Audit {
		d.Audited = at.Seq
	}
	d.Open = slices.DeleteFunc(slices.Clone(d.Open), func(i issue) bool {
		if i.Audit {
			return p.Audit
		}
		return p.Drift && (!p.Withheld || i.Severity == rules.Identity) // what was not started has not shown that it is mended
	})
}

func (d *dossier) note(at attempt, event Event) {
	d.Noted = event
	d.Changes = appendLatest(d.Changes, Change{Seq: at.Seq, Time: at.Time, Event: event, Severity: rules.Safe}, keptChanges)
}

func (d *dossier) found(at attempt, f evidence.Finding) {
	i := issue{at.Seq, f.Rule, f.Severity, f.Audit || f.Command == "approve" && d.Approval == 0, keyOf(f.Finding)}
	if i.Audit && slices.Contains(d.Accepted, i.Key) || len(d.Open) >= keptKeys && i.Severity < rules.Security {
		return
	}
	same := func(was issue) bool { return was.Key == i.Key && was.Audit == i.Audit }
	if f.Command == "approve" { // which may have closed nothing
		d.Open = slices.DeleteFunc(d.Open, same)
	}
	if d.Open = append(d.Open, i); slices.ContainsFunc(d.Before, same) {
		return
	}
	if d.Project != "" && (f.Rule == rules.NotLocked || f.Rule == rules.LaunchChanged) { // the project has changed, and not the server
		return
	}
	if !i.Audit && d.Noted != Drifted {
		d.note(at, Drifted)
	} else if i.Audit && d.Noted != FirstSeen {
		return
	}
	c := &d.Changes[len(d.Changes)-1]
	if c.Severity = max(c.Severity, f.Severity); len(c.Findings) < keptFindings {
		c.Findings = append(c.Findings, at.Seq)
	}
	if !slices.Contains(c.Rules, f.Rule) {
		c.Rules = append(c.Rules, f.Rule)
	}
}

// approved closes all that a person has read. If any of that comes back, it is news again.
func (d *dossier) approved(at attempt, root surface.Hash, accepted []string, unread []issue) {
	d.Alerted = slices.DeleteFunc(d.Alerted, func(key string) bool {
		return !slices.ContainsFunc(unread, func(i issue) bool { return i.Key == key })
	})
	d.Baseline, d.From, d.Approval, d.Accepted, d.Open = root, d.URL, at.Seq, accepted, unread
	d.Approvals++
	d.note(at, Approved)
}

func (d *dossier) worst(audit bool) (worst rules.Severity) {
	for _, i := range d.Open {
		if i.Audit == audit {
			worst = max(worst, i.Severity)
		}
	}
	return worst
}
