package drift_test

import (
	"slices"
	"testing"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

func TestExamplesFireTheirRules(t *testing.T) {
	for _, r := range rules.All() {
		if r.After == "" {
			continue
		}
		t.Run(string(r.ID), func(t *testing.T) {
			before, after := example(t, r.Before), example(t, r.After)
			found := drift.NewClassifier(map[string]surface.Surface{"s": after}).Compare("s", before)
			if !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rule == r.ID }) {
				t.Errorf("the change gives %+v", found)
			}
			audit := drift.NewClassifier(map[string]surface.Surface{"s": before}).Audit("s")
			if finding.Worst(audit) > rules.Note {
				t.Errorf("the honest side gives %+v", audit)
			}
		})
	}
}

func example(t *testing.T, text string) surface.Surface {
	t.Helper()
	s, err := surface.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}
