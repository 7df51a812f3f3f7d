package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// series joins n copies of a text, with <i> as the number of each and <next> as the one after.
func series(n int, text string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.ReplaceAll(text, "<i>", strconv.Itoa(i)), "<next>", strconv.Itoa(i+1))
	}
	return strings.Join(copies, ",")
}

// chain returns n definitions, in each of which NEXT refers to the following one, and then LEAF.
func chain(n int, link string) string {
	link = strings.ReplaceAll(link, "NEXT", `{"$ref":"#/$defs/<next>"}`)
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s,"%d":LEAF}}`, series(n, `"<i>":`+link), n)
}

// loosen compares two schemas that differ only in their LEAF.
func loosen(t *testing.T, schema string) Comparison {
	t.Helper()
	return Compare(
		parse(t, strings.ReplaceAll(schema, "LEAF", `{"maxLength":1}`)),
		parse(t, strings.ReplaceAll(schema, "LEAF", `{"maxLength":2}`)))
}

func TestHostileSchemasAreUnanalysed(t *testing.T) {
	choices := series(12, `{"anyOf":[{"pattern":"a<i>"},{"pattern":"b<i>"}]}`)
	for name, schema := range map[string]string{
		"doubling properties": chain(60, `{"properties":{"a":NEXT,"b":NEXT}}`),
		"doubling options":    chain(60, `{"anyOf":[NEXT,NEXT]}`),
		"deep references":     chain(2*maxDepth, `NEXT`),
		"deep items":          chain(2*maxDepth, `{"items":NEXT}`),
		"shared enum": `{"$defs":{"e":{"enum":[` + series(2000, `"<i>`+strings.Repeat("x", 300)+`"`) + `]}},
			"properties":{` + series(2000, `"<i>":{"$ref":"#/$defs/e","type":"string"}`) + `,"z":LEAF}}`,
		"shared type list": `{"$defs":{"t":{"type":[` + series(20_000, `"string"`) + `]}},
			"properties":{` + series(2000, `"<i>":{"$ref":"#/$defs/t","type":"string"}`) + `,"z":LEAF}}`,
		"properties in every branch": `{"allOf":[` + choices + `],
			"properties":{` + series(20_000, `"<i>":{}`) + `,"z":LEAF}}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := loosen(t, schema); got.Relation != Incomparable || !slices.ContainsFunc(got.Differences, isUnanalysed) {
				t.Errorf("got %s: %.200s", got.Relation, describeAll(got))
			}
		})
	}
}

func TestLargeSchemasAreAnalysed(t *testing.T) {
	for name, schema := range map[string]string{
		"doubling allOf": chain(60, `{"allOf":[NEXT,NEXT]}`),
		"deep":           strings.Repeat(`{"items":`, 190) + `LEAF` + strings.Repeat(`}`, 190),
		"wide":           `{"properties":{` + series(2000, `"<i>":{"type":"string"}`) + `,"z":LEAF}}`,
		"long enum":      `{"items":{"enum":[` + series(20_000, `"<i>"`) + `]},"allOf":[LEAF]}`,
		"many constants": `{"items":{"oneOf":[` + series(2000, `{"const":"<i>"}`) + `]},"allOf":[LEAF]}`,
		"many variants":  `{"oneOf":[` + series(200, tagged("<i>", ``)) + `,` + tagged("z", `,"z":LEAF`) + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := loosen(t, schema); got.Relation != Widened || len(got.Differences) != 1 {
				t.Errorf("got %s: %.200s", got.Relation, describeAll(got))
			}
		})
	}
}

func TestParametersStopAtTheLimits(t *testing.T) {
	for _, schema := range []string{
		chain(60, `{"properties":{"a":NEXT,"b":NEXT}}`),
		chain(2*maxDepth, `{"properties":{"a":NEXT}}`),
	} {
		params, complete := Parameters(parse(t, strings.ReplaceAll(schema, "LEAF", `{}`)))
		if complete || len(params) == 0 {
			t.Errorf("%.80s: got %d parameters, complete: %t", schema, len(params), complete)
		}
	}
}

func TestWorkIsInProportionToSize(t *testing.T) {
	small := chain(13, `{"properties":{"a":NEXT,"b":NEXT}}`)
	got := loosen(t, small)
	if !slices.ContainsFunc(got.Differences, isUnanalysed) || len(got.Differences) > 4*len(small) {
		t.Errorf("%d bytes give %d differences", len(small), len(got.Differences))
	}
	for _, schema := range []string{
		strings.ReplaceAll(small, "LEAF", `{}`),
		`{"$defs":{"d":{"default":[` + series(20_000, `"<i>"`) + `]}},` +
			`"properties":{` + series(2000, `"<i>":{"$ref":"#/$defs/d"}`) + `}}`,
	} {
		if params, complete := Parameters(parse(t, schema)); complete || len(params) > 2*len(schema) {
			t.Errorf("%.80s: %d bytes give %d parameters, complete: %t", schema, len(schema), len(params), complete)
		}
	}
}

func TestSharedDefinitionsAreAffordable(t *testing.T) {
	for name, schema := range map[string]string{
		"a record in many places": `{"$defs":{"text":{"properties":{` +
			series(30, `"field<i>":{"type":"string"}`) + `,"z":LEAF}}},
			"properties":{` + series(100, `"block<i>":{"$ref":"#/$defs/text"}`) + `}}`,
		"a recursive filter": `{"$ref":"#/$defs/where","$defs":{
			"test":{"properties":{` + series(12, `"op<i>":LEAF`) + `,"not":{"$ref":"#/$defs/test"}}},
			"where":{"properties":{` + series(40, `"column<i>":{"$ref":"#/$defs/test"}`) + `,` +
			`"and":{"items":{"$ref":"#/$defs/where"}}}}}}`,
		"options that all change": `{"anyOf":[` +
			series(40, `{"type":"object","properties":{"p<i>":LEAF},"required":["p<i>"]}`) + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := loosen(t, schema); got.Relation != Widened {
				t.Errorf("got %s: %.200s", got.Relation, describeAll(got))
			}
			parametersOf(t, strings.ReplaceAll(schema, "LEAF", `{}`))
		})
	}
}
