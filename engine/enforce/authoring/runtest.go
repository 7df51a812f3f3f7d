package authoring

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// runner plays the tests of a policy with no server.
type runner struct {
	policy   *policy.Policy
	root     string
	tools    []draft.Tool
	isLocked bool // so tools has all the tools that exist
}

// run plays one test. Nobody answers a question, so only a call that is allowed has a result.
func (r runner) run(test policy.TestCase) []policy.TestFailure {
	var failures []policy.TestFailure
	var history enforce.History
	history.AddPrompt(test.Prompt)
	for _, step := range test.Steps {
		call, found := r.resolve(step.Call)
		matches, action := history.Decide(r.policy, enforce.Query{Tool: &call})
		if matches.Outcome() == policy.Allow {
			history.AddResult(r.policy.Tool(call.Server, call.Tool), action, toolResult(step.Result))
		}
		problem := unexpected(step, matches)
		if r.isLocked && found == 0 && step.Rule != policy.UnnamedTool {
			problem = "the lock has no such tool"
		} else if found > 1 {
			problem = "several servers have such a tool: write " + policy.QualifiedName(call.Server, call.Tool)
		}
		if problem != "" {
			failures = append(failures, policy.TestFailure{Line: step.Line, Tool: step.Tool, Problem: problem})
		}
	}
	return failures
}

// resolve completes a call from the lock, and counts the locked tools that have its bare or qualified name.
func (r runner) resolve(call policy.Call) (_ policy.Call, found int) {
	name := call.Tool
	call.Root = r.root
	if server, tool, isQualified := strings.Cut(name, "/"); isQualified && r.policy.Tools[name] == nil {
		call.Server, call.Tool = server, tool
	}
	for _, tool := range r.tools {
		if tool.Name == name || policy.QualifiedName(tool.Server, tool.Name) == name {
			call.Server, call.Tool, call.Declared = tool.Server, tool.Name, tool.Shape()
			found++
		}
	}
	return call, found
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
