package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// This file is for replays. It keeps a rule from deciding on what a record holds in place of the real call.

// In the record of a call, these stand for what was taken out.
const (
	Redacted = redact.Mark // a secret
	Cut      = "[cut]"     // the rest of a long text or list
)

var (
	// errIncomplete reports that a rule cannot be replayed.
	errIncomplete = errors.New("the record lacks what it needs")
	// errNotRecorded reports a fact that must be derived from the arguments.
	errNotRecorded = errors.New("the fact is not recorded")
)

// IsIncomplete reports whether a recorded value has had something redacted or cut, at any depth.
func IsIncomplete(v *tree.Value) bool {
	for inner := range v.All() {
		if isIncompleteText(inner.Text()) {
			return true
		}
	}
	return false
}

func isIncompleteText(text string) bool {
	return strings.Contains(text, Redacted) || strings.HasSuffix(text, Cut)
}

// isIncomplete reports whether a value comes from a record that does not hold all of it.
// In a live call, "[redacted]" is text like any other.
func (e env) isIncomplete(v *tree.Value) bool {
	return (e.call.Partial && IsIncomplete(v)) || (e.call.Outline && HasPlaceholder(v))
}

// fromRecord returns the values that the record of a call gives a fact, or errNotRecorded.
func (f factOperand) fromRecord(call *Call) ([]string, error) {
	values, recorded := call.Facts[f.String()]
	// An outline always comes with the call's destinations, so there a missing one means that the call had none.
	hasDestinations := call.Outline && f.isDestination()
	if !recorded && !hasDestinations {
		return nil, errNotRecorded
	}
	fromRecipients := !recorded && f.name == domainFact
	if fromRecipients {
		values = call.Facts[recipientFact]
	}
	if slices.ContainsFunc(values, isIncompleteText) {
		return nil, errIncomplete
	}
	if fromRecipients {
		return domainsOf(values), nil
	}
	return values, nil
}

// needsRemovedText reports whether the fact might have been derived from text that the call's record lacks.
func (f factOperand) needsRemovedText(e env) bool {
	switch {
	case !e.call.Partial:
		return false
	case f.arguments != nil:
		return slices.ContainsFunc(f.arguments, func(a argument) bool {
			v, _ := a.find(e.args) // its error depends on no text, and derive reports it
			return e.isIncomplete(v)
		})
	case e.call.Outline:
		return e.isIncomplete(e.args)
	}
	for path, leaf := range e.args.Leaves() {
		if IsIncomplete(leaf) && f.extractor.mightHaveParsed(path, leaf.Text()) {
			return true
		}
	}
	return false
}

// mightHaveParsed reports whether the extractor might have parsed the original of an incomplete text at a path.
func (x *extractor) mightHaveParsed(path tree.Pointer, text string) bool {
	const filler = "x"
	rest := strings.TrimSuffix(strings.ReplaceAll(text, Redacted, filler), Cut)
	if x.readsAllText() || rest == filler || x.shape.MatchString(rest) {
		return true
	}
	return slices.ContainsFunc(path.Tokens(), func(name string) bool { return x.names.MatchString(spacedName(name)) })
}
