//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	everything = "@modelcontextprotocol/server-everything@2026.8.31"
	filesystem = "@modelcontextprotocol/server-filesystem@2026.8.31"
)

var installs sync.Map // by package, a func() error that installs it once

// installed returns the path of a file in an npm package, which tests share.
func installed(t *testing.T, pkg, file string) string {
	t.Helper()
	dir := filepath.Join(scratch, path.Base(pkg))
	install, _ := installs.LoadOrStore(pkg, sync.OnceValue(func() error {
		install := exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", pkg)
		out, err := install.CombinedOutput()
		if err != nil {
			return fmt.Errorf("npm install %s: %w\n%s", pkg, err, out)
		}
		return nil
	}))
	if err := install.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "node_modules", pkg[:strings.LastIndex(pkg, "@")], file)
}

func TestEverything(t *testing.T) {
	t.Parallel()
	script := installed(t, everything, "dist/index.js")
	sse := listen(t, script, "sse") + "/sse"
	roots := map[string][]string{}
	for name, s := range map[string]server{
		"stdio":        {Command: "node", Args: []string{script, "stdio"}},
		"http":         {Type: "http", URL: listen(t, script, "streamableHttp") + "/mcp"},
		"sse":          {Type: "sse", URL: sse},
		"detected sse": {Type: "http", URL: sse},
	} {
		t.Run(name, func(t *testing.T) {
			// A client with no capabilities is shown 13 tools.
			root := newProject(t, s).approveAndVerify(legacy, 17)
			roots[root] = append(roots[root], name)
		})
	}
	if len(roots) > 1 {
		t.Errorf("the fingerprint depends on the transport: %v", roots)
	}
}

// listen starts server-everything on loopback and returns its address.
func listen(t *testing.T, script, transport string) string {
	cmd := exec.CommandContext(t.Context(), "node", "--require", "./testdata/loopback.cjs", script, transport)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")} // one of its tools prints the environment
	_, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://127.0.0.1:") {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			return lines.Text()
		}
	}
	t.Fatalf("server-everything %s did not listen", transport)
	return ""
}

func TestFilesystemThroughNpx(t *testing.T) {
	t.Parallel()
	newProject(t, server{Command: "npx", Args: []string{"-y", filesystem, "."}}).approveAndVerify(legacy, 14)
}
