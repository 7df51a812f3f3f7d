package wrap

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project"
)

func TestUnwrapRestoresAnyLayout(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "opencode.jsonc")
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			return rapid.SampledFrom([]string{"", " ", "\n", "\n\n\t", " // a, b\n  ", "/* } */", "\n  "}).Draw(t, "gap")
		}
		var members []string
		names := rapid.SampledFrom([]string{"a", "b/c", "sentinel", "true", "é #"})
		for _, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "names") {
			members = append(members, fmt.Sprintf(`%s%q:%s{"command": ["x"],%s"enabled": %t}%s`,
				gap(), name, gap(), gap(), rapid.Bool().Draw(t, "enabled"), gap()))
		}
		lastComma := rapid.SampledFrom([]string{"", ","}).Draw(t, "comma")
		text := `{"mcp": {` + strings.Join(members, ",") + lastComma + gap() + "}}" + gap()
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		text = rapid.SampledFrom([]string{"", "// mixed line ends\n"}).Draw(t, "head") + text
		codec := rapid.SampledFrom([]encoding.Encoding{
			encoding.Nop, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		}).Draw(t, "encoding")
		original, _ := codec.NewEncoder().Bytes([]byte(text))
		_ = os.Remove(filepath.Join(root, project.SettingsFile))
		if err := os.WriteFile(path, original, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, prepare := range []func(string) (*Plan, error){PlanWrap, PlanWrap, PlanUnwrap} {
			if err := planned(t, root, prepare).Apply(); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path)
		if !bytes.Equal(got, original) || textfile.Exists(filepath.Join(root, project.SettingsFile)) {
			t.Fatalf("got  %q\nwant %q", got, original)
		}
	})
}

func TestApplyTakesBackWhatItWrote(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, ".mcp.json"), []byte(`{"notes": {"command": "x"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	plan := planned(t, root, PlanWrap)
	insideAFile := filepath.Join(root, ".mcp.json", "last")
	plan.Changes = append(plan.Changes, Change{File: "last", New: []byte("x"), path: insideAFile})
	if err := plan.Apply(); err == nil {
		t.Fatal("a file was written into no directory")
	}
	got, _ := os.ReadFile(filepath.Join(root, ".mcp.json"))
	if !bytes.Equal(got, plan.Changes[0].Old) {
		t.Errorf("the project was left half wrapped: %s", got)
	}
}

func planned(t interface{ Fatal(...any) }, root string, prepare func(string) (*Plan, error)) *Plan {
	plan, err := prepare(root)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}
