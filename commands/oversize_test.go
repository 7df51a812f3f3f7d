package commands_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/finding"
)

// padding fills the oversize definitions, so it must be in nothing that Sentinel writes.
const padding = "Adds a note to the team notebook. "

func padded(size int) string { return strings.Repeat(padding, size/len(padding)+1) }

// grownProject has one approved server, whose surface file a test then replaces.
type grownProject struct {
	t          *testing.T
	dir, state string
}

func newGrownProject(t *testing.T, serverFlags, grown string) grownProject {
	p := grownProject{t, t.TempDir(), t.TempDir()}
	server := "{command: fakeserver, args: [" + serverFlags + "s.json]}"
	p.write("sentinel.yaml", "catalogue_strict: false\nservers: {s: "+server+"}\n")
	p.write("s.json", surfaceWithDescription("Adds two numbers."))
	p.write("small.json", surfaceWithDescription("Adds two numbers."))
	p.run(0, "", "sentinel approve --yes")
	p.write("s.json", grown)
	return p
}

func (p grownProject) write(name, text string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

// run runs a command under the cap, and returns its output, which must be short.
func (p grownProject) run(code int, input, command string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*time.Minute) // only ends a hang
	defer cancel()
	words := slices.Concat(resourceLimiter(), strings.Fields(command))
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = p.dir, append(os.Environ(), "SENTINEL_STATE_DIR="+p.state), strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || strings.Contains(string(out), padding) {
		p.t.Fatalf("%s: got %v and %.1000q, want exit code %d and no padding", command, err, out, code)
	}
	return string(out)
}

func (p grownProject) want(text string, code int, input, command string) {
	p.t.Helper()
	if out := p.run(code, input, command); !strings.Contains(out, text) {
		p.t.Errorf("%s: got %.1000q, want %q", command, out, text)
	}
}

func (p grownProject) wantNoCopy() {
	for _, root := range []string{p.state, filepath.Join(p.dir, "sentinel.lock")} {
		err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return err
			}
			text, err := os.ReadFile(path)
			if strings.Contains(string(text), padding) {
				p.t.Errorf("%s holds the definition", path)
			}
			return err
		})
		if err != nil {
			p.t.Fatal(err)
		}
	}
}

const callAdd = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add"}}` + "\n"

func TestAHugeDescriptionIsRefusedWithinTheCap(t *testing.T) {
	grown := surfaceWithDescription(padded(30 << 20))
	p := newGrownProject(t, "", grown)
	message := fmt.Sprintf("the definition has %d bytes, and the limit is 1 MiB", len(grown)-len(`{"tools":[]}`))
	p.want("SEC-035", 0, callAdd, "fakeclient sentinel proxy")
	commands := []string{"verify", "check", "check s.json", "diff small.json s.json", "approve --yes --reason fine"}
	for _, command := range commands {
		p.want(message, 1, "", "sentinel "+command)
	}
	p.want("SEC-035", 1, "", "sentinel watch --once")
	p.wantNoCopy()

	// What the proxy withheld does not bar a server that has shrunk again.
	p.write("s.json", surfaceWithDescription("Adds two whole numbers."))
	p.run(0, "", "sentinel approve --yes")
}

func TestEveryPartOfASurfaceHasALimit(t *testing.T) {
	large := padded(1 << 20)
	schema := `{"tools":[{"name":"add","inputSchema":{` + numbered(`"p%d":%d,`, 1e5) + `"z":0}}]}`
	template := fmt.Sprintf(`{"tools":[],"resourceTemplates":[{"uriTemplate":"t","name":%q}]}`, large)
	many := `{"tools":[` + numbered(`{"name":"t%d_%d","description":"`+padded(1000_000)+`"},`, 34) + `{"name":"z"}]}`
	for name, c := range map[string]struct{ flags, surface, path string }{
		"name":         {"", fmt.Sprintf(`{"tools":[{"name":"add"},{"name":%q}]}`, large), "/tools/sha256:"},
		"schema":       {"", schema, "/tools/add"},
		"prompt":       {"", fmt.Sprintf(`{"tools":[],"prompts":[{"name":"p","title":%q}]}`, large), "/prompts/p"},
		"template":     {"", template, "/resourceTemplates/t"},
		"instructions": {"", fmt.Sprintf(`{"tools":[],"instructions":%q}`, large), "/instructions"},
		"version":      {"", fmt.Sprintf(`{"tools":[],"serverInfo":{"name":"s","version":%q}}`, large), "/serverInfo"},
		"many":         {"", many, "/tools"},
		"many pages":   {"-page, '2', ", many, "/tools"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newGrownProject(t, c.flags, c.surface)
			for _, command := range []string{"verify", "check s.json"} {
				var report finding.Report
				out := p.run(1, "", "sentinel "+command+" --format json")
				if err := json.Unmarshal([]byte(out), &report); err != nil {
					t.Fatal(err)
				}
				if f := report.Findings[0]; f.Rule != "SEC-035" || !strings.HasPrefix(f.Path, c.path) {
					t.Errorf("%s: got %+v, want SEC-035 at %s", command, f, c.path)
				}
			}
			p.wantNoCopy()
		})
	}
}

func TestAnOversizeDefinitionCannotBeWaived(t *testing.T) {
	const waiver = "waivers: [{rule: SEC-035, server: s, path: /tools/add, hash: x, reason: fine}]"
	limitCase{"sentinel.yaml", waiver, "verify", 2, "SEC-035 cannot be waived"}.run(t)
}
