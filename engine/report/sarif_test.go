package report_test

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/rules"
)

// These types hold what GitHub code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string
				Rules []sarifRule
			}
		}
		Results []sarifResult
	}
	sarifRule struct {
		ID                                      string
		ShortDescription, FullDescription, Help sarifText
		Properties                              struct {
			Score string `json:"security-severity"`
			Tags  []string
		}
	}
	sarifResult struct {
		RuleID, Level       string
		RuleIndex           *int
		Message             sarifText
		PartialFingerprints struct{ PrimaryLocationLineHash string }
		Locations           []struct {
			PhysicalLocation struct {
				ArtifactLocation struct{ URI string }
				Region           struct{ StartLine, StartColumn, EndLine, EndColumn int }
			}
		}
	}
	sarifText struct{ Text string }
)

// results returns the results of a report's SARIF, which must be fit for GitHub.
func results(t *testing.T, r finding.Report) []sarifResult {
	t.Helper()
	var out bytes.Buffer
	if err := (report.Run{Report: &r, Version: "v1.0.0"}).Write(&out, report.SARIF); err != nil {
		t.Fatal(err)
	}
	doc, err := tree.Parse(out.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for v := range doc.All() {
		if v.Kind() == tree.Null {
			t.Error("the log holds a null")
		}
	}
	var log sarifLog
	if err := json.Unmarshal(out.Bytes(), &log, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	if log.Schema == "" || log.Version != "2.1.0" || len(log.Runs) != 1 ||
		log.Runs[0].Tool.Driver.Name == "" || log.Runs[0].Results == nil {
		t.Fatalf("the log lacks a required member:\n%.500s", &out)
	}
	run := log.Runs[0]
	for _, rule := range run.Tool.Driver.Rules {
		checkRule(t, rule)
	}
	fingerprints := map[string]bool{"": true}
	for _, result := range run.Results {
		checkResult(t, result, run.Tool.Driver.Rules)
		id := result.PartialFingerprints.PrimaryLocationLineHash
		if fingerprints[id] {
			t.Errorf("%s: the fingerprint %q is empty or repeated", result.RuleID, id)
		}
		fingerprints[id] = true
	}
	return run.Results
}

func checkRule(t *testing.T, rule sarifRule) {
	t.Helper()
	for _, text := range []string{rule.ShortDescription.Text, rule.FullDescription.Text} {
		if n := utf8.RuneCountInString(text); n == 0 || n > 1024 {
			t.Errorf("%s: a description of %d characters", rule.ID, n)
		}
	}
	if rule.Help.Text == "" || len(rule.Properties.Tags) > 10 {
		t.Errorf("%s: no help, or too many tags: %+v", rule.ID, rule)
	}
	score, _ := strconv.ParseFloat(rule.Properties.Score, 64)
	rated := score > 0 && score <= 10 && slices.Contains(rule.Properties.Tags, "security")
	if want := rules.ID(rule.ID).Rule().Severity >= rules.Security; rated != want {
		t.Errorf("%s: rated as a security rule = %t, want %t", rule.ID, rated, want)
	}
}

var escapedMessage = regexp.MustCompile(`^(?:[^\\\[\]{}]|\\[\\\[\]]|\{\{|\}\})+$`)

func checkResult(t *testing.T, result sarifResult, described []sarifRule) {
	t.Helper()
	if i := result.RuleIndex; i == nil || *i < 0 || *i >= len(described) || described[*i].ID != result.RuleID {
		t.Errorf("%s: ruleIndex does not lead to the rule", result.RuleID)
	}
	if !escapedMessage.MatchString(result.Message.Text) {
		t.Errorf("%s: the message is empty, or could hold a link or a placeholder: %q", result.RuleID, result.Message.Text)
	}
	if len(result.Locations) != 1 {
		t.Fatalf("%s: %d locations", result.RuleID, len(result.Locations))
	}
	at := result.Locations[0].PhysicalLocation
	if u, err := url.Parse(at.ArtifactLocation.URI); err != nil || u.Path == "" || u.IsAbs() {
		t.Errorf("%s: %q is not a relative URI", result.RuleID, at.ArtifactLocation.URI)
	}
	if r := at.Region; r.StartLine < 1 || r.EndLine != r.StartLine || r.StartColumn < 1 || r.EndColumn <= r.StartColumn {
		t.Errorf("%s: %+v is not a part of one line", result.RuleID, r)
	}
}

func TestSARIFOfACleanRunLeavesNotesOut(t *testing.T) {
	r := finding.Report{Checked: []string{"notes"}}
	r.Add(finding.New(rules.Exfiltration, "notes", "/instructions", "poison").Excused(finding.Waived, "accepted"))
	if got := results(t, r); len(got) != 0 {
		t.Errorf("got %+v, want no results", got)
	}
}

func TestSARIFOfEveryRule(t *testing.T) {
	const hostile = `[link](https://example.com) {0} \` + "\x1b[2J"
	var r finding.Report
	for _, rule := range rules.All() {
		f := finding.New(rule.ID, hostile, hostile, "%s", hostile)
		f.Evidence, f.New = hostile, hostile
		r.Add(f, f)
	}
	got := results(t, r)
	if len(got) != len(r.Findings) {
		t.Fatalf("%d results for %d findings", len(got), len(r.Findings))
	}
	levels := map[rules.Severity]string{
		rules.Safe: "note", rules.Compatibility: "warning", rules.Security: "error", rules.Identity: "error",
	}
	for i, f := range r.Findings {
		if got[i].RuleID != string(f.Rule) || got[i].Level != levels[f.Severity] {
			t.Errorf("%s %s became %s at the level %q", f.Severity, f.Rule, got[i].RuleID, got[i].Level)
		}
		const want = `Evidence: \[link\](https://example.com) {{0}} \\\\u001b\[2J`
		if !strings.Contains(got[i].Message.Text, want) {
			t.Errorf("%q lacks %q", got[i].Message.Text, want)
		}
	}
}

func TestSARIFOfAnIncompleteRun(t *testing.T) {
	got := results(t, finding.Report{Incomplete: []finding.Incomplete{
		{Server: "notes", Reason: "it answered {401}", Location: finding.Location{File: "my app/#1/.mcp.json", Line: 3}},
		{Reason: "no server"},
	}})
	if len(got) != 2 || got[0].RuleID != string(rules.NotChecked) || got[0].Level != "error" {
		t.Fatalf("got %+v, want two errors of %s", got, rules.NotChecked)
	}
	at := got[0].Locations[0].PhysicalLocation
	if at.ArtifactLocation.URI != "my%20app/%231/.mcp.json" || at.Region.StartLine != 3 {
		t.Errorf("the location is %+v", at)
	}
}

func TestSARIFFingerprintFollowsContentAndNotLines(t *testing.T) {
	fingerprint := func(text string, line int) string {
		f := finding.New(rules.Reworded, "notes", "/instructions", "new wording")
		f.New, f.Line = text, line
		return results(t, finding.Report{Findings: []finding.Finding{f}})[0].PartialFingerprints.PrimaryLocationLineHash
	}
	if fingerprint("a", 1) != fingerprint("a", 2) {
		t.Error("a finding that moved would open a new alert")
	}
	if fingerprint("a", 1) == fingerprint("b", 1) {
		t.Error("dismissing one change would hide the next")
	}
}
