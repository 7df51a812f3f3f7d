// Package finding holds what a run of the gate has found, apart from any format in which it is shown.
//
// A [Finding] says that one rule matched at one place in a [Subject], and has a [Disposition]: it is open, or a person
// has set it aside. A [Report] collects the findings of a run, and also what could not be checked, so that
// [Report.Verdict] never passes a run that did not look.
package finding

import (
	"cmp"
	"fmt"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Finding is one rule's match at one place. Its strings may hold hostile text.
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
	// Hash identifies the content at Path. Acceptances and waivers hold for this content only.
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

// New returns an open finding at the severity of its rule. With no server, its subject is the project.
func New(rule rules.ID, server, path, format string, args ...any) Finding {
	return Finding{
		Rule:     rule,
		Severity: rule.Rule().Severity,
		Subject:  Subject{Server: server},
		Path:     path,
		Message:  fmt.Sprintf(format, args...),
	}
}

// Excused returns f as a note that says why it does not count.
func (f Finding) Excused(disposition Disposition, why string) Finding {
	f.Disposition = disposition
	f.Severity = rules.Note
	f.Message += " (" + why + ")"
	return f
}

// Compare orders findings by falling severity, and then by place.
func Compare(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(b.Severity, a.Severity),
		cmp.Compare(a.Name(), b.Name()),
		cmp.Compare(a.Path, b.Path),
		cmp.Compare(a.Rule, b.Rule),
	)
}

// Worst returns the highest severity among found.
func Worst(found []Finding) rules.Severity {
	var worst rules.Severity
	for _, f := range found {
		worst = max(worst, f.Severity)
	}
	return worst
}
