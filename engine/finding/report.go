package finding

import (
	"cmp"
	"slices"

	"github.com/sentinel/sentinel/rules"
)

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
