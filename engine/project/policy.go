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

// TrialFile is where "policy test" looks if it is given no file.
const TrialFile = "sentinel.test.yaml"

// ReadTrials reads the tests of a policy.
func ReadTrials(path string) (trials []policy.Trial, _ error) {
	doc, err := new(Project).readDocument(path, path, nil)
	if err != nil {
		return nil, err
	}
	top := doc.root()
	if doc.yaml == nil && doc.value != nil {
		top.failf("tests are written in YAML, in a file that ends in .yaml")
	}
	top.only("tests")
	for _, test := range top.get("tests").items() {
		test.only("name", "prompt", "calls")
		trial := policy.Trial{Name: test.get("name").text(), Prompt: test.get("prompt").text()}
		for _, call := range test.get("calls").items() {
			trial.Steps = append(trial.Steps, readStep(call))
		}
		if trial.Name == "" || trial.Steps == nil {
			test.failf(`a test needs a "name" and "calls"`)
		}
		trials = append(trials, trial)
	}
	if trials == nil {
		top.failf(`there are no "tests"`)
	}
	return trials, doc.err
}

func readStep(call node) policy.Step {
	call.only("tool", "args", "result", "expect", "rule")
	call.get("args").expect(tree.Object, "a map of names to values")
	step := policy.Step{
		Call:   policy.Call{Tool: call.get("tool").text()},
		Result: call.get("result").typed(), Expect: policy.Allow, Rule: call.get("rule").text(), Line: call.line(),
	}
	if args := call.get("args"); args.set() {
		step.Arguments = args.typed().Append(nil)
	}
	if expect := call.get("expect"); expect.set() {
		step.Expect = oneOf(expect, "outcome", []policy.Outcome{policy.Allow, policy.Ask, policy.Deny})
	}
	if step.Tool == "" {
		call.failf(`a call needs a "tool"`)
	}
	if step.Rule != "" && step.Expect == policy.Allow {
		call.get("rule").failAtKey(`a "rule" needs "expect: deny" or "expect: ask"`)
	}
	return step
}
