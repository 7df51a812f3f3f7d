package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/owenrumney/go-sarif/v2/sarif"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// writeSARIF leaves notes out: GitHub opens an alert for every result, suppressed or not.
func (r Run) writeSARIF(w io.Writer) error {
	log, err := sarif.New(sarif.Version210)
	if err != nil {
		return err
	}
	run := sarif.NewRunWithInformationURI("Sentinel", "https://github.com/sentinel/sentinel")
	run.Tool.Driver.WithVersion(r.Version)
	for _, rule := range rules.All() {
		if rule.Severity > rules.Note || rule.ID == rules.NotChecked || rule.ID == rules.Skipped {
			describeRule(run.AddRule(string(rule.ID)), rule)
		}
	}
	// Without a result, the alerts of a server that was not checked would look fixed.
	found := r.results()
	const maxResults = 25_000 // GitHub refuses a run with more; the worst come first
	occurrences := map[string]int{}
	for _, f := range found[:min(len(found), maxResults)] {
		id := fingerprint(f)
		occurrences[id]++
		lineHash := fmt.Sprintf("%s:%d", id, occurrences[id])
		run.CreateResultForRule(string(f.Rule)).
			WithLevel(sarifLevel(f.Rule.Rule())).
			WithMessage(sarif.NewTextMessage(sarifMessage(f))).
			WithPartialFingerPrints(map[string]any{"primaryLocationLineHash": lineHash}).
			AddLocation(sarifLocation(f.Location))
	}
	log.AddRun(run)
	text, err := json.Marshal(log) // the library's tags are written for encoding/json
	if err != nil {
		return err
	}
	return WriteJSON(w, jsontext.Value(text))
}

func describeRule(d *sarif.ReportingDescriptor, rule rules.Rule) {
	help := sarif.NewMultiformatMessageString(rule.Why + " " + rule.Remedy).
		WithMarkdown(rule.Why + "\n\n**Remedy.** " + rule.Remedy)
	d.WithName(strings.ReplaceAll(string(rule.ID), "-", "")).
		WithDescription(rule.Title).
		WithFullDescription(sarif.NewMultiformatMessageString(rule.Why)).
		WithHelp(help).
		WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(sarifLevel(rule))).
		WithProperties(ruleProperties(rule))
}

// securityScores place a severity on GitHub's scale, where 7 is high and 9 critical.
var securityScores = map[rules.Severity]string{rules.Security: "8.0", rules.Identity: "9.1"}

// ruleProperties returns what GitHub code scanning ranks a rule's alerts by.
func ruleProperties(rule rules.Rule) sarif.Properties {
	if score, ok := securityScores[rule.Severity]; ok {
		tags := []string{"security"}
		for _, id := range rule.CWE {
			tags = append(tags, fmt.Sprintf("external/cwe/cwe-%d", id))
		}
		return sarif.Properties{"security-severity": score, "tags": append(tags, rule.OWASP...), "precision": "high"}
	}
	severity := sarifLevel(rule)
	if severity == "note" {
		severity = "recommendation"
	}
	return sarif.Properties{"problem.severity": severity}
}

func sarifLevel(rule rules.Rule) string {
	switch {
	case rule.Severity >= rules.Security, rule.ID == rules.NotChecked:
		return "error"
	case rule.Severity == rules.Compatibility, rule.ID == rules.Skipped:
		return "warning"
	default:
		return "note"
	}
}

// fingerprint covers the content, so that dismissing one change does not hide the next to that tool.
func fingerprint(f finding.Finding) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{string(f.Rule), f.Server, f.Path, f.Hash.String(), f.New}))
	return fmt.Sprintf("%x", sum[:8])
}

// In a SARIF message, braces make placeholders, and brackets links.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(f finding.Finding) string {
	lines := []string{f.Rule.Rule().Title + "."}
	if f.Kind() == finding.ServerSubject {
		lines[0] = fmt.Sprintf(`%s in server "%s".`, f.Rule.Rule().Title, f.Server)
	}
	lines = append(lines, strings.TrimPrefix(f.Path+": "+f.Message, ": "))
	if f.Evidence != "" {
		lines = append(lines, "Evidence: "+f.Evidence)
	}
	if f.Old != f.New {
		lines = append(lines, "Approved: "+cmp.Or(f.Old, "(nothing)"), "Now: "+cmp.Or(f.New, "(nothing)"))
	}
	const maxLineLength = 2000
	for i, line := range lines {
		lines[i] = sarifEscapes.Replace(visible.Line(visible.Clip(line, maxLineLength)))
	}
	return strings.Join(lines, "\n")
}

func sarifLocation(at finding.Location) *sarif.Location {
	at = cmp.Or(at, finding.Location{File: project.LockFile, Line: 1}) // code scanning drops a result that has none
	uri := url.URL{Path: cmp.Or(at.File, project.LockFile)}
	line := max(1, at.Line)
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).
		WithRegion(sarif.NewSimpleRegion(line, line).WithStartColumn(1).WithEndColumn(2)))
}
