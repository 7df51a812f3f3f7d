package policy

import (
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
