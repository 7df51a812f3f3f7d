package child

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bin/npx", "bin/npx.cmd", "bin/my.tool.exe", "local.cmd"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Dir(dir))
	for name, want := range map[string]string{
		"npx": "bin/npx.cmd", "npx.cmd": "bin/npx.cmd", "my.tool": "bin/my.tool.exe", "./local": "local.cmd",
		"local": "", // a file in the checkout does not stand in for a program on PATH
	} {
		c := Command{
			Name: name, Dir: filepath.Base(dir), Env: []string{"PATH=overridden", "PATH=" + filepath.Join(dir, "bin")},
		}
		got, err := c.find([]string{".exe", ".cmd"})
		if (err != nil) != (want == "") || err == nil && got != filepath.Join(dir, want) {
			t.Errorf("%s: got %q and error %v, want %q", name, got, err, want)
		}
	}
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\node js\npx.cmd`, []string{"", `a" & calc`, `%PATH%`, `dir\`, `\"`})
	const want = `cmd.exe /d /e:on /v:off /s /c ""C:\node js\npx.cmd" ` +
		`"" "a"" & calc" "%%cd:~,%PATH%%cd:~,%" "dir\\" "\\""""`
	if got != want || err != nil {
		t.Errorf("got  %s and error %v\nwant %s", got, err, want)
	}
	if got, err := batchLine("npx.cmd", []string{"a\ncalc"}); err == nil {
		t.Errorf("got %q for an argument with a line break, want an error", got)
	}
}

func TestTailKeepsWholeLinesFromTheEnd(t *testing.T) {
	var end tailBuffer
	for range 100 {
		_, _ = end.Write([]byte(strings.Repeat("a whole line\n", 1000)))
	}
	_, _ = end.Write([]byte("last"))
	if got := end.String(); len(got) > 100<<10 || strings.ReplaceAll(got, "a whole line\n", "") != "last" {
		t.Errorf("got %d bytes that start with %.30q", len(got), got)
	}
}
