package project

import (
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// ReadPolicyTests reads a file of test cases for "sentinel policy test".
func ReadPolicyTests(path string) ([]policy.TestCase, error) {
	root, err := new(Project).ReadDocument(path, path, nil)
	if err != nil {
		return nil, err
	}
	if !root.InYAML() && root.Value != nil {
		root.Failf("tests are written in YAML, in a file that ends in .yaml")
	}
	root.Only("tests")
	var tests []policy.TestCase
	for _, n := range root.Get("tests").Items() {
		n.Only("name", "prompt", "calls")
		test := policy.TestCase{Name: n.Get("name").Text(), Prompt: n.Get("prompt").Text()}
		for _, call := range n.Get("calls").Items() {
			test.Steps = append(test.Steps, readTestStep(call))
		}
		if test.Name == "" || test.Steps == nil {
			n.Failf(`a test needs a "name" and "calls"`)
		}
		tests = append(tests, test)
	}
	if tests == nil {
		root.Failf(`there are no "tests"`)
	}
	return tests, root.Err()
}

func readTestStep(call document.Node) policy.TestStep {
	call.Only("tool", "args", "result", "expect", "rule")
	call.Get("args").Expect(tree.Object, "a map of names to values")
	step := policy.TestStep{
		Call:   policy.Call{Tool: call.Get("tool").Text()},
		Result: call.Get("result").Typed(),
		Expect: policy.Allow,
		Rule:   call.Get("rule").Text(),
		Line:   call.Line(),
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
