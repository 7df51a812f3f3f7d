package provenance

import "testing"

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
