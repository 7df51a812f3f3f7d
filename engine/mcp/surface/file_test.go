package surface_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

func parse(t interface{ Fatalf(string, ...any) }, text string) surface.Surface {
	s, err := surface.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func nested(depth int) string {
	return `{"instructions":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		``:                             "the file is empty",
		`{}`:                           "not a surface",
		`[{"name":"a"}]`:               "not a surface",
		`{"id":1,"error":{}}`:          "not a surface",
		`{"tools":{}}`:                 `"tools" is not a list`,
		`{"tools":[],"result":{}}`:     "keep one",
		`{"tools":[],"TOOLS":[{}]}`:    "only by case",
		`{"tools":[],"_Meta":{}}`:      "only by case",
		`{"instructions":"\udc00"}`:    "surrogate",
		"{\"instructions\":\"\xff\"}":  "invalid UTF-8",
		`{"instructions":1e400}`:       "out of range",
		nested(tree.MaxDepth + 1):      "nested more than",
		"{\"tools\":[],\n\"tools\":1}": `line 2: duplicate key "tools"`,

		`{"tools":[{"name":"a","n\u0061me":"b"}]}`:                                            `duplicate key "name"`,
		`{"capabilities":{},"serverInfo":1,"_meta":{"io.modelcontextprotocol/serverInfo":2}}`: "given twice",
	} {
		if _, err := surface.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got error %v, want %q", text, err, want)
		}
	}
}

func TestParse(t *testing.T) {
	type summary struct {
		items   int
		era     surface.Era
		partial bool
	}
	for text, want := range map[string]summary{
		`{"protocolVersion":"2026-07-28"}`:              {era: surface.Modern},
		`{"protocolVersion":"2025-11-25","tools":null}`: {era: surface.Legacy},
		`{"tools":[{"name":"a"},],} // by hand`:         {items: 1},
		`{"result":{"tools":[1],"nextCursor":""}}`:      {items: 1, partial: true},
		nested(tree.MaxDepth):                           {items: 1},
	} {
		s := parse(t, text)
		if got := (summary{len(s.Items()), s.Era(), s.Partial}); got != want {
			t.Errorf("%.60s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestMapTextRenamesAndRehashes(t *testing.T) {
	s := parse(t, `{"serverInfo":{"version":"q"},"tools":[{"name":"q","q":1},{"name":"r"}]}`)
	got := s.MapText(strings.NewReplacer("q", "z").Replace)
	want := parse(t, `{"serverInfo":{"version":"z"},"tools":[{"name":"r"},{"name":"z","z":1}]}`)
	if got.Root() != want.Root() || got.ServerVersion != "z" || len(got.Named(surface.Tools, "z")) != 1 {
		t.Errorf("got %v, want %v", got, want)
	}
}
