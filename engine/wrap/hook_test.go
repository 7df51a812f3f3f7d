package wrap

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

func TestHooksComeOutOfAnyLayoutExactly(t *testing.T) {
	root := t.TempDir()
	claude := clients.ClaudeCodeHooks
	path := filepath.Join(root, claude.File)
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		original := drawSettings(t)
		if err := os.WriteFile(path, original, 0o600); err != nil {
			t.Fatal(err)
		}
		apply := func(edit func(*Plan) error) []Change {
			plan := &Plan{result: &project.Project{Root: root}}
			if err := edit(plan); err != nil {
				t.Fatal(err)
			}
			if err := plan.Apply(); err != nil {
				t.Fatal(err)
			}
			return plan.Changes
		}
		add := func(p *Plan) error { return p.AddHooks(true) }
		apply(add)
		if state, err := claude.State(root); state != clients.HooksInstalled {
			t.Fatalf("the hooks are %s in %q: %v", state, original, err)
		}
		if again := apply(add); again != nil {
			t.Fatalf("a second wrap wrote %s", again[0].New)
		}
		apply((*Plan).removeHooks)
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, original) {
			t.Fatalf("got  %q, %v\nwant %q", got, err, original)
		}
	})
}

// drawSettings returns settings in which each map and list is absent, empty or in use.
func drawSettings(t *rapid.T) []byte {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "text") }
	gap := func() string { return pick("", " ", "\n", "\n\n\t", " // a, b\n  ", "/* } */", "\n  ") }
	some := func(members ...string) string {
		var kept []string
		for _, member := range members {
			if rapid.Bool().Draw(t, "present") {
				kept = append(kept, gap()+member+gap())
			}
		}
		if kept == nil {
			return gap()
		}
		return strings.Join(kept, ",") + pick("", ",") + gap()
	}
	list := func() string { return "[" + some(`{"hooks": [{"command": "./theirs"}]}`) + "]" }
	hooks := "{" + some(`"Stop": `+list(), `"Other": `+list(), `"SessionStart": `+list()) + "}"
	text := "{" + some(`"model": "any"`, `"hooks": `+hooks, `"env": {}`) + "}" + gap()
	text = pick("", "\ufeff") + strings.ReplaceAll(text, "\n", pick("\n", "\r\n"))
	return []byte(pick(text, text, text, ""))
}
