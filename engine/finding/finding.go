// Package finding holds the outcome of a run, which every format reports.
package finding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Finding is one rule's verdict on one place. Its strings may hold hostile text.
type Finding struct {
	Rule     rules.ID       `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Subject
	// Path is a JSON pointer with items keyed by name: /tools/send_email/description.
	Path     string `json:"path"`
	Message  string `json:"message"`
	Evidence string `json:"evidence"`

	// Old and New are what stood at Path and what stands there now, as text.
	Old string `json:"old,omitzero"`
	New string `json:"new,omitzero"`
	// Hash is that of the content at Path. Acceptances and waivers are bound to it.
	Hash surface.Hash `json:"hash,omitzero"`
	// Unchanged is set if the server has not changed the text: a waiver has ended, or the rules are newer.
	Unchanged bool `json:"unchanged,omitzero"`
	// Disposition says whether the finding counts, and if not, who set it aside.
	Disposition Disposition `json:"disposition,omitzero"`

	Location
}

// Subject is what a finding is about. The zero Subject is the project itself: its settings and its configs.
//
// Each kind of subject has a field of its own for the name, so that code which looks up Server in the lock
// cannot take another kind for a server.
type Subject struct {
	Server string `json:"server"`
}

// SubjectKind is the sort of thing that a [Subject] is.
type SubjectKind string

// The kinds of subject.
const (
	ProjectSubject SubjectKind = "project"
	ServerSubject  SubjectKind = "server"
)

// Kind returns the sort of thing that s is.
func (s Subject) Kind() SubjectKind {
	if s.Server != "" {
		return ServerSubject
	}
	return ProjectSubject
}

// Name tells s from the other subjects of its kind. The project has no name.
func (s Subject) Name() string { return s.Server }

// Disposition is what has been decided about a finding.
type Disposition string

// The dispositions. A finding with any but Open is a note.
const (
	Open     Disposition = ""
	Accepted Disposition = "accepted" // a SECURITY finding that the lock holds with a person's reason
	Approved Disposition = "approved" // an IDENTITY change that a person agreed to
	Waived   Disposition = "waived"   // set aside by sentinel.yaml, for as long as the waiver lasts
	Pending  Disposition = "pending"  // a branch's change to the settings, which has no effect until it is merged
)

// Location is the line to show a person, in a file named from the top of the repository.
type Location struct {
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
}

// New returns a finding at the severity of its rule.
func New(rule rules.ID, server, path, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: rule.Rule().Severity, Subject: Subject{Server: server}, Path: path, Message: fmt.Sprintf(format, args...)}
}

// Excused returns f as a note that says why it does not count.
func (f Finding) Excused(disposition Disposition, why string) Finding {
	f.Disposition = disposition
	f.Severity = rules.Note
	f.Message += " (" + why + ")"
	return f
}

// Incomplete is something that could not be checked.
type Incomplete struct {
	Server string `json:"server"`
	Reason string `json:"reason"`
	Hint   string `json:"hint,omitzero"`

	Location
}

// Report is the outcome of a run.
type Report struct {
	Findings   []Finding    `json:"findings"`
	Notes      []Finding    `json:"notes"`
	Incomplete []Incomplete `json:"incomplete"`
	// Skipped holds the servers that sentinel.yaml lets go unchecked for want of a credential.
	Skipped []Incomplete `json:"skipped,omitzero"`
	// Checked names the servers whose surface was read.
	Checked []string `json:"checked"`
	// Approved names the servers whose entry in the lock was written or dropped.
	Approved []string `json:"approved,omitzero"`
	// Agreed names the servers, and sentinel.yaml, whose changes from a checkout a person has agreed to.
	Agreed []string `json:"agreed,omitzero"`
	// Refused names the servers whose review left their entry as it was.
	Refused []string `json:"refused,omitzero"`
}

// Add files each of found as a finding or a note.
func (r *Report) Add(found ...Finding) {
	for _, f := range found {
		if f.Severity == rules.Note {
			r.Notes = append(r.Notes, f)
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
}

// Sort puts the worst first, and makes the order the same on every run.
func (r *Report) Sort() {
	slices.SortStableFunc(r.Findings, Compare)
	slices.SortStableFunc(r.Notes, Compare)
	byServer := func(a, b Incomplete) int { return cmp.Compare(a.Server, b.Server) }
	slices.SortStableFunc(r.Incomplete, byServer)
	slices.SortStableFunc(r.Skipped, byServer)
	slices.Sort(r.Checked)
	slices.Sort(r.Approved)
	slices.Sort(r.Refused)
}

// Compare orders findings by falling severity, and then by place.
func Compare(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Rule, b.Rule))
}

// Worst returns the highest severity among found.
func Worst(found []Finding) (worst rules.Severity) {
	for _, f := range found {
		worst = max(worst, f.Severity)
	}
	return worst
}

// Verdict is how a run ended. Its value is the exit code.
type Verdict uint8

// The verdicts.
const (
	Passed    Verdict = 0
	Failed    Verdict = 1 // a finding is at or above the threshold, or a server was refused
	Unchecked Verdict = 3 // something could not be checked
)

func (v Verdict) String() string {
	return [...]string{Passed: "passed", Failed: "failed", Unchecked: "incomplete"}[v]
}

// Verdict judges the report. A failure outranks what could not be checked.
func (r *Report) Verdict(threshold rules.Severity) Verdict {
	switch {
	case Worst(r.Findings) >= threshold, len(r.Refused) > 0:
		return Failed
	case len(r.Incomplete) > 0:
		return Unchecked
	default:
		return Passed
	}
}
