package project

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/suggest"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/policy"
)

// readPolicy returns nil if there is no "tools" key. One with nothing under it denies every tool.
func readPolicy(top node) *policy.Policy {
	config := policy.Config{}
	for name, value := range top.get("config").members() {
		if err := config.Define(name, value.typed()); err != nil {
			value.failAtKey("config: %v", err)
		}
	}
	p := &policy.Policy{Tools: map[string]*policy.Tool{}, Open: map[string][]policy.Channel{}}
	for name, entry := range top.get("tools").members() {
		p.Tools[name] = readTool(entry, config)
	}
	var open []tree.Member
	for name, entry := range top.get("servers").members() {
		if channels := entry.get("allow_tainted").value; channels != nil {
			open = append(open, tree.Member{Name: name, Value: tree.NewObject().With("allow_tainted", channels)})
		}
		for _, item := range entry.get("allow_tainted").items() {
			p.Open[name] = append(p.Open[name], oneOf(item, "channel", policy.Channels))
		}
	}
	if top.get("tools").value.Kind() == tree.Absent {
		return nil
	}
	p.Source = tree.NewObject().With("config", top.get("config").typed()).With("tools", top.get("tools").value).With("servers", tree.NewObject(open...))
	return p
}

// ParsePolicy returns the policy in the text of a sentinel.yaml, which is nil if it has none.
func ParsePolicy(text []byte) (*policy.Policy, error) { return parsePolicy(text, SettingsFile) }

// ReadPolicy is ParsePolicy for a file of any name, which must have one.
func ReadPolicy(path string) (*policy.Policy, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	p, err := parsePolicy(text, path)
	if p == nil && err == nil {
		err = fmt.Errorf(`%s has no "tools", and so no policy`, path)
	}
	return p, err
}

func parsePolicy(text []byte, name string) (*policy.Policy, error) {
	doc, p := &document{name: name, lines: map[string]int{}, text: text}, new(Project)
	if err := doc.parseYAML(text); err != nil {
		return nil, fmt.Errorf("%s: %s", name, redact.Known{}.Text(err.Error()))
	}
	err := p.takeSettings(doc)
	return p.Settings.Policy, err
}

func oneOf[T ~string](n node, what string, known []T) T {
	var names []string
	for _, k := range known {
		names = append(names, string(k))
	}
	if !slices.Contains(names, n.text()) {
		n.failf("unknown %s %q%s", what, n.text(), suggest.Instead(n.text(), names))
	}
	return T(n.text())
}

func readTool(entry node, config policy.Config) *policy.Tool {
	entry.only("trusted_output", "declassify", "rules")
	t := &policy.Tool{Trusted: entry.get("trusted_output").flag(false), Line: entry.line()}
	if declassify := entry.get("declassify"); declassify.value.Kind() != tree.Absent {
		if declassify.value.Kind() == tree.String {
			declassify.failf("write declassify: {schema: %s}", oneOf(declassify, "schema", policy.Declassifiers()))
		}
		declassify.only("schema")
		t.Declassify = oneOf(declassify.get("schema"), "schema", policy.Declassifiers())
		if t.Trusted {
			declassify.failAtKey(`"declassify" would check nothing, since "trusted_output" trusts any output; keep one`)
		}
	}
	for _, item := range entry.get("rules").items() {
		rule := readRule(item, config)
		if slices.ContainsFunc(t.Rules, func(r policy.Rule) bool { return r.ID == rule.ID }) {
			item.get("id").failf("the tool has two rules with the id %q", rule.ID)
		}
		t.Rules = append(t.Rules, rule)
	}
	return t
}

var ruleID = regexp.MustCompile(`^[\w.-]{1,80}$`)

func readRule(item node, config policy.Config) policy.Rule {
	item.only("id", "deny_if", "ask")
	rule := policy.Rule{ID: item.get("id").text(), Ask: item.get("ask").flag(false), Line: item.line()}
	condition := item.get("deny_if")
	if !ruleID.MatchString(rule.ID) {
		item.get("id").failf(`a rule needs an "id" of letters, digits and _.-`)
	}
	if condition.text() == "" {
		condition.failf(`the rule %q needs a "deny_if"`, rule.ID)
		return rule
	}
	var err error
	rule.If, err = policy.Compile(condition.text(), config)
	if syntax, ok := errors.AsType[*policy.SyntaxError](err); ok {
		condition.failInText(syntax.Offset, syntax)
	}
	return rule
}
