package textfile_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/textfile"
)

func TestReadDropsTheByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"":                        "",
		"a":                       "a",
		"{\xff}\r\n":              "{\xff}\r\n",
		"\xef\xbb\xbf{}":          "{}",
		"\xef\xbb\xbf{\xff}":      "{\xff}",
		"\xff\xfe{\x00\xe9\x00":   "{é",
		"\xfe\xff\x00{\x00\xe9":   "{é",
		"{\"a\":\"\xef\xbb\xbf\"": "{\"a\":\"\xef\xbb\xbf\"",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := textfile.Read(path); err != nil || string(got) != want {
			t.Errorf("Read of %q = %q, %v; want %q", saved, got, err, want)
		}
	}
}

func TestUncommentedKeepsEveryOtherByteInPlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "//b"}`:            `{"a": "//b"}`,
		"/* x\ny */ [1,] // last": "    \n     [1 ]",
		"":                        "",
		"// nothing yet":          "",
	} {
		got, err := textfile.StripComments([]byte(text))
		if err != nil || strings.TrimRight(string(got), " \n") != want {
			t.Errorf("Uncommented(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestUncommentedGivesThePlaceOfAnErrorButNotItsText(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": hunter2}":          "line 2, column 6: not a JSON value",
		"{\n\"a\": \"C:\\hunter2\"}":  "line 2, column 6: not a JSON value",
		"{\n\"a\": \"hunter2\" \"b\"": "line 2, column 16: invalid character",
	} {
		_, err := textfile.StripComments([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Uncommented(%q): %v; want %s", text, err, want)
		}
	}
}

func TestExplain(t *testing.T) {
	for text, want := range map[string]string{
		"{\"n\": 1,\n\"n\": 2}": `line 2: duplicate key "n"`,
		"{\n\n\"n\": true}":     `line 3: a value of the wrong type at "/n"`,
		"{\n\"n\": 1":           "line 2: unexpected EOF",
	} {
		var into struct {
			N int `json:"n"`
		}
		err := textfile.ExplainJSONError([]byte(text), json.Unmarshal([]byte(text), &into))
		if err == nil || err.Error() != want {
			t.Errorf("%q: %v; want %s", text, err, want)
		}
	}
}

func TestLines(t *testing.T) {
	got := textfile.Lines([]byte("{\r\n\"a/b\":\r\n[\r\n1,\r\n{\"c\": {\"deep\": 2}}],\r\n\"d\": 3}"), 2)
	want := map[string]int{"": 1, "/a~1b": 2, "/a~1b/0": 4, "/a~1b/1": 5, "/d": 6}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
