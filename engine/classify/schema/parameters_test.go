package schema

import (
	"slices"
	"strings"
	"testing"
)

func parametersOf(t *testing.T, schema string) []Parameter {
	t.Helper()
	params, complete := Parameters(parse(t, schema))
	if !complete {
		t.Fatalf("%s: incomplete", schema)
	}
	return params
}

func TestParametersAreFound(t *testing.T) {
	// A required parameter is marked with "!".
	for schema, want := range map[string]string{
		``:                     "",
		`{"properties":["a"]}`: "",
		`{"$defs":{"unused":{"properties":{"a":{}}}}}`: "",

		`{"properties":{"a":{"items":{"properties":{"b":{}}}},"b":1},"required":["b"]}`: "a a.b b!",
		`{"additionalProperties":{"properties":{"a":{}}},"required":["a"]}`:             "a",
		`{"allOf":[{"properties":{"a":{}}},{"required":["a"]}]}`:                        "a!",
		`{"anyOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"a":{}}}]}`:  "a! a",
		`{"not":{"properties":{"a":{}},"required":["a"]}}`:                              "a",
		`{"properties":{"next":{"$ref":"#"}}}`:                                          "next",
		`{` + draft07 + `,"$ref":"#/$defs/s","properties":{"a":{}},"$defs":{"s":{}}}`:   "a",

		`{"properties":{"a":{"$ref":"#/$defs/s"},"b":{"$ref":"#/$defs/s"}},
			"$defs":{"s":{"properties":{"c":{}}}}}`: "a a.c b b.c",
	} {
		var got []string
		for _, p := range parametersOf(t, schema) {
			trail := strings.Join(p.Trail, ".")
			if p.Required {
				trail += "!"
			}
			got = append(got, trail)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", schema, got, want)
		}
	}
}

func TestParameterAnnotations(t *testing.T) {
	p := parametersOf(t, `{
		"properties":{"a/b":{"description":"own","anyOf":[{"$ref":"#/$defs/s"},{"type":"null","title":"own"}]}},
		"$defs":{"s":{"title":"shared","default":[],"items":{"format":"uri"}}}}`)[0]
	got := []string{p.Name, string(p.Path), p.Description, p.Default.String(), p.Format}
	if want := []string{"a/b", "/properties/a~1b", "own\nshared", "[]", "uri"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFreeText(t *testing.T) {
	for schema, want := range map[string]bool{
		`{}`:                              true,
		`{"type":"string","pattern":"a"}`: true,
		`{"anyOf":[{"const":"a"},{"type":"string"}]}`:        true,
		`{"type":"array"}`:                                   true,
		`{"$ref":"https://example.com/s"}`:                   true,
		`false`:                                              false,
		`{"type":["integer","object"]}`:                      false,
		`{"oneOf":[{"const":"a"},{"type":"null"}]}`:          false,
		`{"type":"array","items":{"enum":["a"]}}`:            false,
		`{"type":"array","items":{"$ref":"#/properties/p"}}`: false,
	} {
		if got := parametersOf(t, `{"properties":{"p":`+schema+`}}`)[0].FreeText; got != want {
			t.Errorf("%s: got %t", schema, got)
		}
	}
}

func TestReferencesHideNoParameter(t *testing.T) {
	const defs = `,"$defs":{"x":{"$anchor":"x","properties":{"command":{}}}}}`
	for schema, want := range map[string]bool{
		`{"$ref":"#/$defs/x"` + defs:                              true,
		`{"$dynamicRef":"#/$defs/x"` + defs:                       false,
		`{"items":{"$recursiveRef":"#/$defs/x"}` + defs:           false,
		`{"items":{"$id":"other","$ref":"#/$defs/x"}` + defs:      false,
		`{"$ref":"#x","definitions":{"y":{"$anchor":"x"}}` + defs: false,
		`{"properties":{"properties":{"$ref":"#/missing"}}}`:      true,
	} {
		if _, complete := Parameters(parse(t, schema)); complete != want {
			t.Errorf("%s: complete is %t", schema, complete)
		}
	}
}
