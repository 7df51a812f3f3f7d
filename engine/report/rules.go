package report

import (
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/rules"
)

// RuleTable returns one line of text for each rule.
func RuleTable(list []rules.Rule) string {
	var b strings.Builder
	for _, r := range list {
		fmt.Fprintf(&b, "%-9s %-14s %s\n", r.ID, r.Severity, r.Title)
	}
	return b.String()
}

// Explanations returns the full explanation of each rule, as text.
func Explanations(list []rules.Rule) string {
	var entries []string
	for _, r := range list {
		entry := fmt.Sprintf("%s %s: %s\n\nWhy: %s\n\n", r.Severity, r.ID, r.Title, r.Why)
		if r.Example != "" {
			entry += fmt.Sprintf("Example: %s\n\n", r.Example)
		} else {
			entry += fmt.Sprintf("Example:\n  before: %s\n  after:  %s\n\n", r.Before, r.After)
		}
		entries = append(entries, entry+fmt.Sprintf("Remedy: %s\n%s", r.Remedy, references(r)))
	}
	return strings.Join(entries, "\n")
}

// RuleManual returns the rules as a Markdown page.
func RuleManual(list []rules.Rule) string {
	var b strings.Builder
	b.WriteString("# Rules\n\nThis page is the output of `sentinel rules --format markdown`. " +
		"An id keeps its meaning and severity in every release.\n" +
		"The OWASP ids are those of the MCP Top 10 (2025); the pairing with rules is Sentinel's own.\n\n" +
		"| Id | Severity | Rule |\n|---|---|---|\n")
	for _, r := range list {
		fmt.Fprintf(&b, "| [%s](#%s) | %s | %s |\n", r.ID, strings.ToLower(string(r.ID)), r.Severity, r.Title)
	}
	for _, r := range list {
		fmt.Fprintf(&b, "\n## %s\n\n**%s** (%s). %s\n\n", r.ID, r.Title, r.Severity, r.Why)
		if r.Example != "" {
			fmt.Fprintf(&b, "Example: %s\n", r.Example)
		} else {
			b.WriteString(codeBlock([]string{"before: " + r.Before, "after:  " + r.After}))
		}
		fmt.Fprintf(&b, "\nRemedy: %s\n%s", r.Remedy, references(r))
	}
	return b.String()
}

func references(r rules.Rule) string {
	var ids []string
	for _, id := range r.OWASP {
		ids = append(ids, "OWASP "+id)
	}
	for _, id := range r.CWE {
		ids = append(ids, fmt.Sprintf("CWE-%d", id))
	}
	if len(ids) == 0 {
		return ""
	}
	return "\nReferences: " + strings.Join(ids, ", ") + "\n"
}
