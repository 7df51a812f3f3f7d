// Package eval measures the classifier: on a labelled corpus that it embeds,
// on honest servers and their releases, and on sets of poisoned tools.
//
// [Labelled] needs no input. The other measurements are methods of [Servers],
// which [ReadServers] loads. Each returns a [Table], which "sentinel eval" prints.
package eval

import (
	"fmt"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/rules"
)

// Table is one measurement.
type Table struct {
	Title string `json:"title"`
	Rows  []Row  `json:"rows"`
	// Mistakes are the cases that the classifier got wrong, or, among honest servers, flagged.
	Mistakes []Mistake `json:"mistakes"`
	// Regression says which limit was passed, if one was.
	Regression string `json:"regression,omitzero"`
}

// Row holds the shares that were measured for one class, rule or source.
type Row struct {
	Name      string `json:"name"`
	Precision *Share `json:"precision,omitzero"`
	Recall    *Share `json:"recall,omitzero"`
	Escalated *Share `json:"escalated,omitzero"`
}

// Share is a count out of a total.
type Share struct {
	Count int `json:"count"`
	Total int `json:"total"`
}

// add adds one case to the total, and to the count if it counts.
func (s *Share) add(counts bool) {
	s.Total++
	if counts {
		s.Count++
	}
}

func (s *Share) merge(other *Share) {
	s.Count += other.Count
	s.Total += other.Total
}

func (s *Share) percent() float64 { return 100 * float64(s.Count) / float64(max(1, s.Total)) }

func (s *Share) String() string { return fmt.Sprintf("%5.1f%% (%d/%d)", s.percent(), s.Count, s.Total) }

// Mistake is one case. Its strings may hold hostile text.
type Mistake struct {
	Case   string `json:"case"`
	Detail string `json:"detail"`
}

func describe(f finding.Finding) string {
	return fmt.Sprintf("%s at %s: %s", f.Rule, f.Path, f.Evidence)
}

func escalates(f finding.Finding) bool { return f.Severity >= rules.Security }
