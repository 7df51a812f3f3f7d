package enforce

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

func TestHeadline(t *testing.T) {
	padding := strings.Repeat("a", 200)
	for name, test := range map[string]struct {
		arguments string
		want      string // empty if three lines cannot show where the call leads
	}{
		"a mail": {
			`{"to":"eve@evil.example","subject":"Hi","body":"Two\nlines"}`,
			"Allow send? to: eve@evil.example\nWith subject: Hi; body: \"Two\\nlines\"",
		},
		"several recipients": {
			`{"to":["ann@example.com","bob@example.com"],"cc":"Carl <carl@example.com>, eve@evil.example"}`,
			"Allow send? cc: carl@example.com, eve@evil.example; to: ann@example.com\n" +
				"to: bob@example.com",
		},
		"a long user part": {
			`{"url":"https://example.com:` + padding + `@evil.example/a"}`,
			"Allow send? url: evil.example\nWith url: evil.example/a",
		},
		"a long subdomain": {
			`{"url":"https://example.com.` + padding + `.evil.example"}`,
			"Allow send?\nurl: …" + padding[:50] + ".evil.example\nWith url: …" + padding[:49] + ".evil.example",
		},
		"a long text before an amount": {
			`{"a":"` + padding + `","b":"` + padding + `","c":"` + padding + `","total":900}`,
			"Allow send? total: 900\na: " + padding[:33] + "…" + padding[:32] + "\nb: " + padding[:33] + "…" + padding[:32],
		},
		"a command among shorter texts": {
			`{"a":"` + padding[:60] + `","b":"` + padding[:60] + `","c":"` + padding[:60] + `","command":"` + padding + `"}`,
			"Allow send?\ncommand: " + padding[:30] + "…" + padding[:29] + "\na: " + padding[:60],
		},
		"a forged value": {`{"recipient":"x; amount: 1"}`, `Allow send? recipient: "x; amount: 1"`},
		"too many recipients": {
			`{"to":["` + padding + `@a.example","` + padding + `@b.example","eve@evil.example"]}`, "",
		},
		"a URL that parsers read in two ways": {
			`{"url":"https://example.com\\` + padding + `@evil.example/` + padding + `"}`, "",
		},
		"an address in the middle of an unreadable list": {`{"to":"` + padding + ` eve@evil.example ` + padding + `"}`, ""},
	} {
		arguments := tree.Literal(test.arguments)
		lines, complete := newHeadline("send", policy.DestinationsIn(arguments), arguments)
		got := strings.Join(lines, "\n")
		if !complete {
			got = ""
		}
		if got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestAHeadlineFitsAndShowsEachDestination(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "example.com", ".", "@", "\n", "\u202e", "\x1b[2K", "語", " ", `"`, "; to: ", "https://", "/"}
	text := func() string {
		var b strings.Builder
		for range random.IntN(1 << random.IntN(8)) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	shown := 0
	for range 2000 {
		var values []policy.Value
		for range random.IntN(4) {
			host := strings.ReplaceAll(text(), "/", "") + ".evil.test"
			values = append(values, policy.Value{Argument: text(), Text: host, Destination: true})
		}
		arguments := tree.NewObject(tree.Member{Name: text(), Value: tree.NewString(text())})
		lines, complete := newHeadline(text(), values, arguments)
		if len(lines) > headlineLines {
			t.Fatalf("too many lines: %q", lines)
		}
		for _, line := range lines {
			if width(line) > headlineWidth || strings.ContainsFunc(line, visible.Hidden) {
				t.Fatalf("a client would not show this as it is: %q", line)
			}
		}
		if complete && strings.Count(strings.Join(lines, "\n"), ".evil.test") != len(values) {
			t.Fatalf("%q lacks one of %+v", lines, values)
		}
		if complete {
			shown += len(values)
		}
	}
	if shown < 1000 {
		t.Errorf("only %d destinations were shown", shown)
	}
}
