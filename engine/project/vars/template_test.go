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

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		template, text string
		want           string // the value of B, or "no"
	}{
		{"plain", "plain", ""}, {"plain", "plainer", "no"}, {"$${B}", "${B}", ""}, {"$${B}", "x", "no"},
		{"${B}", "any\nthing", "any\nthing"}, {"a${B}a", "a", "no"}, {"a${B:-x}a", "aa", ""},
		{"--x=${A}:${B}/", "--x=1:2:3/", "2:3"}, {"--x=${A}:${B}/", "--x=12/", "no"}, {"--x=${B}", "--y=1", "no"},
	} {
		values, ok := Match(c.template, c.text)
		if ok != (c.want != "no") || ok && values["B"] != c.want {
			t.Errorf("Match(%q, %q) = %v, %t", c.template, c.text, values, ok)
		}
	}
}
