package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/reach"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// In the record of a call, these stand for what was taken out.
const (
	Redacted = redact.Mark
	Cut      = "[cut]"
)

var errLost = errors.New("the record lacks what it needs")

// Lost reports whether a recorded value may not be the one that was sent.
func Lost(v *tree.Value) bool {
	for inner := range v.All() {
		if strings.Contains(inner.Text(), Redacted) || strings.HasSuffix(inner.Text(), Cut) {
			return true
		}
	}
	return false
}

// lost reports whether the fact might have been taken from what a record lacks.
func (d derived) lost(args *tree.Value) bool {
	if d.from != nil {
		return slices.ContainsFunc(d.from, func(a argument) bool {
			v, _ := a.find(args) // its fault does not depend on any text
			return Lost(v)
		})
	}
	for at, leaf := range args.Leaves() {
		rest := strings.TrimSuffix(strings.ReplaceAll(leaf.Text(), Redacted, "x"), Cut)
		if Lost(leaf) && (d.needs == "" || rest == "x" || d.looks.MatchString(rest) ||
			slices.ContainsFunc(at.Tokens(), func(name string) bool { return d.names.MatchString(reach.Spelled(name)) })) {
			return true
		}
	}
	return false
}
