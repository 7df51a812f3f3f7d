package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadmeQuotesTheDemo(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, excerpt, found := strings.Cut(strings.ReplaceAll(string(readme), "\r", ""), "```text\n")
	excerpt, _, _ = strings.Cut(excerpt, "```")
	if !found {
		t.Fatal("the README has no excerpt")
	}
	rest := stdoutOf(t, "demo")
	for part := range strings.SplitSeq(excerpt, "…\n") {
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("the demo does not print this, or not in this order:\n%s", part)
		}
	}
}

func stdoutOf(t *testing.T, args ...string) string {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	if code := Run(args); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	text, err := os.ReadFile(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
