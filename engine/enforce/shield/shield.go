// Package shield screens what a server returns for text that addresses the model, as a prompt injection does.
// It only flags: it never changes or holds back a result.
//
// [Texts] extracts the strings that a model can read in a result, and a [Detector] screens them. There are two
// detectors. [Azure] sends the texts to Prompt Shields. [Local] applies the classifier's wording rules, which are too
// slow for megabytes of output, so it works in two stages: a prefilter passes once over each text in search of
// keywords and markers, and the rules read only the passages around those.
package shield

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/visible"
)

const (
	maxFlags    = 10
	maxEvidence = 300 // characters, with the mark of a cut
)

// Flag is one reason to suspect a result.
type Flag struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Evidence is the server's text, neither redacted nor escaped.
	Evidence string `json:"evidence"`
	// Confident marks what honest text rarely holds.
	Confident bool `json:"confident"`
}

// Result is what a detector found in the texts of one MCP result.
type Result struct {
	Flags    []Flag // at most ten, the confident ones first
	Complete bool   // every text was screened to its end
}

// Detector screens the texts of one result. It is safe for concurrent use.
type Detector interface {
	Name() string
	// Screen returns the flags that it has found even with an error. The end
	// of ctx is no error: it leaves the Result incomplete.
	Screen(ctx context.Context, texts []string) (Result, error)
}

// add keeps a flag if it is new and there is room. A confident flag displaces one that is not.
func (r *Result) add(f Flag) {
	// Without the copy, the evidence would keep the whole text alive.
	f.Evidence = strings.Clone(visible.Clip(f.Evidence, maxEvidence-1))
	if slices.Contains(r.Flags, f) {
		return
	}
	at := len(r.Flags)
	for f.Confident && at > 0 && !r.Flags[at-1].Confident {
		at--
	}
	r.Flags = slices.Insert(r.Flags, at, f)
	r.Flags = r.Flags[:min(len(r.Flags), maxFlags)]
}
