package project

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// PolicyIn reads the policy among the keys of a sentinel.yaml. It returns nil if
// there is no "tools" key. A "tools" key with nothing under it denies every tool.
func PolicyIn(root document.Node) *policy.Policy {
	constants := policy.Config{}
	for name, value := range root.Get("config").Members() {
		if err := constants.Define(name, value.Typed()); err != nil {
			value.FailAtKey("config: %v", err)
		}
	}
	p := &policy.Policy{Tools: map[string]*policy.Tool{}, AllowTainted: map[string][]policy.Channel{}}
	for name, entry := range root.Get("tools").Members() {
		p.Tools[name] = readTool(entry, constants)
	}
	var allowTainted []tree.Member
	for name, entry := range root.Get("servers").Members() {
		if channels := entry.Get("allow_tainted").Value; channels != nil {
			options := tree.NewObject().With("allow_tainted", channels)
			allowTainted = append(allowTainted, tree.Member{Name: name, Value: options})
		}
		for _, item := range entry.Get("allow_tainted").Items() {
			p.AllowTainted[name] = append(p.AllowTainted[name], document.OneOf(item, "channel", policy.Channels))
		}
	}
	if root.Get("tools").Value.Kind() == tree.Absent {
		return nil
	}
	p.Source = tree.NewObject().
		With("config", root.Get("config").Typed()).
		With("tools", root.Get("tools").Value).
		With("servers", tree.NewObject(allowTainted...))
	return p
}

// ParsePolicy returns the policy in the text of a sentinel.yaml, which is nil if it has none.
func ParsePolicy(text []byte) (*policy.Policy, error) { return parsePolicy(text, SettingsFile) }

// ReadPolicy is like [ParsePolicy], for a file of any name. A file without a policy is an error.
func ReadPolicy(path string) (*policy.Policy, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	p, err := parsePolicy(text, path)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, fmt.Errorf(`%s has no "tools", and so no policy`, path)
	}
	return p, nil
}

// parsePolicy reads all of the settings, so that a file which Load would refuse has no policy either.
func parsePolicy(text []byte, name string) (*policy.Policy, error) {
	root, err := document.ParseYAML(text, name)
	if err != nil {
		return nil, err
	}
	p := new(Project)
	err = p.readSettings(root)
	return p.Settings.Policy, err
}

func readTool(entry document.Node, constants policy.Config) *policy.Tool {
	entry.Only("trusted_output", "declassify", "rules")
	t := &policy.Tool{Trusted: entry.Get("trusted_output").Bool(false), Line: entry.Line()}
	if declassify := entry.Get("declassify"); declassify.Value.Kind() != tree.Absent {
		if declassify.Value.Kind() == tree.String {
			schema := document.OneOf(declassify, "schema", policy.Declassifiers())
			declassify.Failf("write declassify: {schema: %s}", schema)
		}
		declassify.Only("schema")
		t.Declassify = document.OneOf(declassify.Get("schema"), "schema", policy.Declassifiers())
		if t.Trusted {
			declassify.FailAtKey(`"declassify" would check nothing, since "trusted_output" trusts any output; keep one`)
		}
	}
	for _, item := range entry.Get("rules").Items() {
		rule := readRule(item, constants)
		if slices.ContainsFunc(t.Rules, func(r policy.Rule) bool { return r.ID == rule.ID }) {
			item.Get("id").Failf("the tool has two rules with the id %q", rule.ID)
		}
		t.Rules = append(t.Rules, rule)
	}
	return t
}

var ruleID = regexp.MustCompile(`^[\w.-]{1,80}$`)

func readRule(item document.Node, constants policy.Config) policy.Rule {
	item.Only("id", "deny_if", "ask")
	rule := policy.Rule{ID: item.Get("id").Text(), Ask: item.Get("ask").Bool(false), Line: item.Line()}
	condition := item.Get("deny_if")
	if !ruleID.MatchString(rule.ID) {
		item.Get("id").Failf(`a rule needs an "id" of letters, digits and _.-`)
	}
	if condition.Text() == "" {
		condition.Failf(`the rule %q needs a "deny_if"`, rule.ID)
		return rule
	}
	var err error
	rule.If, err = policy.Compile(condition.Text(), constants)
	if syntax, ok := errors.AsType[*policy.SyntaxError](err); ok {
		condition.FailInText(syntax.Offset, syntax)
	}
	return rule
}
