package policy

import (
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// TestCase is a session whose decisions are known beforehand.
type TestCase struct {
	Name, Prompt string
	Steps        []TestStep
}

// TestStep is one call of a trial.
type TestStep struct {
	Call
	Result *tree.Value // the text that the tool returns, or a value that it returns as JSON
	Expect Outcome
	Rule   string // that must be among those that match, if not empty
	Line   int
}

// TestFailure is a step that was not decided as expected.
type TestFailure struct {
	Line    int    `json:"line"`
	Tool    string `json:"tool"`
	Problem string `json:"problem"`
}

// Try runs a trial with no server. shapes has the tools that exist, or is nil if they are not known.
// Nobody answers a question, so only a call that is allowed has a result.
func (p *Policy) Try(trial TestCase, shapes map[string]*Shape) (misses []TestFailure) {
	var trace provenance.Trace
	trace.AddPrompt(trial.Prompt)
	for _, step := range trial.Steps {
		step.Declared = shapes[step.Tool]
		d := p.Decide(step.Call, &trace)
		if shapes != nil && step.Declared == nil && step.Rule != UnnamedTool {
			misses = append(misses, TestFailure{step.Line, step.Tool, "the lock has no such tool"})
		} else if problem := step.judge(d); problem != "" {
			misses = append(misses, TestFailure{step.Line, step.Tool, problem})
		}
		if action := trace.AddAction(); d.Outcome() == Allow {
			p.Tool(step.Tool).LabelResult(&trace, action, asResult(step.Result))
		}
	}
	return misses
}

func (s TestStep) judge(d Decision) (problem string) {
	if d.Outcome() == s.Expect && (s.Rule == "" || slices.ContainsFunc(d, func(m Match) bool { return m.Rule == s.Rule })) {
		return ""
	}
	want, got := string(s.Expect), string(d.Outcome())
	if s.Rule != "" {
		want += " by " + s.Rule
	}
	if len(d) > 0 {
		got += fmt.Sprintf(" by %s: %s", d.Decisive().Rule, d.Decisive().Cause)
	}
	return fmt.Sprintf("expected %s, got %s", want, got)
}

func asResult(v *tree.Value) []byte {
	if v.Kind() != tree.String {
		v = tree.NewString(v.String())
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, v)
}
