package schema

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

type dialect uint8

const (
	draft4 dialect = iota
	draft6
	draft7
	draft2019
	draft2020
)

// dialectOf returns the dialect that a schema names, or else the one around it.
func dialectOf(schema *tree.Value, around dialect) dialect {
	uri := schema.Get("$schema").Text()
	for d, mark := range [...]string{"draft-04", "draft-06", "draft-07", "2019-09", "2020-12"} {
		if strings.Contains(uri, mark) {
			return dialect(d)
		}
	}
	return around
}

// form is the shape of a keyword's value.
type form uint8

const (
	anyForm form = iota
	typeForm
	textForm
	flagForm
	numberForm
	positiveForm
	numberOrFlagForm
	listForm
	namesForm
	schemaForm
	schemaListForm
	schemaOrListForm
	schemaMapForm
	dependencyMapForm
)

// keywords lists every keyword that can reject an instance. All others are annotations.
var keywords = map[string]struct {
	form form
	// concerns is empty for the keywords that expansion turns into branches.
	concerns typeSet
	since    dialect
}{
	"$ref":  {form: textForm, since: draft4},
	"allOf": {form: schemaListForm, since: draft4},
	"anyOf": {form: schemaListForm, since: draft4},
	"oneOf": {form: schemaListForm, since: draft4},
	"type":  {form: typeForm, since: draft4},
	"enum":  {form: listForm, since: draft4},
	"const": {form: anyForm, since: draft6},

	"not":           {form: schemaForm, concerns: allTypes, since: draft4},
	"if":            {form: schemaForm, concerns: allTypes, since: draft7},
	"then":          {form: schemaForm, concerns: allTypes, since: draft7},
	"else":          {form: schemaForm, concerns: allTypes, since: draft7},
	"$dynamicRef":   {form: textForm, concerns: allTypes, since: draft2020},
	"$recursiveRef": {form: textForm, concerns: allTypes, since: draft2019},

	// Formats such as OpenAPI's int32 are about numbers.
	"format":    {form: textForm, concerns: texts | numbers, since: draft4},
	"pattern":   {form: textForm, concerns: texts, since: draft4},
	"minLength": {form: numberForm, concerns: texts, since: draft4},
	"maxLength": {form: numberForm, concerns: texts, since: draft4},

	"minimum":          {form: numberForm, concerns: numbers, since: draft4},
	"maximum":          {form: numberForm, concerns: numbers, since: draft4},
	"exclusiveMinimum": {form: numberOrFlagForm, concerns: numbers, since: draft4},
	"exclusiveMaximum": {form: numberOrFlagForm, concerns: numbers, since: draft4},
	"multipleOf":       {form: positiveForm, concerns: numbers, since: draft4},

	"items":            {form: schemaOrListForm, concerns: arrays, since: draft4},
	"prefixItems":      {form: schemaListForm, concerns: arrays, since: draft2020},
	"additionalItems":  {form: schemaForm, concerns: arrays, since: draft4},
	"unevaluatedItems": {form: schemaForm, concerns: arrays, since: draft2019},
	"contains":         {form: schemaForm, concerns: arrays, since: draft6},
	"minContains":      {form: numberForm, concerns: arrays, since: draft2019},
	"maxContains":      {form: numberForm, concerns: arrays, since: draft2019},
	"minItems":         {form: numberForm, concerns: arrays, since: draft4},
	"maxItems":         {form: numberForm, concerns: arrays, since: draft4},
	"uniqueItems":      {form: flagForm, concerns: arrays, since: draft4},

	"properties":            {form: schemaMapForm, concerns: objects, since: draft4},
	"patternProperties":     {form: schemaMapForm, concerns: objects, since: draft4},
	"additionalProperties":  {form: schemaForm, concerns: objects, since: draft4},
	"unevaluatedProperties": {form: schemaForm, concerns: objects, since: draft2019},
	"propertyNames":         {form: schemaForm, concerns: objects, since: draft6},
	"required":              {form: namesForm, concerns: objects, since: draft4},
	"minProperties":         {form: numberForm, concerns: objects, since: draft4},
	"maxProperties":         {form: numberForm, concerns: objects, since: draft4},
	"dependencies":          {form: dependencyMapForm, concerns: objects, since: draft4},
	"dependentRequired":     {form: dependencyMapForm, concerns: objects, since: draft2019},
	"dependentSchemas":      {form: dependencyMapForm, concerns: objects, since: draft2019},
}

// Keywords that hold subschemas, by what those apply to.
var (
	unionKeywords      = []string{"anyOf", "oneOf"}
	dependencyKeywords = []string{"dependencies", "dependentRequired", "dependentSchemas"}
	itemKeywords       = []string{"prefixItems", "items", "additionalItems", "unevaluatedItems", "contains"}
	// unnamedKeywords apply to members that are not declared by name.
	unnamedKeywords = []string{"patternProperties", "additionalProperties", "unevaluatedProperties"}
	// inPlaceKeywords apply to the same instance as their schema.
	inPlaceKeywords = []string{
		"$ref", "allOf", "anyOf", "oneOf", "if", "then", "else", "not", "dependencies", "dependentSchemas",
	}
	// sameTrailKeywords are all that add no name to a trail.
	sameTrailKeywords = slices.Concat(inPlaceKeywords, itemKeywords, unnamedKeywords)
)

// fits reports whether v is a well-formed value for a keyword of this form.
func (f form) fits(v *tree.Value) bool {
	kind := v.Kind()
	switch f {
	case typeForm:
		return parseTypes(v) != 0
	case textForm:
		return kind == tree.String
	case flagForm:
		return kind == tree.Bool
	case numberForm:
		return kind == tree.Number
	case positiveForm:
		return kind == tree.Number && v.Rat().Sign() > 0
	case numberOrFlagForm:
		return kind == tree.Number || kind == tree.Bool
	case listForm:
		return kind == tree.Array
	case namesForm:
		return kind == tree.Array &&
			!slices.ContainsFunc(v.Items(), func(name *tree.Value) bool { return name.Kind() != tree.String })
	case schemaForm:
		return kind == tree.Object || kind == tree.Bool
	case schemaListForm:
		return len(v.Items()) > 0
	case schemaOrListForm:
		return kind == tree.Array || schemaForm.fits(v)
	case schemaMapForm:
		return kind == tree.Object
	case dependencyMapForm:
		return kind == tree.Object && !slices.ContainsFunc(v.Members(), func(m tree.Member) bool {
			return !namesForm.fits(m.Value) && !schemaForm.fits(m.Value)
		})
	default:
		return true
	}
}
