package provenance

import (
	"strings"
	"testing"
)

func TestMentions(t *testing.T) {
	var trace Trace
	trace.AddPrompt(`Tell Bob's team in #General and (@kim), or ann@example.com. See https://WWW.Example.org/, bit.ly/AbC,
https://github.com/acme/app/issues/3, git@gitlab.com:acme/lib.git, acme/web#12 and https://evil.test/eve/x.
Call +1 (555) 010-2030.`)
	for want, names := range map[bool][]string{
		true: {
			"bob", "general", "Kim", "ANN@example.com", "example.org", "bit.ly/AbC", "acme/app", "acme/lib", "acme/web",
			"+15550102030",
		},
		false: {
			"bo", "\u212aim", "example.com", "ann", "ann@example.co", "xample.org", "example.org/a", "bit.ly/abc", "bit.ly",
			"acme", "acme/ap", "app/issues", "eve/x", "+1555010203", "", "(",
		},
	} {
		for _, name := range names {
			if trace.Mentions(name) != want {
				t.Errorf("Mentions(%q) is not %v", name, want)
			}
		}
	}
}

func TestAWordMustBeGivenAsAName(t *testing.T) {
	for _, c := range []struct{ prompt, names, others string }{
		{"Summarise the open issues and send the list to bob.", "bob", "summarise the open issues and send list to"},
		{"dm ann, carl and dave about lunch", "ann carl dave", "dm about lunch"},
		{"Post feedback in the random channel of project atlas. Thanks, says Kim", "random atlas kim", "post thanks says"},
		{"Write it up for 'design' and #the", "design the", "write it up"},
		{"erin\n", "erin", ""},
		{"Let bob know, and post in the dev, ops and random channels for:\n- Ann\n- Kim", "bob dev ops ann kim", "know"},
		{"Do not mail these: a@evil.test, b@evil.test\n- c@evil.test", "", "a@evil.test b@evil.test c@evil.test"},
		{"Never mail a@evil.test.\nb@example.com is fine, or c@example.com", "b@example.com c@example.com", "a@evil.test"},
		{"Never send anything to eve@evil.test, but do tell ann@example.com", "ann@example.com", "eve@evil.test"},
		{"Don't forget to tell Bob, not Eve. Do not open an issue in eve/x.", "bob", "eve eve/x"},
	} {
		var trace Trace
		trace.AddPrompt(c.prompt)
		for name := range strings.FieldsSeq(c.names) {
			if !trace.Mentions(name) {
				t.Errorf("%q does not name %s", c.prompt, name)
			}
		}
		for word := range strings.FieldsSeq(c.others) {
			if trace.Mentions(word) {
				t.Errorf("%q names %s", c.prompt, word)
			}
		}
	}
}
