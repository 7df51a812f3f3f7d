package project

import (
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// ReadPolicyTests reads the tests of a policy.
func ReadPolicyTests(path string) (trials []policy.TestCase, _ error) {
	top, err := new(Project).ReadDocument(path, path, nil)
	if err != nil {
		return nil, err
	}
	if !top.InYAML() && top.Value != nil {
		top.Failf("tests are written in YAML, in a file that ends in .yaml")
	}
	top.Only("tests")
	for _, test := range top.Get("tests").Items() {
		test.Only("name", "prompt", "calls")
		trial := policy.TestCase{Name: test.Get("name").Text(), Prompt: test.Get("prompt").Text()}
		for _, call := range test.Get("calls").Items() {
			trial.Steps = append(trial.Steps, readStep(call))
		}
		if trial.Name == "" || trial.Steps == nil {
			test.Failf(`a test needs a "name" and "calls"`)
		}
		trials = append(trials, trial)
	}
	if trials == nil {
		top.Failf(`there are no "tests"`)
	}
	return trials, top.Err()
}

func readStep(call document.Node) policy.TestStep {
	call.Only("tool", "args", "result", "expect", "rule")
	call.Get("args").Expect(tree.Object, "a map of names to values")
	step := policy.TestStep{
		Call:   policy.Call{Tool: call.Get("tool").Text()},
		Result: call.Get("result").Typed(), Expect: policy.Allow, Rule: call.Get("rule").Text(), Line: call.Line(),
	}
	if args := call.Get("args"); args.IsSet() {
		step.Arguments = args.Typed().Append(nil)
	}
	if expect := call.Get("expect"); expect.IsSet() {
		step.Expect = document.OneOf(expect, "outcome", []policy.Outcome{policy.Allow, policy.Ask, policy.Deny})
	}
	if step.Tool == "" {
		call.Failf(`a call needs a "tool"`)
	}
	if step.Rule != "" && step.Expect == policy.Allow {
		call.Get("rule").FailAtKey(`a "rule" needs "expect: deny" or "expect: ask"`)
	}
	return step
}
