package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/rules"
)

func TestGitHubLimits(t *testing.T) {
	r := new(finding.Report)
	for i := range 600 {
		f := finding.New(rules.ItemAdded, "notes", fmt.Sprint("/tools/t", i), "new tool")
		f.New = strings.Repeat("word ", 1000)
		r.Add(f)
	}
	r.Add(finding.New(rules.Concealment, "notes", "/tools/z", "hidden"))
	r.Sort()
	run := Run{Report: r, Verdict: finding.Failed}

	const used = 300 << 10
	summary := run.JobSummary(used)
	if len(summary)+used > 1<<20 || !strings.Contains(summary, "INJ-007") ||
		!strings.Contains(summary, "more did not fit") {
		t.Errorf("a summary of %d bytes must fit, keep the worst finding and say that it was cut", len(summary))
	}
	annotations := run.Annotations()
	if !strings.HasPrefix(annotations, "::error ") || strings.Count(annotations, "::notice ") != 10 {
		t.Errorf("want the error first and ten notices, got:\n%s", annotations)
	}
}
