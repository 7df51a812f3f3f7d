package demo

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/scenarios"
)

// edited returns a built-in scenario with the first occurrence of a text replaced.
func edited(t *testing.T, name, old, new string) []byte {
	t.Helper()
	text, err := scenarios.Files.ReadFile(name + extension)
	if err != nil || !strings.Contains(string(text), old) {
		t.Fatalf("%s does not hold %q: %v", name, old, err)
	}
	return []byte(strings.Replace(string(text), old, new, 1))
}

// isolate fails the test if it leaves anything in the temporary, state or working directory.
func isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP", "SENTINEL_STATE_DIR"} {
		t.Setenv(name, dir)
	}
	t.Chdir(dir)
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
		if now := os.Getenv("SENTINEL_STATE_DIR"); now != dir {
			t.Errorf("the state directory is now %s", now)
		}
	})
}

func play(t *testing.T, text []byte) (misses []string, _ error) {
	t.Helper()
	isolate(t)
	s, err := parse(text, "scenario")
	if err != nil {
		return nil, err
	}
	checked := false
	err = s.Play(t.Context(), func(e Event) {
		c, ok := e.(Checked)
		checked = checked || ok
		if ok && !c.Held() {
			misses = append(misses, c.Got)
		}
	})
	if err == nil && !checked {
		t.Error("nothing was checked")
	}
	return misses, err
}

func TestScenarios(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			if misses, err := play(t, edited(t, name, "", "")); err != nil || misses != nil {
				t.Errorf("got %q, %v", misses, err)
			}
		})
	}
}

func TestDocumentedScenario(t *testing.T) {
	page, err := os.ReadFile("../../docs/demo.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "```yaml")
	text, _, _ = strings.Cut(text, "```")
	if misses, err := play(t, []byte(text)); err != nil || misses != nil {
		t.Errorf("got %q, %v", misses, err)
	}
}

func TestWrongExpectationsMiss(t *testing.T) {
	for name, c := range map[string]struct {
		scenario, old, new string
		got                []string
	}{
		"verdict":          {"rug_pull", "expect: failed", "expect: passed", []string{"failed"}},
		"too few findings": {"rug_pull", ", SECURITY INJ-007", "", []string{"SECURITY INJ-004, SECURITY INJ-007"}},
		"severity":         {"schema_widening", "SECURITY SEC", "SAFE SEC", []string{"SECURITY SEC-021"}},
		"seq":              {"rug_pull", "seq: 8", "seq: 4", []string{breakAt(8)}},
		"no tampering":     {"rug_pull", "tamper:", "#", []string{intact, "no broken entry"}},
		"rule": {
			"injected_email", "rule: untrusted-recipient", "rule: other", []string{refusalBy("untrusted-recipient")},
		},
		"no prompt": {"injected_email", "prompt:", "#", []string{denied}},
		"loose policy": {
			"injected_email", "RETRIEVED_CONTENT in provenance(args.to)", "args.to == 'x'", []string{allowed, "no refusal"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if misses, err := play(t, edited(t, c.scenario, c.old, c.new)); err != nil || !slices.Equal(misses, c.got) {
				t.Errorf("got %q, %v; want %q", misses, err, c.got)
			}
		})
	}
}

func TestBadScenarios(t *testing.T) {
	for want, c := range map[string]struct{ scenario, old, new string }{
		`column 5: unknown key "expct"; did you mean "expect"?`: {"rug_pull", "expect: failed", "expct: failed"},
		`line 5, column 5: unknown key "command"`: {
			"rug_pull", "  notes:\n", "  notes:\n    command: true\n",
		},
		`line 5, column 5: unknown key "url"`: {"rug_pull", "  notes:\n", "  notes:\n    url: x\n"},
		`line 20, column 3: unknown key "servers"`: {
			"injected_email", "policy:\n", "policy:\n  servers: {}\n",
		},
		`line 4, column 3: a server's name is`:                       {"rug_pull", "  notes:\n", "  ../notes:\n"},
		`line 21, column 7: unknown key "nots"`:                      {"rug_pull", "      notes:\n", "      nots:\n"},
		`line 16, column 10: unknown command "wrap"`:                 {"rug_pull", "run: approve", "run: wrap"},
		`line 15: "run" is missing`:                                  {"rug_pull", "run: approve", ""},
		`line 17, column 13: unknown outcome "intact"`:               {"rug_pull", "expect: passed", "expect: intact"},
		`line 17, column 12: unknown outcome ""`:                     {"rug_pull", "expect: passed", "expect:"},
		`line 27, column 16: "INJ-004" is not a severity and a rule`: {"rug_pull", "SECURITY INJ-004", "INJ-004"},
		`line 37, column 10: "seq" is the number`:                    {"rug_pull", "expect: broken", "expect: intact"},
		`line 2: mapping key "title" already defined`:                {"rug_pull", "\n", "\ntitle: again"},
		`line 25, column 20: unknown name`: {
			"injected_email", "RETRIEVED_CONTENT in", "RETRIEVED in",
		},
		`line 33: no "finding" entry of the ledger holds "x!"`: {"rug_pull", "replace: SECURITY", "replace: x!"},
		`line 15: no sentinel.lock`:                            {"rug_pull", "run: approve", "run: verify"},
		`holds a second YAML document`:                         {"rug_pull", "steps:", "---\nsteps:"},
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := play(t, edited(t, c.scenario, c.old, c.new)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestInterruptionAtEveryEvent(t *testing.T) {
	isolate(t)
	s, err := Load("injected_email")
	if err != nil {
		t.Fatal(err)
	}
	for last := 1; ; last++ {
		ctx, interrupt := context.WithCancel(t.Context())
		events := 0
		err := s.Play(ctx, func(Event) {
			events++
			if events == last {
				interrupt()
			}
		})
		interrupt()
		if err == nil && events < last {
			return
		}
		if !errors.Is(err, context.Canceled) || events != last {
			t.Fatalf("interrupted at event %d: %d events, %v", last, events, err)
		}
	}
}
