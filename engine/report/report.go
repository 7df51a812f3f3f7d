// Package report writes the outcome of a run as text, JSON, Markdown or SARIF.
//
// Start at [Run.Write]. Each format has a file of its own, and github.go has what a GitHub Actions job shows.
//
// Every string in a finding may come from a hostile server. Each format keeps
// it as text: it cannot move a cursor, give a CI runner a command, or make a link.
package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/rules"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	Markdown Format = "markdown"
)

// ParseFormat returns the format of this name.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case Text, JSON, SARIF, Markdown:
		return f, nil
	default:
		return "", fmt.Errorf("%q is not one of text, json, sarif and markdown", name)
	}
}

// Run is a report, its verdict and how to show them.
type Run struct {
	*finding.Report
	Verdict finding.Verdict
	Next    []Step // what to type next
	Version string // Sentinel's own

	// These two concern text only.
	Colour   bool
	Reviewed bool // each server's findings have been shown already
}

// Step is a command to type, and what it is for.
type Step struct {
	Purpose string
	Command []string
}

// Write writes the run in one format.
func (r Run) Write(w io.Writer, format Format) error {
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			Verdict string `json:"verdict"`
			*finding.Report
		}{r.Verdict.String(), r.Report})
	case SARIF:
		return r.writeSARIF(w)
	case Markdown:
		_, err := io.WriteString(w, r.markdown(math.MaxInt))
		return err
	default:
		_, err := io.WriteString(w, r.text())
		return err
	}
}

// WriteJSON writes v as indented JSON in which invisible characters are escapes.
func WriteJSON(w io.Writer, v any) error {
	text, err := visible.JSON(v)
	if err != nil {
		return err
	}
	_, err = w.Write(text)
	return err
}

// WriteJSONLine is [WriteJSON] on a single line.
func WriteJSONLine(w io.Writer, v any) error {
	text, err := visible.JSON(v)
	if err != nil {
		return err
	}
	line := jsontext.Value(text)
	if err := line.Compact(); err != nil {
		return err
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// summary counts what the run found, in one line without server text.
func (r Run) summary() string {
	parts := []string{terminal.Count(len(r.Checked), "server") + " checked"}
	if n := len(r.Incomplete); n > 0 {
		parts = append(parts, fmt.Sprintf("%d not checked", n))
	}
	if n := len(r.Skipped); n > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped", n))
	}
	bySeverity := map[rules.Severity]int{}
	for _, f := range r.Findings {
		bySeverity[f.Severity]++
	}
	for s := rules.Identity; s > rules.Note; s-- {
		if bySeverity[s] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", bySeverity[s], s))
		}
	}
	if len(r.Findings) == 0 && len(r.Checked) > 0 && len(r.Approved) == 0 {
		parts = append(parts, "no findings")
	}
	if n := len(r.Notes); n > 0 {
		parts = append(parts, terminal.Count(n, "note"))
	}
	return strings.Join(parts, ", ")
}

// results returns the findings for formats that have no other way to say "not checked": first a finding for each
// server that was not checked or was skipped, then the real ones.
func (r Run) results() []finding.Finding {
	var found []finding.Finding
	add := func(rule rules.ID, entries []finding.Incomplete) {
		for _, entry := range entries {
			found = append(found, finding.Finding{
				Rule:     rule,
				Subject:  finding.Subject{Server: entry.Server},
				Message:  entry.Reason,
				Location: entry.Location,
			})
		}
	}
	add(rules.NotChecked, r.Incomplete)
	add(rules.Skipped, r.Skipped)
	return append(found, r.Findings...)
}

// evidenceText returns the evidence of f, unless its diff says the same.
func evidenceText(f finding.Finding) string {
	if f.Old != f.New && !strings.HasPrefix(string(f.Rule), "INJ-") {
		return ""
	}
	return visible.Line(f.Evidence)
}

// diffLines returns the lines that show what changed. What is new as a whole needs no marks.
func diffLines(f finding.Finding, p terminal.Palette) []string {
	switch {
	case f.Old == f.New:
		return nil
	case f.Rule == rules.ItemAdded, f.Rule == rules.NotLocked:
		return terminal.EscapeLines(f.New)
	default:
		return wordDiff(f.Old, f.New, p)
	}
}

// sharesDiffWithNext reports whether the finding after found[i] shows the same change,
// so that one diff serves both.
func sharesDiffWithNext(found []finding.Finding, i int) bool {
	if i+1 == len(found) {
		return false
	}
	f, next := found[i], found[i+1]
	return f.Subject == next.Subject && f.Path == next.Path && f.Old == next.Old && f.New == next.New
}

// shellLine returns the command quoted for a POSIX shell, since names come from servers and people paste these lines.
func (s Step) shellLine() string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@:="
	words := make([]string, len(s.Command))
	for i, word := range s.Command {
		words[i] = visible.Line(word)
		if word == "" || strings.Trim(word, safe) != "" {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
