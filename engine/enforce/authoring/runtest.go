package authoring

import (
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// runTest plays one test of a policy with no server. shapes has the tools that exist, or is nil if
// they are not known. Nobody answers a question, so only a call that is allowed has a result.
func runTest(p *policy.Policy, test policy.TestCase, shapes map[string]*policy.Shape) []policy.TestFailure {
	var failures []policy.TestFailure
	var history enforce.History
	history.AddPrompt(test.Prompt)
	for _, step := range test.Steps {
		step.Declared = shapes[step.Tool]
		matches, action := history.Decide(p, enforce.Query{Tool: &step.Call})
		if matches.Outcome() == policy.Allow {
			history.AddResult(p.Tool(step.Server, step.Tool), action, toolResult(step.Result))
		}
		problem := unexpected(step, matches)
		if shapes != nil && step.Declared == nil && step.Rule != policy.UnnamedTool {
			problem = "the lock has no such tool"
		}
		if problem != "" {
			failures = append(failures, policy.TestFailure{Line: step.Line, Tool: step.Tool, Problem: problem})
		}
	}
	return failures
}

// unexpected says how a decision differs from what a step expects, or returns "".
func unexpected(step policy.TestStep, matches policy.Decision) string {
	hasRule := step.Rule == "" || slices.ContainsFunc(matches, func(m policy.Match) bool { return m.Rule == step.Rule })
	if matches.Outcome() == step.Expect && hasRule {
		return ""
	}
	want, got := string(step.Expect), string(matches.Outcome())
	if step.Rule != "" {
		want += " by " + step.Rule
	}
	if len(matches) > 0 {
		got += fmt.Sprintf(" by %s: %s", matches.Decisive().Rule, matches.Decisive().Cause)
	}
	return fmt.Sprintf("expected %s, got %s", want, got)
}

// toolResult returns the result of a tool that returns v as its text.
func toolResult(v *tree.Value) []byte {
	if v.Kind() != tree.String {
		v = tree.NewString(v.String())
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, v)
}
