//go:build interop

package interop

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

const conformance = "@modelcontextprotocol/conformance@0.2.0-alpha.12"

// TestSignInConformance runs every auth scenario that docs/sign-in.md does not
// list as inapplicable, at each revision that it covers. The suite needs Node 22.
func TestSignInConformance(t *testing.T) {
	t.Parallel()
	script := installed(t, conformance, "dist/index.js")
	suite := func(t *testing.T, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "node",
			append([]string{"--require", "./testdata/local.cjs", script}, args...)...)
		cmd.Env = append(os.Environ(), "TEST_SENTINEL="+sentinel, "SENTINEL_STATE_DIR="+t.TempDir())
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("conformance %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	manual, err := os.ReadFile("../docs/sign-in.md")
	if err != nil {
		t.Fatal(err)
	}
	self, _ := os.Executable()
	scenarios := regexp.MustCompile(`(auth/\S+) \[(.*)\]`).FindAllStringSubmatch(suite(t, "list", "--client"), -1)
	if len(scenarios) == 0 {
		t.Fatal("the suite lists no auth scenario")
	}
	for _, scenario := range scenarios {
		name := scenario[1]
		for revision := range strings.SplitSeq(scenario[2], ",") {
			t.Run(name+"@"+revision, func(t *testing.T) {
				if strings.Contains(string(manual), "| `"+name+"` |") {
					t.Skip("it does not apply")
				}
				t.Parallel()
				args := []string{"client", "--command", self, "--scenario", name}
				if revision != "extension" {
					args = append(args, "--spec-version", revision)
				}
				if out := suite(t, args...); !strings.Contains(out, "OVERALL: PASSED") {
					t.Error(out)
				}
			})
		}
	}
}

// conformanceClient is the client that the suite starts: a person who probes a
// server with sentinel, and signs in when its hint says to.
func conformanceClient(address string) error {
	dir := os.Getenv("SENTINEL_STATE_DIR")
	mock := map[string]any{"url": address}
	if oauth := oauthSettings(address); oauth != nil {
		mock["oauth"] = oauth
	}
	settings, _ := json.Marshal(map[string]any{"servers": map[string]any{"mock": mock}})
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "sentinel.yaml"), settings, 0o600), os.Chdir(dir)); err != nil {
		return err
	}
	// The second probe meets a server that has changed its issuer since the first.
	const maxLogins = 2
	for probes, logins := 0, 0; probes < 2; {
		out, err := exec.Command(os.Getenv("TEST_SENTINEL"), "probe", "mock").CombinedOutput()
		if err == nil {
			probes++
			continue
		}
		logins++
		if logins > maxLogins || !strings.Contains(string(out), `hint: run "sentinel login mock"`) {
			return fmt.Errorf("%w\n%s", err, out)
		}
		if err := loginByPasting(); err != nil {
			return err
		}
	}
	return nil
}

// oauthSettings returns what the scenario has registered beforehand, or nil.
func oauthSettings(address string) map[string]string {
	var given map[string]string
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given) // most scenarios have none
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	settings := map[string]string{"client_id": given["client_id"]}
	if scenario == "auth/basic-cimd" {
		settings["client_id"] = "https://conformance-test.local/client-metadata.json"
	}
	if settings["client_id"] == "" {
		return nil
	}
	for key, name := range map[string]string{"client_secret": "client_secret", "private_key": "private_key_pem"} {
		if given[name] != "" {
			os.Setenv("CREDENTIAL", given[name])
			settings[key] = "${CREDENTIAL}"
		}
	}
	if strings.HasPrefix(scenario, "auth/client-credentials") {
		settings["grant"] = "client_credentials"
	}
	settings["issuer"] = issuerOf(address)
	return settings
}

// issuerOf looks up what a person would be told when registering a client.
func issuerOf(address string) string {
	u, _ := url.Parse(address)
	u.Path = "/.well-known/oauth-protected-resource" + u.Path
	resp, err := http.Get(u.String())
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var metadata struct {
		Issuers []string `json:"authorization_servers"`
	}
	_ = json.UnmarshalRead(resp.Body, &metadata) // sentinel refuses an empty issuer
	return strings.Join(metadata.Issuers, "")
}

// loginByPasting signs in as a person would whose browser is on another machine.
func loginByPasting() error {
	cmd := exec.Command(os.Getenv("TEST_SENTINEL"), "login", "--no-browser", "mock")
	keyboard, _ := cmd.StdinPipe()
	screen, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(io.TeeReader(screen, os.Stderr)); lines.Scan(); {
		if words := strings.Fields(lines.Text()); slices.Index(words, "page:") == 0 {
			fmt.Fprintln(keyboard, redirectOf(words[1]))
		}
	}
	return cmd.Wait()
}

func redirectOf(page string) string {
	req, _ := http.NewRequest(http.MethodGet, page, nil)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return err.Error()
	}
	resp.Body.Close()
	return resp.Header.Get("Location")
}
