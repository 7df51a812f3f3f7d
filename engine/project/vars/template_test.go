package vars

import (
	"slices"
	"testing"
)

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"a${B:-c}$${d}$$${E}", "$${env:A}{env:B}$C${input:d}${/}${", "${localEnv:A:b}{file:~/x}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		texts, refs := Split(text)
		if again, refsAgain := Split(Join(texts, refs)); !slices.Equal(again, texts) || !slices.Equal(refsAgain, refs) {
			t.Fatalf("%q and %q come back as %q and %q", texts, refs, again, refsAgain)
		}
		for s := range Own {
			want := []string{text}
			if pattern := variablePatterns[s]; pattern != nil && text != "" {
				want = pattern.Split(text, -1)
			}
			template, err := s.ToTemplate(text)
			if got, _ := Split(template); err == nil && !slices.Equal(got, want) {
				t.Fatalf("syntax %d: %q has the literals %q, want %q", s, template, got, want)
			}
		}
	})
}
