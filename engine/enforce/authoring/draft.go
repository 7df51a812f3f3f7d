package authoring

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/lock/baseline"
)

const preamble = `# The proxy denies every tool that is not named here, and every call that a rule matches.
# This draft goes by each tool's name and parameters: read it before you rely on it.
# - Add "trusted_output: true" to a tool only if no outsider can write to what it returns.
# - "ask: true" lets a person approve one call. Delete it to deny outright.
tools:
`

// role is the section of a draft that a tool goes into.
type role int

const (
	reader role = iota
	sender
	changer
)

var headings = [...]string{
	reader: "Readers. What they return is untrusted, and taints the session.",
	sender: "Senders. After untrusted input, a destination must come from the user or from trusted output.",
	changer: "Tools that destroy, change or run something, or whose effect is unknown. " +
		"After untrusted input, a person decides.",
}

// draftPolicy returns a policy as YAML. A tool that is not plainly a reader or a sender gets the strictest rule.
func draftPolicy(tools []baseline.ServedTool) string {
	var sections [len(headings)]string
	for _, t := range tools {
		role, rules := draftRules(t)
		entry := ": {}\n"
		if rules != "" {
			entry = ":\n    rules:\n" + rules
		}
		sections[role] += "  " + yamlKey(t.Name) + entry
	}
	var parts []string
	for role, section := range sections {
		if section != "" {
			parts = append(parts, "  # "+headings[role]+"\n"+section)
		}
	}
	return preamble + strings.Join(parts, "\n")
}

// draftRules returns a tool's role, and its rules as YAML.
func draftRules(tool baseline.ServedTool) (role, string) {
	c := capabilitiesOf(tool)
	if c.readsOnly && !c.openEnded && len(c.targets) == 0 {
		return reader, ""
	}
	untrustedTarget := joinTests("RETRIEVED_CONTENT in provenance(%s)", c.targets)
	untrustedLink := joinTests("has(%s) and RETRIEVED_CONTENT in provenance(%[1]s) and link_host(%[1]s) not in []",
		c.texts)
	isSender := !c.openEnded && (c.readsOnly || c.sendsOnly)
	rulesWork := isUsable(untrustedTarget, tool) && (untrustedLink == "" || isUsable(untrustedLink, tool))
	if !isSender || !rulesWork {
		return changer, ruleYAML("after-untrusted-input", "RETRIEVED_CONTENT in effective_provenance")
	}
	rules := ruleYAML("untrusted-destination", untrustedTarget)
	if untrustedLink != "" {
		rules += "      # A link can carry data out. List the hosts that you trust between the brackets.\n"
		rules += ruleYAML("untrusted-link", untrustedLink)
	}
	return sender, rules
}

// joinTests formats one test for each argument, and joins the tests with "or".
func joinTests(format string, args []string) string {
	var tests []string
	for _, arg := range slices.Compact(slices.Sorted(slices.Values(args))) {
		tests = append(tests, fmt.Sprintf(format, arg))
	}
	return strings.Join(tests, " or ")
}

// isUsable reports whether a condition compiles, has no invisible character, and can be evaluated for a tool.
func isUsable(condition string, tool baseline.ServedTool) bool {
	c, err := policy.Compile(condition, nil)
	return err == nil && visible.Line(condition) == condition && tool.Shape().Check(c) == nil
}

func ruleYAML(id, condition string) string {
	return fmt.Sprintf("      - id: %s\n        deny_if: %s\n        ask: true\n", id, strconv.QuoteToASCII(condition))
}

var (
	plainKey    = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(?:null|true|false)$`)
)

// yamlKey quotes a tool's name unless YAML would read it as that text.
func yamlKey(name string) string {
	if plainKey.MatchString(name) && !yamlKeyword.MatchString(name) {
		return name
	}
	return strconv.QuoteToASCII(name)
}
