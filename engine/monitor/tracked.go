package monitor

import (
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// trackedFinding is what the index keeps of a finding. The finding's text, which may be large, stays in the ledger.
type trackedFinding struct {
	Seq      uint64 // of the entry that holds the finding
	Rule     rules.ID
	Severity rules.Severity
	Audit    bool      // the finding is about the surface by itself, and not about a change
	Key      string    // see findingKey
	Text     string    // a digest of the text that the finding objects to
	Item     string    // a digest of the kind and name of the item that has the text
	Waived   bool      `json:",omitzero"`
	Until    time.Time `json:",omitzero"` // when the waiver ends
}

func track(seq uint64, f finding.Finding) trackedFinding {
	tokens := append(tree.Pointer(f.Path).Tokens(), "", "") // a path may have fewer than two
	return trackedFinding{
		Seq:      seq,
		Rule:     f.Rule,
		Severity: originalSeverity(f),
		Key:      findingKey(f),
		Text:     digest(f.New),
		Item:     digest(tokens[0], tokens[1]),
	}
}

// originalSeverity returns the severity that a finding had before it was accepted or waived.
func originalSeverity(f finding.Finding) rules.Severity {
	if f.Severity != rules.Note {
		return f.Severity
	}
	rule, _ := rules.Find(string(f.Rule)) // the finding of a later release's rule stays a note
	return rule.Severity
}

// findingKey identifies a finding from one probe to the next, whatever changes in the text around its evidence.
func findingKey(f finding.Finding) string {
	switch {
	case f.Evidence != "":
		return digest(string(f.Rule), f.Path, f.Evidence)
	case f.Hash != surface.Hash{}: // the message is left out, since it may also say why the finding is reported now
		return digest(string(f.Rule), f.Path, f.Hash.String())
	default:
		return digest(string(f.Rule), f.Path, f.Message, f.New)
	}
}

// hasKey returns a test for the findings with this key.
func hasKey(key string) func(trackedFinding) bool {
	return func(f trackedFinding) bool { return f.Key == key }
}

func worstSeverity(findings []trackedFinding) rules.Severity {
	var worst rules.Severity
	for _, f := range findings {
		worst = max(worst, f.Severity)
	}
	return worst
}
