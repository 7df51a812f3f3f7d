package visible

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 東京":           "naïve 東京",
		"a\u200bb\x1b[2J\n":  `a\u200bb\u001b[2J\n`,
		"\U000e0041\u3164":   `\U000e0041\u3164`,
		"  ::error::x":       `  :\u003aerror::x`,
		"std::vec ###[warn]": `std::vec ##\u0023[warn]`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestJSONIsVisibleAndLossless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := rapid.String().Draw(t, "text") + rapid.SampledFrom([]string{"", `\##[x]`, "\U000e0041"}).Draw(t, "tail")
		data, err := JSON(in)
		if err != nil {
			t.Fatal(err)
		}
		shown := strings.TrimSuffix(string(data), "\n")
		if strings.ContainsFunc(shown, Hidden) || strings.Contains(shown, "##[") {
			t.Fatalf("unsafe to show: %q", shown)
		}
		var out string
		if err := json.Unmarshal(data, &out); err != nil || out != in {
			t.Fatalf("read back %q, %v", out, err)
		}
	})
}
