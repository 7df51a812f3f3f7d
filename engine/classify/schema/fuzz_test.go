package schema

import (
	"slices"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

func FuzzCompare(f *testing.F) {
	for _, pair := range equivalents {
		f.Add(pair[0], pair[1])
	}
	for _, c := range changes {
		f.Add(c.old, c.new)
	}
	f.Fuzz(func(t *testing.T, oldText, newText string) {
		// What does not parse is absent, which must work too.
		old, _ := tree.Parse([]byte(oldText))
		new, _ := tree.Parse([]byte(newText))
		got := Compare(old, new)
		if again := Compare(old, new); describeAll(got) != describeAll(again) {
			t.Errorf("two answers: %s, and %s", describeAll(got), describeAll(again))
		}
		for _, d := range got.Differences {
			if d.Relation == Equal || d.Path != "" && old.At(d.Path) == nil && new.At(d.Path) == nil {
				t.Errorf("%s has no effect or no place", describe(d))
			}
		}
		retitled := Compare(new, new.With("$comment", tree.NewString("changed")))
		gaveUp := func(d Difference) bool { return isUnanalysed(d) || d.Kind == Unproved }
		if retitled.Relation != Equal && !slices.ContainsFunc(retitled.Differences, gaveUp) {
			t.Errorf("a comment gives %s", describeAll(retitled))
		}
		params, _ := Parameters(new)
		for _, p := range params {
			if new.At(p.Path) == nil {
				t.Errorf("nothing at %s", p.Path)
			}
		}
	})
}

func isUnanalysed(d Difference) bool { return d.Kind == Unanalysed }
