// Package shield screens what a server returns for text that addresses the
// model. A detector only flags: it never changes or holds back a result.
package shield

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/visible"
)

const (
	mostFlags       = 10
	longestEvidence = 300 // characters, with the mark of a cut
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

// Result is what a detector makes of one result.
type Result struct {
	Flags    []Flag // at most ten, the confident ones first
	Complete bool   // every text was screened to its end
}

// Detector screens the texts of one result. It is safe for concurrent use.
type Detector interface {
	Name() string
	// Screen returns the flags that it has found even with an error. The end
	// of ctx is no error: it leaves a verdict that is not whole.
	Screen(ctx context.Context, texts []string) (Result, error)
}

// add keeps a flag if it is new and there is room, which a confident flag makes.
func (v *Result) add(f Flag) {
	f.Evidence = strings.Clone(visible.Clip(f.Evidence, longestEvidence-1)) // a slice would keep the whole result alive
	if slices.Contains(v.Flags, f) {
		return
	}
	at := len(v.Flags)
	for f.Confident && at > 0 && !v.Flags[at-1].Confident {
		at--
	}
	v.Flags = slices.Insert(v.Flags, at, f)
	v.Flags = v.Flags[:min(len(v.Flags), mostFlags)]
}
