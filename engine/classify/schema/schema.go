package schema

import "github.com/sentinel/sentinel/engine/internal/tree"

// Relation is how the instances of a new schema stand to those of an old one.
type Relation uint8

// The relations. The joint effect of two changes is their bitwise or.
const (
	Equal        Relation = iota
	Widened               // all that was accepted still is
	Narrowed              // all that is accepted already was
	Incomparable          // neither holds, or neither could be proved
)

// String returns the name of r in lower case.
func (r Relation) String() string {
	return [...]string{"equal", "widened", "narrowed", "incomparable"}[r&Incomparable]
}

// Kind is the sort of change that a Difference describes.
type Kind uint8

// The kinds. Properties inside an added or removed one are not listed.
const (
	PropertyAdded   Kind = iota // Widened even on an open object, because a model reads the declaration
	PropertyRemoved             // stands for Optional too, if the property was required
	Required                    // a property became required
	Optional                    // a property is no longer required
	EnumRemoved                 // values beyond an enum or const pass, and no other list bounds them
	Unconstrained               // a union's option lacks a constraint that the property keeps in other options
	Constraint                  // any other keyword
	Unproved                    // an "if" or "unevaluated" keyword changed, and may have lifted any constraint
	Unanalysed                  // a limit was reached, or a reference that cannot be followed changed
)

// Difference is one change to what a schema accepts or declares.
type Difference struct {
	Kind     Kind
	Relation Relation // of this difference alone
	Keyword  string

	// Path leads from the schema's root to the keyword, or to the property's
	// schema: in the new document, or in the old one for something removed.
	Path tree.Pointer
	// Trail holds the property names from the root instance to the value
	// concerned. Array levels and undeclared names are skipped.
	Trail []string
	// Old and New are the keyword's values or the property's schemas, and nil
	// when absent. Types and enums spread over a union are gathered in one value.
	Old, New *tree.Value
}

// Comparison is the result of Compare.
type Comparison struct {
	Relation    Relation     // the joint effect of the differences
	Differences []Difference // ordered by Trail
}

// Parameter is one declaration of a property.
type Parameter struct {
	Name        string
	Trail       []string     // as in Difference; it ends with Name
	Path        tree.Pointer // of the property's schema
	Required    bool         // by the object that declares it
	Description string       // its descriptions and titles, one to a line, through $ref and unions
	Default     *tree.Value
	FreeText    bool   // it can hold a string that no enum lists, or an array of them
	Format      string // its own, or else that of its items
}
