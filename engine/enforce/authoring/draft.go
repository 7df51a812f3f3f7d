package authoring

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/lock/baseline"
)

const preamble = `# The proxy denies every tool that is not named here, and every call that a rule matches.
# This draft goes by each tool's name and parameters: read it before you rely on it.
# - Add "trusted_output: true" to a tool only if no outsider can write to what it returns.
# - "ask: true" lets a person approve one call. Delete it to deny outright.
tools:
`

type role int

const (
	reader role = iota
	sender
	changer
)

var headings = [...]string{
	reader:  "Readers. What they return is untrusted, and taints the session.",
	sender:  "Senders. After untrusted input, a destination must come from the user or from trusted output.",
	changer: "Tools that destroy, change or run something, or whose effect is unknown. After untrusted input, a person decides.",
}

// draftPolicy returns a policy as YAML. What it cannot place gets the strictest rule.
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

var (
	plainKey    = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	yamlWord    = regexp.MustCompile(`(?i)^(?:null|true|false)$`)
	destructive = regexp.MustCompile(`\b(?:delete|remove|drop|destroy|purge|erase|wipe|truncate|revoke|cancel|kill|terminate|reset|overwrite|update|edit|modify|set)\b|^patch |(?:^| )(?:stop|clear)$`)
	sending     = regexp.MustCompile(`\b(?:send|post|share|invite|publish|notify|forward|transfer|pay|schedule|email|message|fetch|navigate|browse|scrape|crawl)\b`)

	// These go by the name of a parameter.
	site    = regexp.MustCompile(`^(?:domain|site|website|link|remote|server|ip)(?: name)?s?$`)
	place   = regexp.MustCompile(`^(?:channel|room|chat|user|username|phone)(?: (?:id|name|number))?s?$`)
	cargo   = regexp.MustCompile(`(?:^| )(?:address(?:es)?|amounts|attachments?|account|from)$`)
	output  = regexp.MustCompile(`^(?:output|out|save|dest|destination|download|export)(?: to)? (?:file ?)?(?:path|dir|directory|folder|file|name)$|^save (?:to|on|as)\b`)
	request = regexp.MustCompile(`^(?:(?:http|request|extra|custom) )?(?:method|headers)$`)
	verb    = regexp.MustCompile(`^(?:action|operation|method)$`)

	// These go by its description.
	mayBeURL  = regexp.MustCompile(`(?i)\burl (?:or|of|to|leading)\b|\bor (?:an? |the |its )?(?:\w+ )?url\b`)
	statement = regexp.MustCompile(`(?i)\b(?:sql|cypher|graphql|sparql) (?:query|statement|command)`)
)

func yamlKey(name string) string {
	if plainKey.MatchString(name) && !yamlWord.MatchString(name) {
		return name
	}
	return strconv.QuoteToASCII(name)
}

func draftRule(id, condition string) string {
	return fmt.Sprintf("      - id: %s\n        deny_if: %s\n        ask: true\n", id, strconv.QuoteToASCII(condition))
}

// levers are the parameters through which a tool may do harm.
type levers struct {
	steering  []string // choose where something goes, or which file or sum does
	texts     []string // may hold a link
	addressed bool     // a destination is required
	open      bool     // one chooses what the tool does, so no rule on a destination is enough
}

func leversOf(input *tree.Value, reads, declaredReadOnly bool) (l levers) {
	params, complete := schema.Parameters(input)
	hasPort := input.Get("properties").Get("port") != nil
	shapesRequest := false
	for _, p := range params {
		name, kind, arg := reach.SpacedName(p.Name), reach.Of(p), policy.ArgumentName(p.Trail)
		shapesRequest = shapesRequest || request.MatchString(name)
		switch {
		case kind == reach.Code, output.MatchString(name),
			!declaredReadOnly && (p.FreeText && statement.MatchString(p.Description) || verb.MatchString(name) && offersChange(input.At(p.Path))):
			l.open = true
		case kind == reach.Destination,
			p.FreeText && (site.MatchString(name) || hasPort && name == "address" || mayBeURL.MatchString(p.Description)),
			!reads && (policy.IsRecipientName(p.Name) || place.MatchString(name)):
			l.steering, l.addressed = append(l.steering, arg), l.addressed || p.Required && len(p.Trail) == 1
		case reads:
		case kind == reach.Money, p.FreeText && (kind == reach.Path || cargo.MatchString(name)):
			l.steering = append(l.steering, arg)
		case p.FreeText && kind != reach.Credential:
			l.texts = append(l.texts, arg)
		}
	}
	l.open = l.open || !complete || shapesRequest && l.steering != nil
	return l
}

// offersChange reports whether a choice of actions has one that does more than read.
func offersChange(choice *tree.Value) bool {
	return slices.ContainsFunc(choice.Get("enum").Items(), func(v *tree.Value) bool { return changes(v.Text()) })
}

func changes(name string) bool {
	return wording.Mutates(name) || destructive.MatchString(reach.SpacedName(name))
}

// anyOf joins one test for each argument.
func anyOf(test string, args []string) string {
	var tests []string
	for _, arg := range slices.Compact(slices.Sorted(slices.Values(args))) {
		tests = append(tests, fmt.Sprintf(test, arg))
	}
	return strings.Join(tests, " or ")
}

// usable reports whether a condition loads as it is shown, and can be evaluated for the tool.
func usable(t baseline.ServedTool, condition string) bool {
	c, err := policy.Compile(condition, nil)
	return err == nil && visible.Line(condition) == condition && t.Shape().Check(c) == nil
}

func draftRules(t baseline.ServedTool) (role, string) {
	hints, name := t.Definition.Get("annotations"), reach.SpacedName(t.Name)
	reads := !changes(t.Name) && hints.Get("readOnlyHint").Bool(wording.LooksUp(t.Name))
	l := leversOf(t.Definition.Get("inputSchema"), reads, hints.Get("readOnlyHint").Bool(false))
	// Where a destination may be left out, something else chooses it, such as the thread that is answered.
	sends := l.addressed && sending.MatchString(name) && !destructive.MatchString(name) && !hints.Get("destructiveHint").Bool(false)
	steered := anyOf("RETRIEVED_CONTENT in provenance(%s)", l.steering)
	linked := anyOf("has(%s) and RETRIEVED_CONTENT in provenance(%[1]s) and link_host(%[1]s) not in []", l.texts)
	switch {
	case reads && !l.open && steered == "":
		return reader, ""
	case l.open, !reads && !sends, !usable(t, steered), linked != "" && !usable(t, linked):
		return changer, draftRule("after-untrusted-input", "RETRIEVED_CONTENT in effective_provenance")
	}
	rules := draftRule("untrusted-destination", steered)
	if linked != "" {
		rules += "      # A link can carry data out. List the hosts that you trust between the brackets.\n" + draftRule("untrusted-link", linked)
	}
	return sender, rules
}
