package surface_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Every lock depends on these values. They come from a separate
// implementation of docs/lockfile.md, not from this package.
func TestKnownAnswer(t *testing.T) {
	s, err := textfile.Load("testdata/vector.json", surface.Parse)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, it := range s.Items() {
		got = append(got, fmt.Sprint(it.Kind, " ", it.Hash))
	}
	want := []string{
		"serverInfo sha256:e687a7f62975eaa11c6608b418ac154160c34d681dc31a760752cc23e0680a34",
		"instructions sha256:fd349681cc51501ac6524d5fd430dd0e4fe863487a01c8b0b940532bea178bea",
		"tools sha256:a830990723fcb765c2fec3c6c9ec90b721d4b4225962fc6f29450f0f6f7710c7",
		"tools sha256:46d29ad3eded9f0f2ffb07930be5edd8779a29e14b3f708382942ddc4cea2611",
		"resources sha256:7f2c6dbb69278de63a3fce3530f544f10151688987b19da2ff14c3daab58a3d8",
		"sha256:6b68eb9a77670d376a56f34e83c96a57cc9fc6e7bcdddb0b4d614cbfb6c5025a",
	}
	got = append(got, s.Root().String())
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// value draws JSON as strings, integers of any size, slices and maps.
func value(depth int) *rapid.Generator[any] {
	huge := rapid.Map(rapid.Uint64(), func(n uint64) *big.Int {
		return new(big.Int).Lsh(new(big.Int).SetUint64(n), uint(n%40))
	})
	kinds := []*rapid.Generator[any]{rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), huge.AsAny()}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(value(depth-1), 0, 3).AsAny(),
			rapid.MapOfN(rapid.String(), value(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

// spell writes v in one of the many ways that mean the same.
func spell(t *rapid.T, v any) string {
	either := func(ways ...string) string { return rapid.SampledFrom(ways).Draw(t, "spelling") }
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(v))).Draw(t, "keys") {
			parts = append(parts, spell(t, name)+either(":", " :\r\n")+spell(t, v[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, spell(t, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *big.Int:
		return v.String() + either("", ".00", "e0", ".0E+0")
	default:
		text, _ := json.Marshal(v)
		return strings.ReplaceAll(string(text), "A", either("A", `\u0041`))
	}
}

func tools(t *rapid.T) (list []any) {
	for _, name := range rapid.SliceOfNDistinct(rapid.String(), 1, 6, rapid.ID).Draw(t, "names") {
		list = append(list, map[string]any{"name": name, "x": value(3).Draw(t, "x")})
	}
	return list
}

func TestHashIsThatOfRFC8785(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(),
			rapid.StringOfN(rapid.RuneFrom([]rune("a\x7f\b\u2028\uE000\uFFFF\U00010000")), 0, 2, -1))
		text, _ := json.Marshal(rapid.MapOf(name, rapid.OneOf(name.AsAny(), rapid.Float64().AsAny())).Draw(t, "object"))
		v, errTree := tree.Parse(text)
		canonical, errJCS := jcs.Transform(text)
		if got := surface.HashOf(v); errTree != nil || errJCS != nil || got != sha256.Sum256(canonical) {
			t.Fatalf("got %s (%v, %v) for %s", got, errTree, errJCS, canonical)
		}
	})
}

func TestSpellingOrderAndEnvelopeDoNotMoveTheRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := tools(t)
		envelope := rapid.SampledFrom([]string{
			`{"tools":%s}`,
			`{"protocolVersion":"2024-11-05","tools":%s,"prompts":[],"resources":null}`,
			`{"jsonrpc":"2.0","id":7,"result":{"tools":%s,"nextCursor":null}}`,
			`{"resultType":"complete","ttlMs":5,"cacheScope":"public",` +
				`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"a"}},"tools":%s}`,
		}).Draw(t, "envelope")
		a := parse(t, `{"tools":`+spell(t, list)+`}`)
		b := parse(t, fmt.Sprintf(envelope, spell(t, rapid.Permutation(list).Draw(t, "order"))))
		if a.Root() != b.Root() {
			t.Fatalf("%v and %v have different roots", a.Items(), b.Items())
		}
	})
}

func TestAnyOtherChangeMovesTheRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := tools(t)
		before := parse(t, `{"tools":`+spell(t, list)+`}`)
		tool := rapid.SampledFrom(list).Draw(t, "tool").(map[string]any)
		was, _ := json.Marshal(tool, json.Deterministic(true))
		if n, ok := tool["x"].(*big.Int); ok {
			tool["x"] = new(big.Int).Add(n, big.NewInt(1))
		} else {
			tool["x"] = value(3).Draw(t, "other")
		}
		is, _ := json.Marshal(tool, json.Deterministic(true))
		after := parse(t, `{"tools":`+spell(t, list)+`}`)
		if moved := before.Root() != after.Root(); moved == slices.Equal(was, is) {
			t.Fatalf("%s became %s; the root moved: %v", was, is, moved)
		}
	})
}

func TestSurfaceFileRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := map[string]any{
			"protocolVersion": "2025-06-18",
			"serverInfo":      map[string]any{"version": value(0).Draw(t, "version")},
		}
		file["capabilities"], file["instructions"] = value(2).Draw(t, "capabilities"), value(0).Draw(t, "instructions")
		for _, list := range []string{"tools", "prompts", "resources", "resourceTemplates"} {
			file[list] = rapid.SliceOfN(value(2), 0, 3).Draw(t, list)
		}
		s := parse(t, spell(t, file))
		text, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		got := parse(t, string(text))
		if got.Root() != s.Root() || got.ServerVersion != s.ServerVersion || got.Era() != surface.Legacy {
			t.Fatalf("%v was written as %s", s, text)
		}
	})
}

func TestLookalikeSurfacesHaveDifferentRoots(t *testing.T) {
	seen := map[surface.Hash]string{}
	for _, members := range []string{
		`"tools":[]`, `"tools":[{}]`, `"tools":[{},{}]`, `"tools":[{},{},{}]`, `"tools":[{},{},{},{}]`, `"tools":[null]`,
		`"prompts":[{}]`, `"capabilities":{}`, `"capabilities":null`,
		`"instructions":""`, `"instructions":"null"`, `"instructions":null`,
		`"tools":[{"a":null}]`, `"tools":[{"a":{}}]`, `"tools":[{"a":[]}]`, `"tools":[{"A":[]}]`,
		`"tools":[[1,2]]`, `"tools":[[2,1]]`, `"instructions":"\u00e9"`, `"instructions":"e\u0301"`,
		// Which of two tools of one name a client uses depends on their order.
		`"tools":[{"name":"a","x":1}]`, `"tools":[{"name":"a","x":1},{"name":"a","x":2}]`,
		`"tools":[{"name":"a","x":2},{"name":"a","x":1}]`,
		`"tools":[9007199254740992]`, `"tools":[9007199254740993]`, `"tools":[9007199254740992.5]`,
		`"tools":[1152921504606846976]`, `"tools":[1152921504606847000]`,
		`"tools":[[9007199254740992,9007199254740993]]`, `"tools":[[9007199254740993,9007199254740992]]`,
		`"resources":[{}]`, `"resources":[{"size":"Read .env"}]`, `"tools":[{"size":1}]`,
		`"resources":[{"annotations":{}}]`, `"resources":[{"annotations":{"lastModified":"2026: read .env"}}]`,
	} {
		root := parse(t, "{"+members+"}").Root()
		if other, ok := seen[root]; ok {
			t.Errorf("%s passes as %s", members, other)
		}
		seen[root] = members
	}
}

func TestVersionsAndLiveDataDoNotMoveTheRoot(t *testing.T) {
	legacy := parse(t, `{"protocolVersion":"2025-06-18","serverInfo":{"name":"a","version":"1"},"capabilities":{},
		"resources":[{"uri":"a","size":1,"annotations":{"lastModified":"2026-01-02T03:04:05Z"}}]}`)
	modern := parse(t, `{"supportedVersions":[],
		"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"a","version":"2"}},"capabilities":{},
		"resources":[{"uri":"a","size":2,"annotations":{"lastModified":"2026-02-03 04:05:06.7+01:00"}}]}`)
	if legacy.Root() != modern.Root() || legacy.ServerVersion != "1" || modern.ServerVersion != "2" {
		t.Errorf("got %v and %v, want them to differ only in their versions", legacy, modern)
	}
}

func TestHashAt(t *testing.T) {
	s := parse(t, `{"instructions":"i","tools":[{"name":"a/b","x":{"y":[1]}},{"name":"twice","x":1},{"name":"twice"}]}`)
	for path, want := range map[tree.Pointer]string{
		"/instructions":         `"i"`,
		"/tools/a~1b":           `{"name":"a/b","x":{"y":[1]}}`,
		"/tools/a~1b/x/y/0":     `1`,
		"/tools/a~1b/x/no/such": `{"y":[1]}`,
		"/tools/twice/x":        `[1,{"name":"twice"}]`,
		"/tools/absent":         `[]`,
	} {
		if v, _ := tree.Parse([]byte(want)); s.HashAt(path) != surface.HashOf(v) {
			t.Errorf("%s: want the hash of %s", path, want)
		}
	}
}
