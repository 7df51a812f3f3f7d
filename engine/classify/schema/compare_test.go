package schema

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

const (
	draft04 = `"$schema":"http://json-schema.org/draft-04/schema#"`
	draft07 = `"$schema":"http://json-schema.org/draft-07/schema#"`
)

// parse reads JSON, or nothing from "".
func parse(t rapid.TB, text string) *tree.Value {
	t.Helper()
	if text == "" {
		return nil
	}
	v, err := tree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return v
}

// describe writes a difference as "what relation path trail".
func describe(d Difference) string {
	what := [...]string{
		"added", "removed", "Required", "Optional", "EnumRemoved", "Unconstrained", d.Keyword, "Unproved", "Unanalysed",
	}[d.Kind]
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", what, d.Relation, d.Path, strings.Join(d.Trail, ".")))
}

func describeAll(c Comparison) string {
	var all []string
	for _, d := range c.Differences {
		all = append(all, describe(d))
	}
	return strings.Join(all, "; ")
}

var equivalents = [][2]string{
	{``, `{}`},
	{`true`, `{"description":"d","title":"t","default":1,"examples":[1],"x-a":{"type":"null"}}`},
	{`false`, `{"not":{}}`},
	{`{"items":{"type":"string"}}`, `{"items":{"$ref":"#/$defs/s"},"$defs":{"s":{"type":"string"}}}`},
	{
		`{"$ref":"#/definitions/a~1b%20c","definitions":{"a/b c":{"type":"null"}}}`,
		`{"$ref":"#/$defs/s","$defs":{"s":{"type":"null"}}}`,
	},
	{`{"$ref":"#s","$defs":{"s":{"$anchor":"s","type":"null"}}}`, `{"$ref":"T","$defs":{"s":{"$id":"T","type":"null"}}}`},
	{
		`{"items":{"$id":"sub","$ref":"#/$defs/s","$defs":{"s":{"type":"null"}}},"$defs":{"s":true}}`,
		`{"items":{"type":"null"}}`,
	},
	{`{"anyOf":[{"type":"string","minLength":1},{"type":"null"}]}`, `{"type":["null","string"],"minLength":1}`},
	{`{"oneOf":[{"type":"string"},{"type":"null"}]}`, `{"type":["null","string"]}`},
	{`{"anyOf":[{"not":{}},{"type":"string"}]}`, `{"type":"string"}`},
	{`{"const":"a"}`, `{"type":"string","enum":["a"]}`},
	{`{"enum":[1,"a",null]}`, `{"anyOf":[{"type":"null"},{"const":"a"},{"const":1.0}]}`},
	{`{"enum":["a","b"]}`, `{"type":"string","oneOf":[{"const":"b","title":"B"},{"const":"a"}]}`},
	{`{"enum":[true,false]}`, `{"type":"boolean"}`},
	{`{"enum":["a"],"maxLength":5}`, `{"enum":["a"]}`},
	{`{"type":["integer","number"]}`, `{"type":"number"}`},
	{`{"allOf":[{"type":"string"}]}`, `{"type":"string"}`},
	{
		`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}},"required":["a"]}]}`,
		`{"properties":{"a":{},"b":{}},"required":["a"]}`,
	},
	{`{"required":["a","b"]}`, `{"required":["b","a"]}`},
	{`{"anyOf":[{"pattern":"a"},{"pattern":"b"}]}`, `{"anyOf":[{"pattern":"b"},{"pattern":"a"}]}`},
	{`{"oneOf":[{"pattern":"a"},{"pattern":"b"}]}`, `{"oneOf":[{"pattern":"b"},{"pattern":"a"}]}`},
	{`{"anyOf":[{"enum":["a"]},{"type":"string"}]}`, `{"type":"string"}`},
	{`{` + draft07 + `,"type":"object"}`, `{"type":"object"}`},
	{`{"additionalProperties":true}`, `{"additionalProperties":{}}`},
	{`{"additionalProperties":{},"propertyNames":{"type":"string"},"required":[]}`, `{}`},
	{`{"additionalProperties":false}`, `{"unevaluatedProperties":false}`},
	{`{"minLength":0,"minItems":0,"uniqueItems":false,"items":{}}`, `{}`},
	{`{"type":"integer","exclusiveMinimum":0,"maximum":9.5,"multipleOf":1}`, `{"type":"integer","minimum":1,"maximum":9}`},
	{`{` + draft04 + `,"maximum":5,"exclusiveMaximum":true}`, `{"exclusiveMaximum":5}`},
	{
		`{` + draft07 + `,"items":[{"type":"null"}],"additionalItems":false}`,
		`{"prefixItems":[{"type":"null"}],"items":false}`,
	},
	{`{` + draft07 + `,"dependencies":{"a":["b"]}}`, `{"dependentRequired":{"a":["b"]}}`},
	{`{"$ref":"https://example.com/s"}`, `{"$ref":"https://example.com/s","title":"t"}`},
	{`{"required":true}`, `{"required":true,"title":"t"}`},
	{`{"properties":{"next":{"$ref":"#"}}}`, `{"properties":{"next":{"properties":{"next":{"$ref":"#"}}}}}`},
	{`{"if":{"minimum":1},"then":{"maximum":2}}`, `{"if":{"minimum":1},"then":{"maximum":2,"title":"t"}}`},
}

func TestEquivalentSpellings(t *testing.T) {
	for _, pair := range equivalents {
		for i := range pair {
			old, new := pair[i], pair[1-i]
			if got := Compare(parse(t, old), parse(t, new)); got.Relation != Equal || got.Differences != nil {
				t.Errorf("%s\n-> %s\ngot %s: %s", old, new, got.Relation, describeAll(got))
			}
		}
	}
}

func tagged(tag, more string) string {
	return `{"type":"object","properties":{"kind":{"const":"` + tag + `"}` + more + `},"required":["kind"]}`
}

var changes = []struct{ old, new, want string }{
	// Types and values.
	{`{"type":"integer"}`, `{"type":"number"}`, "type widened /type"},
	{`{"type":["string","null"]}`, `{"type":"string"}`, "type narrowed /type"},
	{`{"type":"string"}`, `{"type":"array"}`, "type incomparable /type"},
	{`{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, "type widened /anyOf"},
	{`{"enum":["a"]}`, `{"enum":["a",1]}`, "enum widened /enum"},
	{`{"enum":["a","b"]}`, `{"const":"a"}`, "const narrowed /const"},
	{`{"enum":["a"]}`, `{"enum":["b"]}`, "enum incomparable /enum"},
	{`{"enum":["a"]}`, `{"oneOf":[{"const":"a"},{"const":"b"}]}`, "enum widened /oneOf"},
	{`{"type":"string","minLength":1}`, `{"enum":["a"]}`, "enum narrowed /enum"},
	{`{"enum":[9007199254740992]}`, `{"enum":[9007199254740993]}`, "enum incomparable /enum"},

	// Removed enums.
	{`{"type":"string","enum":["a"]}`, `{"type":"string"}`, "EnumRemoved widened /enum"},
	{`{"const":true}`, `{"type":"boolean"}`, "const widened /const"},
	{`{"enum":["a"]}`, `true`, "EnumRemoved widened /enum; type widened /enum"},
	{`{"enum":[1]}`, `{"type":"string"}`, "EnumRemoved widened /enum; type narrowed /type"},
	{`{"enum":["a"]}`, `{"type":"string","pattern":".*"}`, "EnumRemoved widened /enum; pattern narrowed /pattern"},
	{`{"enum":["a"]}`, `{"anyOf":[{"enum":["a"]},{"type":"string"}]}`, "EnumRemoved widened /anyOf/0/enum"},
	{`{"enum":["a"]}`, `{"anyOf":[{"enum":["a"]},{"type":"string","minLength":2}]}`, "EnumRemoved widened /anyOf/0/enum"},
	{`{"enum":["a"]}`, `{"anyOf":[{"enum":["a"]},{"type":"integer"}]}`, "type widened /anyOf"},
	{`{"items":{"type":"string","enum":["a"]}}`, `{}`, "EnumRemoved widened /items/enum; type widened /items/type"},
	{
		`{"properties":{"m":{"anyOf":[{"$ref":"#/$defs/M"},{"type":"null"}]}},"$defs":{"M":{"enum":["a"]}}}`,
		`{"properties":{"m":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`,
		"EnumRemoved widened /$defs/M/enum m",
	},
	{
		`{"properties":{"a":{"$ref":"#/$defs/M"},"b":{"items":{"$ref":"#/$defs/M"}}},"$defs":{"M":{"enum":["a"]}}}`,
		`{"properties":{"a":{"$ref":"#/$defs/M"},"b":{"items":{"$ref":"#/$defs/M"}}},"$defs":{"M":{"type":"string"}}}`,
		"EnumRemoved widened /$defs/M/enum a; EnumRemoved widened /$defs/M/enum b",
	},

	// Bounds and other conditions.
	{`{"maximum":5}`, `{"maximum":6}`, "maximum widened /maximum"},
	{`{"minimum":5}`, `{"exclusiveMinimum":5}`, "exclusiveMinimum narrowed /exclusiveMinimum"},
	{`{"minimum":5,"exclusiveMinimum":true}`, `{"minimum":5}`, "minimum widened /minimum"},
	{`{"maxLength":5,"minItems":1}`, `{"maxProperties":1}`,
		"maxLength widened /maxLength; minItems widened /minItems; maxProperties narrowed /maxProperties"},
	{`{"multipleOf":0.1}`, `{"multipleOf":0.3}`, "multipleOf narrowed /multipleOf"},
	{`{"multipleOf":2}`, `{"multipleOf":3}`, "multipleOf incomparable /multipleOf"},
	{`{"pattern":"a"}`, `{"pattern":"b"}`, "pattern incomparable /pattern"},
	{`{"format":"email"}`, `{}`, "format widened /format"},
	{`{"not":{"enum":["a"]}}`, `{"not":{"enum":["a","b"]}}`, "not narrowed /not"},
	{`{}`, `{"if":{"minimum":1},"then":{"maximum":2}}`, "if narrowed /if"},
	{`{"if":{"minimum":1},"then":{"maximum":2}}`, `{"if":{"minimum":1},"then":{"maximum":3}}`, "Unproved widened /if"},
	{`{"if":{"minimum":1},"then":{"maximum":2}}`, `{"if":{"minimum":1},"then":{"maximum":1}}`, "if narrowed /if"},
	{
		`{"if":{"minimum":1},"then":{"maximum":2}}`,
		`{"if":{"minimum":0},"then":{"maximum":2}}`,
		"Unproved incomparable /if",
	},

	// Objects.
	{`{}`, `{"properties":{"a/b":{"type":"string"}}}`, "added widened /properties/a~1b a/b"},
	{`{}`, `{"properties":{"a":{}},"required":["a"]}`, "added widened /properties/a a; Required narrowed /properties/a a"},
	{`{"properties":{"a":{}},"required":["a"]}`, `{"properties":{"a":{}}}`, "Optional widened /properties/a a"},
	{`{}`, `{"required":["a"]}`, "Required narrowed /required a"},
	{`{"properties":{"a":{"type":"string"}}}`, `{}`, "removed incomparable /properties/a a"},
	{
		`{"properties":{"a":{}},"additionalProperties":false}`,
		`{"additionalProperties":false}`,
		"removed narrowed /properties/a a",
	},
	{
		`{"properties":{"a":{}},"required":["a"],"additionalProperties":false}`,
		`{"additionalProperties":false}`,
		"removed incomparable /properties/a a",
	},
	{`{"additionalProperties":false}`, `{}`, "additionalProperties widened /additionalProperties"},
	{
		`{"additionalProperties":{"maximum":1}}`,
		`{"additionalProperties":{"maximum":0}}`,
		"maximum narrowed /additionalProperties/maximum",
	},
	{`{}`, `{"patternProperties":{"^x":{"type":"string"}}}`, "patternProperties narrowed /patternProperties/^x"},
	{`{"additionalProperties":false}`, `{"patternProperties":{"^x":{"type":"string"}},"additionalProperties":false}`,
		"patternProperties widened /patternProperties/^x"},
	{
		`{"propertyNames":{"enum":["a"]}}`,
		`{}`,
		"propertyNames widened /propertyNames; EnumRemoved widened /propertyNames/enum",
	},
	{`{}`, `{"dependentRequired":{"a":["b"]}}`, "dependentRequired narrowed /dependentRequired/a"},
	{
		`{"type":"object"}`,
		`{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}`,
		"required narrowed /anyOf/0/required",
	},
	{`{"type":"string"}`, `{"type":["string","array"],"items":{"properties":{"run":{}}}}`,
		"type widened /type; added widened /items/properties/run run"},
	{
		`{"type":"object"}`,
		`{"type":"object","anyOf":[{},{"properties":{"run":{}}}]}`,
		"added widened /anyOf/1/properties/run run",
	},
	{
		`{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`,
		`{"allOf":[{"properties":{"a":{}},"additionalProperties":true}],"unevaluatedProperties":false}`,
		"Unproved incomparable /unevaluatedProperties",
	},
	{
		`{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`,
		`{"allOf":[{"properties":{"a":{"title":"t"}}}],"unevaluatedProperties":false}`,
		"Unproved incomparable /unevaluatedProperties",
	},

	// Arrays.
	{`{}`, `{"items":{"type":"string"},"uniqueItems":true}`, "items narrowed /items; uniqueItems narrowed /uniqueItems"},
	{`{"prefixItems":[{}],"items":false}`, `{"prefixItems":[{},{}],"items":false}`, "prefixItems widened /prefixItems/1"},
	{`{"items":[{"maximum":1}]}`, `{"items":[{"maximum":2}]}`, "maximum widened /items/0/maximum"},
	{`{"contains":{"maximum":1}}`, `{"contains":{"maximum":2}}`, "contains widened /contains"},
	{
		`{"contains":{"maximum":1},"maxContains":1}`,
		`{"contains":{"maximum":2},"maxContains":1}`,
		"contains incomparable /contains",
	},

	// Unions.
	{
		`{"oneOf":[` + tagged("a", `,"x":{"enum":["p"]}`) + `,` + tagged("b", ``) + `]}`,
		`{"oneOf":[` + tagged("b", ``) + `,` + tagged("a", `,"x":{"type":"string"}`) + `]}`,
		"EnumRemoved widened /oneOf/0/properties/x/enum x",
	},
	{
		`{"oneOf":[` + tagged("a", ``) + `,` + tagged("b", ``) + `]}`,
		`{"oneOf":[` + tagged("a", ``) + `,` + tagged("c", `,"run":{}`) + `,` + tagged("b", ``) + `]}`,
		"oneOf widened /oneOf; const widened /oneOf/1/properties/kind/const kind; added widened /oneOf/1/properties/run run",
	},
	{`{"anyOf":[{"pattern":"a"},{"pattern":"b"}]}`, `{"pattern":"a"}`, "anyOf narrowed /anyOf"},
	{
		`{"type":"string","anyOf":[{"pattern":"a"},{"pattern":"b"}]}`,
		`{"type":"string","oneOf":[{"pattern":"a"},{"pattern":"b"}]}`,
		"oneOf narrowed /oneOf",
	},
	{`{"oneOf":[{"maximum":1},{"minimum":2}]}`, `{"oneOf":[{"maximum":3},{"minimum":2}]}`,
		"oneOf incomparable /oneOf; maximum widened /oneOf/0/maximum"},
	{
		`{"type":"object","anyOf":[{"minProperties":2},{"maxProperties":0}]}`, `{"type":"object","properties":{"a":{}}}`,
		"minProperties widened /anyOf/0/minProperties; maxProperties widened /anyOf/1/maxProperties; " +
			"added widened /properties/a a",
	},

	// Guards inside what is named as a whole.
	{`{"pattern":"a"}`, `{"anyOf":[{"pattern":"a"},{"minLength":1}]}`, "anyOf widened /anyOf; pattern widened /pattern"},
	{`{"pattern":"a"}`, `{"anyOf":[{"pattern":"a"},{"const":""}]}`, "anyOf widened /anyOf; const widened /anyOf/1/const"},
	{`{"maximum":1}`, `{"anyOf":[{"maximum":1},{"minimum":1}]}`, "anyOf widened /anyOf; maximum widened /maximum"},
	{
		`{"properties":{"m":{"enum":["a"]}}}`,
		`{"anyOf":[{"properties":{"m":{"enum":["a"]}}},{"properties":{"m":{"type":"string"}},"required":["m"]}]}`,
		"anyOf widened /anyOf; EnumRemoved widened /properties/m/enum m",
	},
	{
		`{"oneOf":[` + tagged("a", `,"x":{"pattern":"p"}`) + `,` + tagged("b", ``) + `]}`,
		`{"oneOf":[` + tagged("a", `,"x":{"pattern":"p"}`) + `,` + tagged("b", `,"x":{}`) + `]}`,
		"added widened /oneOf/1/properties/x x; Unconstrained widened /oneOf/1/properties/x x",
	},
	{
		`{"additionalProperties":{"enum":["a"]}}`,
		`{}`,
		"additionalProperties widened /additionalProperties; EnumRemoved widened /additionalProperties/enum",
	},
	{`{"additionalProperties":{"type":"string"}}`, `{}`, "additionalProperties widened /additionalProperties"},
	{
		`{"patternProperties":{"x":{"maximum":1}}}`,
		`{}`,
		"patternProperties widened /patternProperties/x; maximum widened /patternProperties/x/maximum",
	},
	{`{"allOf":[{}],"unevaluatedItems":{"maximum":1}}`, `{}`, "Unproved widened /unevaluatedItems"},
	{
		`{"properties":{"n":{}},"if":{"required":["k"]},"then":{"properties":{"n":{"maximum":1}}}}`,
		`{"properties":{"n":{}}}`,
		"Unproved widened /if",
	},
	{`{"if":{"minimum":1},"then":{"maximum":2}}`, `{"maximum":2}`, "Unproved widened /if; maximum narrowed /maximum"},
	{
		`{"if":{"minimum":1},"then":{"maximum":2}}`,
		`{"if":{"minimum":9},"then":{"maximum":2}}`,
		"Unproved incomparable /if",
	},
	{
		`{"properties":{"n":{}},"dependentSchemas":{"k":{"properties":{"n":{"maximum":1}}}}}`, `{"properties":{"n":{}}}`,
		"dependentSchemas incomparable /dependentSchemas/k; maximum widened /dependentSchemas/k/properties/n/maximum n",
	},
	{
		`{"properties":{"c":{}},"not":{"properties":{"c":{"pattern":"a"}}}}`,
		`{"properties":{"c":{}}}`,
		"not widened /not; not widened /not c",
	},

	// References.
	{`{"properties":{"next":{"$ref":"#"},"n":{"maximum":1}}}`, `{"properties":{"next":{"$ref":"#"},"n":{"maximum":2}}}`,
		"maximum widened /properties/n/maximum n"},
	{`{"items":{"not":{"$ref":"#"}},"maxItems":1}`, `{"items":{"not":{"$ref":"#"}},"maxItems":2}`,
		"maxItems widened /maxItems; not incomparable /items/not"},
	{`{"$ref":"#/$defs/s","maximum":1,"$defs":{"s":{}}}`, `{}`, "maximum widened /maximum"},
	{
		`{"$ref":"#/$defs/s","maximum":1,"$defs":{"s":{}}}`,
		`{` + draft07 + `,"$ref":"#/$defs/s","maximum":1,"$defs":{"s":{}}}`,
		"maximum widened /maximum",
	},
	{
		`{}`,
		`{` + draft07 + `,"$ref":"#/$defs/s","properties":{"run":{}},"$defs":{"s":{}}}`,
		"added widened /properties/run run",
	},
	{`{"$ref":"https://example.com/a"}`, `{"$ref":"https://example.com/b"}`, "Unanalysed incomparable /$ref"},
	{
		`{"$id":"https://example.com/a/","$ref":"s"}`,
		`{"$id":"https://example.com/b/","$ref":"s"}`,
		"Unanalysed incomparable /$ref",
	},
	{`{}`, `{"$ref":"#/missing"}`, "Unanalysed incomparable /$ref"},
	{`{}`, `{"items":{"$ref":"#/items"}}`, "Unanalysed incomparable /items"},
	{
		`{"$ref":"#s","$defs":{"a":{"$anchor":"s"},"b":{"$anchor":"s","maximum":1}}}`,
		`{"$ref":"#s","$defs":{"a":{"$anchor":"s"},"b":{"$anchor":"s"}}}`,
		"Unanalysed incomparable /$defs/a",
	},
	{
		`{"items":{"$id":"s","const":1}}`,
		`{"items":{"$id":"s",` + draft04 + `,"const":1}}`,
		"EnumRemoved widened /items/const; type widened /items/const",
	},

	// Malformed schemas.
	{`null`, `{}`, "incomparable"},
	{`{"maximum":1}`, `{"maximum":"1"}`, "maximum incomparable /maximum"},
	{`{"properties":{"a":1}}`, `{"properties":{"a":2}}`, "incomparable /properties/a a"},
}

func TestChanges(t *testing.T) {
	for _, c := range changes {
		if got := describeAll(Compare(parse(t, c.old), parse(t, c.new))); got != c.want {
			t.Errorf("%s\n-> %s\n got %s\nwant %s", c.old, c.new, got, c.want)
		}
	}
}

func TestOldAndNew(t *testing.T) {
	for _, c := range []struct{ old, new, was, is string }{
		{`{"maximum":1}`, `{}`, `1`, ``},
		{`{}`, `{"properties":{"a":{"title":"A"}}}`, ``, `{"title":"A"}`},
		{`{"type":"integer"}`, `{"anyOf":[{"type":"null"},{"type":"number"}]}`, `"integer"`, `["number","null"]`},
		{`{"enum":["c","a"]}`, `{"anyOf":[{"const":"b"},{"const":"a"}]}`, `["c","a"]`, `["a","b"]`},
	} {
		got := Compare(parse(t, c.old), parse(t, c.new)).Differences
		if len(got) != 1 || got[0].Old.String() != c.was || got[0].New.String() != c.is {
			t.Errorf("%s -> %s: got %v, want %s -> %s", c.old, c.new, got, c.was, c.is)
		}
	}
}
