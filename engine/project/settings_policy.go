package project

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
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
	tools := map[string]*policy.Tool{}
	for name, entry := range root.Get("tools").Members() {
		tools[name] = readTool(entry, constants)
	}
	if root.Get("tools").Value.Kind() == tree.Absent {
		return nil
	}
	return newPolicy(tools, readAllowTainted(root), root.Get("config").Typed(), root.Get("tools").Value)
}

// These keys of sentinel.yaml belong to the policy, besides "tools" and "config".
const (
	defaultKey  = "default_policy"
	channelsKey = "allow_tainted"
)

// readAllowTainted returns the channels that a tainted conversation may use, as in [policy.Policy].
func readAllowTainted(root document.Node) map[string][]policy.Channel {
	allowed := map[string][]policy.Channel{}
	read := func(server string, list document.Node) {
		if list.Value == nil {
			return
		}
		allowed[server] = nil
		for _, item := range list.Items() {
			allowed[server] = append(allowed[server], document.OneOf(item, "channel", policy.Channels))
		}
	}
	for name, entry := range root.Get("servers").Members() {
		read(name, entry.Get(channelsKey))
	}
	read(policy.EveryServer, root.Get(channelsKey))
	return allowed
}

// newPolicy returns a policy whose Source has the given text for "config" and "tools".
func newPolicy(
	tools map[string]*policy.Tool, allowTainted map[string][]policy.Channel, configText, toolsText *tree.Value,
) *policy.Policy {
	source := tree.NewObject().With("config", configText).With("tools", toolsText).With("servers", tree.NewObject())
	for server, channels := range allowTainted {
		var names []*tree.Value
		for _, channel := range channels {
			names = append(names, tree.NewString(string(channel)))
		}
		keys := []string{"servers", server, channelsKey}
		if server == policy.EveryServer {
			keys = []string{channelsKey}
		}
		source = withMember(source, keys, tree.NewArray(names...))
	}
	return &policy.Policy{Tools: tools, AllowTainted: allowTainted, Source: source}
}

// ParseEntry returns what a policy says of one tool, given the text of its entry.
func ParseEntry(text []byte) (*policy.Tool, error) {
	entry, err := document.ParseYAML(text, SettingsFile)
	if err != nil {
		return nil, err
	}
	tool := readTool(entry, nil)
	return tool, entry.Err()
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
	entry.Only("trusted_output", "declassify", "rules", "ask_if_tainted")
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
	add := func(rule policy.Rule, id document.Node) {
		if slices.ContainsFunc(t.Rules, func(r policy.Rule) bool { return r.ID == rule.ID }) {
			id.Failf("the tool has two rules with the id %q", rule.ID)
		}
		t.Rules = append(t.Rules, rule)
	}
	for _, item := range entry.Get("rules").Items() {
		add(readRule(item, constants), item.Get("id"))
	}
	for id, condition := range entry.Get("ask_if_tainted").Members() {
		if !ruleID.MatchString(id) || condition.Text() == "" {
			condition.FailAtKey("a rule needs an id of letters, digits and _.-, and a condition")
		}
		compiled := readCondition(condition, constants)
		add(policy.Rule{ID: id, If: compiled, Ask: true, IfTainted: true, Line: condition.Line()}, condition)
	}
	return t
}

var ruleID = lazyregexp.New(`^[\w.-]{1,80}$`)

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
	rule.If = readCondition(condition, constants)
	return rule
}

func readCondition(n document.Node, constants policy.Config) policy.Condition {
	condition, err := policy.Compile(n.Text(), constants)
	if syntax, ok := errors.AsType[*policy.SyntaxError](err); ok {
		n.FailInText(syntax.Offset, syntax)
	}
	return condition
}
