package monitor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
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
	Rules    string // by which it was judged

	Baseline surface.Hash
	From     string       // the URL at which the baseline was seen
	Beside   []string     // the URLs that the server had when this remote was added
	Elder    surface.Hash // the baseline of one of those
	Approval uint64       // the entry in which a person approved it
	Audited  uint64
	Removed  time.Time `json:",omitzero"` // from its project

	Open        []issue
	Waived      []issue
	Accepted    []string // the keys of issues
	Acceptances int      // of SECURITY findings, in force now
	Alerted     []string
	Changes     []Change     // the latest
	Shown       surface.Hash // the surface up to which Changes go

	// The findings of the latest probe follow it in the ledger, and are read in the light of these.
	Probed     uint64
	Before     []issue // what was open or waived until then
	OtherRules bool    // it judged the same surface again, by other rules
	Trial      bool    // it was of a release that was refused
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
	Legacy   bool `json:",omitzero"` // the first release recorded it
}

// issue is a finding without its text.
type issue struct {
	Seq      uint64
	Rule     rules.ID
	Severity rules.Severity
	Audit    bool // it is about the surface, and not about a change
	Key      string
	Text     string    // a digest of the text that it is on
	Item     string    // a digest of the path of its item
	Waived   bool      `json:",omitzero"`
	Until    time.Time `json:",omitzero"` // when its waiver ends
}

func issueOf(seq uint64, f finding.Finding) issue {
	tokens := append(tree.Pointer(f.Path).Tokens(), "", "")
	return issue{
		Seq: seq, Rule: f.Rule, Severity: severityOf(f), Key: keyOf(f),
		Text: digest(f.New), Item: digest(tokens[0], tokens[1]),
	}
}

// severityOf returns the severity that a finding had before it was accepted or waived.
func severityOf(f finding.Finding) rules.Severity {
	if f.Severity != rules.Note {
		return f.Severity
	}
	rule, _ := rules.Find(string(f.Rule)) // one of a later release stays a note
	return rule.Severity
}

// keyOf is the same for one objection, whatever changes around it.
func keyOf(f finding.Finding) string {
	switch {
	case f.Evidence != "":
		return digest(string(f.Rule), f.Path, f.Evidence)
	case f.Hash != surface.Hash{}: // the message may say why it is reported, which is no other objection
		return digest(string(f.Rule), f.Path, f.Hash.String())
	default:
		return digest(string(f.Rule), f.Path, f.Message, f.New)
	}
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
	d.Trial = p.Trial
	if p.Trial {
		return
	}
	d.Probed, d.Before, d.OtherRules = at.Seq, slices.Concat(d.Open, d.Waived), false
	if p.URL != "" || !at.Failed {
		d.URL = p.URL
	}
	if !p.Withheld {
		d.restore()
		d.Probes, d.Failures = appendLatest(d.Probes, at, keptProbes), d.Failures+1
	}
	if !at.Failed {
		d.sighted(at, p)
	}
	// Verify makes every finding but that on a shared name. In the first release it audited nothing.
	verified := p.Command == "verify" && p.Rules != ""
	if p.Audit {
		d.Audited = at.Seq
	}
	if p.Audit || verified {
		d.Waived = nil
	}
	d.Open = slices.DeleteFunc(slices.Clone(d.Open), func(i issue) bool {
		switch {
		case verified:
			return i.Rule != rules.SharedName
		case i.Rule == rules.VoidFilter:
			return false
		case i.Audit:
			return p.Audit
		default: // what was not started has not shown that it is mended
			return p.Drift && (!p.Withheld || i.Severity == rules.Identity)
		}
	})
}

// sighted takes in a probe that succeeded.
func (d *dossier) sighted(at attempt, p evidence.Probe) {
	first := d.Last.Seq == 0
	d.Failures = 0
	d.Last = sight{
		attempt: at, Root: p.Root, Protocol: p.Protocol, Pinned: !p.Pin.IsZero(), Faults: p.Faults,
		Settled: p.Drift, Legacy: p.Rules == "",
	}
	if first {
		d.Judged, d.Rules = p.Root, p.Rules
		d.note(at, FirstSeen)
	}
	if p.Drift {
		d.OtherRules = p.Root == d.Judged && p.Rules != d.Rules
		d.Judged, d.Rules = p.Root, p.Rules
		if p.Root != d.Shown {
			d.note(at, Drifted)
		}
	}
	if p.Command == "verify" { // a lock that was approved, and so audited, on another machine
		d.Approval, d.Audited = cmp.Or(d.Approval, at.Seq), cmp.Or(d.Audited, at.Seq)
	}
	switch {
	case d.Project == "" && p.Audit:
		d.Acceptances = 0 // they are counted as their findings follow
	case !d.Last.Legacy && (p.Command == "verify" || p.Command == "approve"):
		d.Acceptances = p.Accepted
	}
}

func (d *dossier) found(at attempt, f evidence.Finding) {
	i := issueOf(at.Seq, f.Finding)
	i.Audit = f.Audit || f.Command == "approve" && d.Approval == 0
	switch {
	case d.Trial, len(d.Open) >= keptKeys && i.Severity < rules.Security:
		return
	case f.Rule == rules.SharedName && f.Command == "approve": // it is about the project, whose lock now allows it
		return
	case f.Rule == rules.ServerRemoved: // which mends nothing that was open
		d.Open = slices.DeleteFunc(slices.Clone(d.Before), func(was issue) bool { return was.Waived })
		d.remove(at)
		return
	case d.Project == "" && i.Audit && slices.Contains(d.Accepted, i.Key): // a project's findings come without those
		d.Acceptances++
		return
	case f.Rule == rules.NotLocked, f.Rule == rules.LaunchChanged:
		d.restore()
	}
	if f.Command == "approve" || f.Command == "proxy" { // which may have closed nothing
		d.Open = slices.DeleteFunc(d.Open, func(was issue) bool { return was.Key == i.Key && was.Audit == i.Audit })
	}
	d.Open = append(d.Open, i)
	d.chronicle(at, i, f.Unchanged)
}

func (d *dossier) waived(at attempt, w evidence.Waiver) {
	if d.Trial || w.Disposition != finding.Waived {
		return
	}
	i := issueOf(at.Seq, w.Finding.Finding)
	i.Waived = true
	if lastDay, err := time.Parse(time.DateOnly, w.Expires); err == nil {
		i.Until = lastDay.AddDate(0, 0, 1)
	}
	same := func(other issue) bool { return other.Key == i.Key }
	d.Open = slices.DeleteFunc(d.Open, same)
	d.Waived = append(slices.DeleteFunc(d.Waived, same), i)
	// A person has read it, so the end of the waiver is news.
	d.Alerted = slices.DeleteFunc(d.Alerted, func(key string) bool { return key == i.Key })
	if !w.Unchanged {
		d.chronicleExcused(i)
	}
}

// approved closes all that a person has read. If any of that comes back, it is news again.
func (d *dossier) approved(at attempt, root surface.Hash, unread []issue) {
	d.Alerted = slices.DeleteFunc(d.Alerted, func(key string) bool {
		return !slices.ContainsFunc(unread, func(i issue) bool { return i.Key == key })
	})
	d.Baseline, d.From, d.Approval, d.Open = root, d.URL, at.Seq, unread
	d.Audited = cmp.Or(d.Audited, at.Seq)
	d.note(at, Approved)
}

// remove takes a server out of its project, and leaves the evidence on it as it stands.
func (d *dossier) remove(at attempt) {
	if d.Removed.IsZero() {
		d.Removed, d.Alerted = at.Time, nil
		d.note(at, Dropped)
	}
}

// restore puts a removed server back, with none of its old approvals.
func (d *dossier) restore() {
	if !d.Removed.IsZero() {
		d.Removed, d.Approval, d.Accepted, d.Acceptances = time.Time{}, 0, nil, 0
	}
}

// asOf returns the dossier with the findings open whose waivers have ended by then.
func (d *dossier) asOf(now time.Time) *dossier {
	then := *d
	then.Open, then.Waived = slices.Clone(d.Open), nil
	for _, i := range d.Waived {
		if i.Until.IsZero() || now.Before(i.Until) {
			then.Waived = append(then.Waived, i)
		} else {
			then.Open = append(then.Open, i)
		}
	}
	return &then
}

// hasOpenAlert reports whether a finding that wakes a person is open. What was wrong at first sight wakes nobody.
func (d *dossier) hasOpenAlert() bool {
	return slices.ContainsFunc(d.Open, func(i issue) bool {
		return i.Severity >= rules.Security && (!i.Audit || slices.Contains(d.Alerted, i.Key))
	})
}

func worstOf(issues []issue) (worst rules.Severity) {
	for _, i := range issues {
		worst = max(worst, i.Severity)
	}
	return worst
}
