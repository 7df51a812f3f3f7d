package project

import (
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/policy"
)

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
