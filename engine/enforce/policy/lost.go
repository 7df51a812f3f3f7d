package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// In the record of a call, these stand for what was taken out.
const (
	Redacted = redact.Mark
	Cut      = "[cut]"
)

var errLost = errors.New("the record lacks what it needs")

// IsIncomplete reports whether a recorded value may not be the one that was sent.
func IsIncomplete(v *tree.Value) bool {
	for inner := range v.All() {
		if lostText(inner.Text()) {
			return true
		}
	}
	return false
}

func lostText(text string) bool {
	return strings.Contains(text, Redacted) || strings.HasSuffix(text, Cut)
}

// lacks reports whether a value comes from a record that does not hold all of it.
func (s scene) lacks(v *tree.Value) bool {
	return s.call.Partial && IsIncomplete(v) || s.call.Outline && Omits(v)
}

// lost reports whether the fact might have been taken from what a record lacks.
func (d derived) lost(s scene) bool {
	if !s.call.Partial {
		return false
	}
	if d.from != nil {
		return slices.ContainsFunc(d.from, func(a argument) bool {
			v, _ := a.find(s.args) // its fault does not depend on any text
			return s.lacks(v)
		})
	}
	if s.call.Outline {
		return s.lacks(s.args)
	}
	for at, leaf := range s.args.Leaves() {
		rest := strings.TrimSuffix(strings.ReplaceAll(leaf.Text(), Redacted, "x"), Cut)
		if IsIncomplete(leaf) && (d.needs == "" || rest == "x" || d.looks.MatchString(rest) ||
			slices.ContainsFunc(at.Tokens(), func(name string) bool { return d.names.MatchString(spacedName(name)) })) {
			return true
		}
	}
	return false
}
