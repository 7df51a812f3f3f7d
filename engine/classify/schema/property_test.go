package schema

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

// TestMain makes the property tests repeatable. The command line still wins:
// -rapid.seed=0 -rapid.checks=100000 searches afresh.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const (
	draft07URI   = "http://json-schema.org/draft-07/schema#"
	draft2020URI = "https://json-schema.org/draft/2020-12/schema"
)

func encode(t rapid.TB, v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decode(t rapid.TB, text string) any {
	v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func compile(t rapid.TB, text string) *jsonschema.Schema {
	const address = "urn:test:schema"
	root := decode(t, text).(object)
	if root["$schema"] == draft07URI {
		// The validator obeys a const beside a $ref, which this draft says to ignore.
		for _, at := range sitesOf(root) {
			if at.schema["$ref"] != nil {
				delete(at.schema, "const")
			}
		}
	}
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	if err := c.AddResource(address, root); err != nil {
		t.Fatal(err)
	}
	s, err := c.Compile(address)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

// edited draws a schema in one of the drafts, and returns it before and after an edit.
func edited(t *rapid.T, themes [][]string, edit func(author, object)) (before, after string) {
	draft := pick(t, draft2020URI, draft07URI)
	a := author{t, slices.Concat(pick(t, themes...), some(t, combinators), combinators[:4]), draft == draft07URI}
	root := a.document()
	root["$schema"] = draft
	before = encode(t, root)
	root = decode(t, before).(object)
	edit(a, root)
	return before, encode(t, root)
}

func TestClaimsSurviveAValidator(t *testing.T) { rapid.Check(t, claimsSurviveAValidator()) }

// FuzzRelation lets coverage steer the same generator.
func FuzzRelation(f *testing.F) {
	seed := make([]byte, 8<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(seed)
	f.Add(seed)
	f.Fuzz(rapid.MakeFuzz(claimsSurviveAValidator()))
}

func claimsSurviveAValidator() func(*rapid.T) {
	instances := slices.Clone(someValues)
	for seed := range 150 {
		instances = append(instances, rapid.Custom(func(t *rapid.T) any { return instance(t, 3) }).Example(seed))
	}
	return func(t *rapid.T) {
		before, after := edited(t, themes, func(a author, root object) {
			for range pick(t, 1, 2, 3) {
				a.mutate(root)
			}
			if !a.tuples && pick(t, false, false, false, true) {
				root["$schema"] = draft07URI
			}
		})
		forth, back := Compare(parse(t, before), parse(t, after)), Compare(parse(t, after), parse(t, before))
		mayGain := forth.Relation&Widened != 0 && mayNarrow(back)
		mayLose := back.Relation&Widened != 0 && mayNarrow(forth)
		if mayGain && mayLose {
			return
		}
		old, new := compile(t, before), compile(t, after)
		for _, v := range instances {
			was, is := old.Validate(v) == nil, new.Validate(v) == nil
			if is && !was && !mayGain || was && !is && !mayLose {
				t.Fatalf("%s\n-> %s\nis %s (%s), and %s back (%s)\nbut %s goes from %t to %t", before, after,
					forth.Relation, describeAll(forth), back.Relation, describeAll(back), encode(t, v), was, is)
			}
		}
	}
}

// mayNarrow reports whether c leaves room for an instance to be newly rejected.
func mayNarrow(c Comparison) bool {
	return c.Relation&Narrowed != 0 ||
		slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.Kind == PropertyAdded })
}

func TestRespellingIsEqual(t *testing.T) {
	// Beside an "unevaluated" keyword, a respelling is not always proved equal.
	plain := slices.DeleteFunc(slices.Clone(themes), func(theme []string) bool {
		return slices.Contains(theme, "unevaluatedProperties") || slices.Contains(theme, "unevaluatedItems")
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := edited(t, plain, author.respell)
		for _, pair := range [][2]string{{before, after}, {after, before}} {
			if got := Compare(parse(t, pair[0]), parse(t, pair[1])); got.Relation != Equal {
				t.Fatalf("%s\n-> %s\ngot %s", pair[0], pair[1], describeAll(got))
			}
		}
	})
}
