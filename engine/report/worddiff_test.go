package report

import (
	"strings"
	"testing"
)

func TestWordDiff(t *testing.T) {
	words := func(n int) string { return strings.Repeat(" word", n) }
	for _, c := range []struct{ name, old, new, want string }{
		{"a word", "Sorts a lsit.", "Sorts a list.", "Sorts a [-lsit-]{+list+}."},
		{"neighbours", "keep one two", "keep three four", "keep [-one two-]{+three four+}"},
		{"a name in JSON", `["a"]`, `["a","b"]`, `["a"{+,"b"+}]`},
		{"no spaces", "列出文件", "列出目录", "列出[-文件-]{+目录+}"},
		{"an invisible change", "a.", "a.\u200b", `a.{+\u200b+}`},
		{"text that closes its mark", "a", "a +} b", `a{+ +\} b+}`},
		{"a mark that ends a runner's command", "##error", "##", `#\u0023[-error-]`},
		{
			"far from a change", words(100) + " a", "!" + words(100) + " b",
			"{+!+}" + words(15) + " … word" + words(14) + " [-a-]{+b+}",
		},
	} {
		if got := strings.Join(wordDiff(c.old, c.new, false), "\n"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestWordDiffColoursEachLineByItself(t *testing.T) {
	got := strings.Join(wordDiff("", "a\x1b\nb", true), "\n")
	if want := "\x1b[32m{+a\\u001b\x1b[0m\n\x1b[32mb+}\x1b[0m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
