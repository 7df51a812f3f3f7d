package policy

import (
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// TestCase is a test of a policy: a prompt, and a sequence of calls whose outcomes are known beforehand.
type TestCase struct {
	Name, Prompt string
	Steps        []TestStep
}

// TestStep is one call of a TestCase.
type TestStep struct {
	Call
	Result *tree.Value // the text that the tool returns, or a value that it returns as JSON
	Expect Outcome
	Rule   string // the id of a rule that must match, if not empty
	Line   int
}

// TestFailure is a step that was not decided as expected.
type TestFailure struct {
	Line    int    `json:"line"`
	Tool    string `json:"tool"`
	Problem string `json:"problem"`
}
