//go:build interop

package interop

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"gopkg.in/yaml.v3"
)

const conformanceServer = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"

// No scenario fails because the proxy enforces the lock: server-stateless adds a
// tool and a prompt, which are withheld, but it asks only to be told of a change.

// lostBetweenEras gives, for each era of the suite, the scenarios that fail when the server speaks only the other.
var lostBetweenEras = map[protocolEra]map[string]string{
	legacy: {
		"tools-call-sampling":          ownRequest,
		"tools-call-elicitation":       ownRequest,
		"elicitation-sep1034-defaults": ownRequest,
		"elicitation-sep1330-enums":    ownRequest,
	},
	modern: {
		"server-stateless": "a legacy server hears the client's capabilities once, " +
			"not with each request",
		"input-required-result-basic-elicitation":       noKeys,
		"input-required-result-ignore-extra-params":     noKeys,
		"input-required-result-multiple-input-requests": "a legacy server's requests come one by one, so each gets a round",
		"input-required-result-multi-round":             "the SDK's server makes only one round for a legacy client",
	},
}

const (
	ownRequest = "the tool sends a request of its own, which the SDK refuses to a modern server"
	noKeys     = "the suite expects the tool's own name for its question, which a legacy request does not carry"
)

// TestProxyConformance holds the proxy to the score that the Go SDK's server gets without it.
func TestProxyConformance(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "server.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, conformanceServer)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	for era, direct := range map[protocolEra]int{legacy: 30, modern: 37} {
		t.Run(revisions[era]+"/stdio server", func(t *testing.T) {
			conform(t, server{Command: binary}, revisions[era], direct, nil)
		})
		t.Run(revisions[era]+"/http server", func(t *testing.T) {
			conform(t, server{Type: "http", URL: serveConformance(t, binary, era)}, revisions[era], direct, nil)
		})
		t.Run(revisions[era]+"/server of the other era", func(t *testing.T) {
			other := map[protocolEra]protocolEra{legacy: modern, modern: legacy}[era]
			conform(t, server{Type: "http", URL: serveConformance(t, binary, other)},
				revisions[era], direct, lostBetweenEras[era])
		})
	}
}

func conform(t *testing.T, s server, revision string, direct int, excuses map[string]string) {
	p := newProject(t, s)
	// The suite tests the protocol. The default policy would ask about its tools, whose names tell nothing.
	if err := os.WriteFile(filepath.Join(p.dir, "sentinel.yaml"), []byte("default_policy: false\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.run(0, "approve", "--yes")
	results := t.TempDir()
	suite := exec.CommandContext(t.Context(), "node", installed(t, conformance, "dist/index.js"),
		"server", "--url", p.listen(), "--requirements", revision, "--output-dir", results)
	out, err := suite.CombinedOutput()
	if err != nil && len(excuses) == 0 {
		t.Errorf("conformance: %v\n%s", err, out)
	}
	scored, passed, excused := scoredScenarios(t, revision), 0, 0
	for _, scenario := range scored {
		switch faults, reason := failedChecks(t, results, scenario), excuses[scenario]; {
		case reason != "" && len(faults) > 0:
			excused++
			t.Logf("%s fails: %s", scenario, reason)
		case reason != "":
			t.Errorf("%s passes, but is listed as failing because %s", scenario, reason)
		case len(faults) > 0:
			t.Errorf("%s: %+v", scenario, faults)
		default:
			passed++
		}
	}
	t.Logf("passed %d of %d", passed, len(scored))
	if len(scored) != direct || passed+excused != direct {
		t.Errorf("want %d of %d", direct-excused, direct)
	}
}

// scoredScenarios returns what the suite requires of a server. It runs others too.
func scoredScenarios(t *testing.T, revision string) []string {
	var required struct {
		Server []string `yaml:"server"`
	}
	text, err := os.ReadFile(installed(t, conformance, "requirements/"+revision+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(text, &required); err != nil {
		t.Fatal(err)
	}
	return required.Server
}

type check struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Message string `json:"errorMessage"`
}

// failedChecks is stricter than the suite, which passes a scenario that warns,
// skips a check or checks nothing. The server alone does none of these.
func failedChecks(t *testing.T, results, scenario string) []check {
	files, _ := filepath.Glob(filepath.Join(results, "server-"+scenario+"-????-??-??T*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("%s left %d results, want 1", scenario, len(files))
	}
	text, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	var checks []check
	if err := json.Unmarshal(text, &checks); err != nil {
		t.Fatal(err)
	}
	checks = slices.DeleteFunc(checks, func(c check) bool { return c.Status == "INFO" })
	if len(checks) == 0 {
		return []check{{Message: "nothing was checked"}}
	}
	return slices.DeleteFunc(checks, func(c check) bool { return c.Status == "SUCCESS" })
}

// serveConformance starts the server on loopback, where it speaks only one era, and returns its URL.
func serveConformance(t *testing.T, binary string, era protocolEra) string {
	// Given port 0, the server would not tell which port it got.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	cmd := exec.CommandContext(t.Context(), binary, "-http", address, "-stateless="+strconv.FormatBool(era == modern))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return "http://" + address + "/mcp"
		}
		if time.Now().After(deadline) {
			t.Fatalf("the server did not listen: %v", err)
		}
	}
}
