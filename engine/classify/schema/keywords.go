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
	"$ref":  {textForm, 0, draft4},
	"allOf": {schemaListForm, 0, draft4},
	"anyOf": {schemaListForm, 0, draft4},
	"oneOf": {schemaListForm, 0, draft4},
	"type":  {typeForm, 0, draft4},
	"enum":  {listForm, 0, draft4},
	"const": {anyForm, 0, draft6},

	"not":           {schemaForm, allTypes, draft4},
	"if":            {schemaForm, allTypes, draft7},
	"then":          {schemaForm, allTypes, draft7},
	"else":          {schemaForm, allTypes, draft7},
	"$dynamicRef":   {textForm, allTypes, draft2020},
	"$recursiveRef": {textForm, allTypes, draft2019},

	// Formats such as OpenAPI's int32 are about numbers.
	"format":    {textForm, texts | numbers, draft4},
	"pattern":   {textForm, texts, draft4},
	"minLength": {numberForm, texts, draft4},
	"maxLength": {numberForm, texts, draft4},

	"minimum":          {numberForm, numbers, draft4},
	"maximum":          {numberForm, numbers, draft4},
	"exclusiveMinimum": {numberOrFlagForm, numbers, draft4},
	"exclusiveMaximum": {numberOrFlagForm, numbers, draft4},
	"multipleOf":       {positiveForm, numbers, draft4},

	"items":            {schemaOrListForm, arrays, draft4},
	"prefixItems":      {schemaListForm, arrays, draft2020},
	"additionalItems":  {schemaForm, arrays, draft4},
	"unevaluatedItems": {schemaForm, arrays, draft2019},
	"contains":         {schemaForm, arrays, draft6},
	"minContains":      {numberForm, arrays, draft2019},
	"maxContains":      {numberForm, arrays, draft2019},
	"minItems":         {numberForm, arrays, draft4},
	"maxItems":         {numberForm, arrays, draft4},
	"uniqueItems":      {flagForm, arrays, draft4},

	"properties":            {schemaMapForm, objects, draft4},
	"patternProperties":     {schemaMapForm, objects, draft4},
	"additionalProperties":  {schemaForm, objects, draft4},
	"unevaluatedProperties": {schemaForm, objects, draft2019},
	"propertyNames":         {schemaForm, objects, draft6},
	"required":              {namesForm, objects, draft4},
	"minProperties":         {numberForm, objects, draft4},
	"maxProperties":         {numberForm, objects, draft4},
	"dependencies":          {dependencyMapForm, objects, draft4},
	"dependentRequired":     {dependencyMapForm, objects, draft2019},
	"dependentSchemas":      {dependencyMapForm, objects, draft2019},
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
