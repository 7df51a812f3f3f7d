package redact

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAssignmentsAreThoseOfTheWholeText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.SampledFrom([]string{"a", "key", "7", " ", "\t", "\n", "-", "=", ":", `"`, `\`, "é"})
		text := strings.Join(rapid.SliceOfN(part, 0, 40).Draw(t, "parts"), "")
		isWord := func(m []int) bool { return m[2] < 0 && !strings.ContainsAny(text[m[6]:m[7]], "=:") }
		got := slices.DeleteFunc(matchAssignments(text), isWord)
		want := slices.DeleteFunc(assignmentPattern.FindAllStringSubmatchIndex(text, -1), isWord)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	})
}
