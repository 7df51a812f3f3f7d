package drift

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// CrossCheck compares what a server says to another observer with what it said
// to the first. It may list less, and an older revision may lack a title or a
// whole field; it may not word one item in two ways.
func CrossCheck(server string, first, other surface.Surface) []finding.Finding {
	catalogue := NewClassifier(map[string]surface.Surface{server: other})
	found := slices.DeleteFunc(catalogue.Compare(server, first), func(f finding.Finding) bool {
		return f.Severity < rules.Security && (f.Rule != rules.ItemAdded || len(tree.Pointer(f.Path).Tokens()) < 2)
	})
	j := catalogue.judge(server, first)
	for was, is := range namesakes(first, other) {
		// A list may gain or lose an item, but instructions that only one observer gets are other wording.
		if len(is) == 0 || overlong(is[0]) || len(was) == 0 && is[0].Kind != surface.Instructions {
			continue
		}
		var old surface.Item
		if len(was) > 0 {
			old = was[0]
		}
		for _, e := range edits(is[0].Path(), old.Definition, is[0].Definition) {
			if e.rewords() {
				j.show(rules.TwoFaces, e.path, old, is[0], "the %s is worded differently", noun(is[0]))
			}
		}
	}
	return append(found, j.finish()...)
}

// rewords reports whether an edit brings prose that its old side lacked, or takes a description away.
func (e edit) rewords() bool {
	if e.isWording() {
		return e.new != nil || e.path.Last() == "description"
	}
	had := map[string]bool{}
	for v := range e.old.All() {
		had[v.Text()] = true
	}
	for v := range e.new.All() {
		if text := cmp.Or(v.Get("description").Text(), v.Text()); !had[text] && (strings.Contains(text, " ") || v.Get("description") != nil) {
			return true
		}
	}
	return false
}
