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
	classifier := NewClassifier(map[string]surface.Surface{server: other})
	found := slices.DeleteFunc(classifier.Compare(server, first), func(f finding.Finding) bool {
		addsToList := f.Rule == rules.ItemAdded && len(tree.Pointer(f.Path).Tokens()) >= 2
		return f.Severity < rules.Security && !addsToList
	})
	a := classifier.newAnalysis(server, first)
	for was, is := range itemsByName(first, other) {
		if len(is) == 0 || nameTooLong(is[0]) {
			continue
		}
		// A list may gain an item, but instructions that only one observer gets are other wording.
		if len(was) > 0 {
			a.checkSameWording(was[0], is[0])
		} else if is[0].Kind == surface.Instructions {
			a.checkSameWording(surface.Item{}, is[0])
		}
	}
	return append(found, a.finish()...)
}

func (a *analysis) checkSameWording(first, other surface.Item) {
	for _, e := range edits(other.Path(), first.Definition, other.Definition) {
		if e.rewords() {
			a.addChange(rules.TwoFaces, e.path, first, other, "the %s is worded differently", noun(other))
		}
	}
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
		description := v.Get("description")
		text := cmp.Or(description.Text(), v.Text())
		isProse := description != nil || strings.Contains(text, " ")
		if isProse && !had[text] {
			return true
		}
	}
	return false
}
