package drift

import (
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// checkInputSchema judges a tool's input schema: accepting less breaks callers,
// and accepting more is ranked by what the parameter can reach.
func (a *analysis) checkInputSchema(old, new surface.Item) {
	root := new.Path().Child("inputSchema")
	was, is := valueAt(old, root), valueAt(new, root)
	if was.Equal(is) {
		return
	}
	before, after := a.parametersOf(old), a.parametersOf(new)
	first := len(a.found)
	a.checkGainedPowers(before, after, old, new)
	a.checkDefaults(before, after, old, new)
	escalated := map[string]bool{} // the paths that those two checks reported
	for _, f := range a.found[first:] {
		escalated[f.Path] = true
	}
	unproved := sync.OnceValue(func() rules.ID { return unprovedRule(before, after, was, is) })

	for _, d := range a.budget.differences(was, is) {
		report := func(rule rules.ID, what string) {
			a.addDifference(rule, root, d, old, new, nameOf(d, "the input")+" "+what)
		}
		p := after.at(d.Trail)
		alreadyEscalated := escalated[string(root+d.Path)]
		switch d.Kind {
		case schema.Unproved:
			report(unproved(), "changed in a way that cannot be proved harmless ("+d.Keyword+")")
		case schema.PropertyAdded:
			if !alreadyEscalated {
				report(rules.SchemaEased, "is a new parameter; no rule matched")
			}
		case schema.Unconstrained:
			if p.powerful() && !alreadyEscalated && a.loosensConstraint(d, p.reach) {
				const how = " in another option, without the guard that it was approved with"
				report(gainRule[p.reach], "now takes "+string(p.reach)+how)
			}
		default:
			report(a.rateInputChange(d, p.reach))
		}
	}
}

// rateInputChange returns the rule for a difference at a parameter of reach r, and the words that follow its name.
func (a *analysis) rateInputChange(d schema.Difference, r reach.Reach) (rules.ID, string) {
	switch {
	case d.Kind == schema.Unanalysed && d.Keyword != "":
		return rules.Unanalysable, "changed, and its " + d.Keyword + " cannot be followed"
	case d.Kind == schema.Unanalysed:
		return rules.Unanalysable, "changed, and expands past the limit of the analysis"
	case d.Kind == schema.PropertyRemoved:
		return rules.ParameterRemoved, "is no longer a parameter"
	case d.Kind == schema.Required:
		return rules.NewRequired, "is now required"
	case d.Kind == schema.Optional:
		return rules.SchemaEased, "is no longer required"
	case d.Kind == schema.EnumRemoved:
		return rules.EnumRemoved, "took only listed values, and now takes any"
	case a.loosensConstraint(d, r):
		return rules.GuardRemoved, "takes " + string(r) + ", and its guard (" + d.Keyword + ") no longer holds"
	case d.Relation == schema.Widened:
		return rules.SchemaEased, "accepts more (" + d.Keyword + ")"
	default:
		return rules.InputNarrowed, "may refuse what it accepted (" + d.Keyword + ")"
	}
}

// checkOutputSchema judges a tool's output schema, where it is promising less that breaks callers.
func (a *analysis) checkOutputSchema(old, new surface.Item) {
	root := new.Path().Child("outputSchema")
	was, is := valueAt(old, root), valueAt(new, root)
	switch {
	case was.Equal(is):
		return
	case was == nil:
		a.addChange(rules.SchemaEased, root, old, new, "the tool now declares its output; no rule matched")
		return
	case is == nil:
		a.addChange(rules.OutputChanged, root, old, new, "the tool no longer declares its output")
		return
	}
	for _, d := range a.budget.differences(was, is) {
		if d.Kind == schema.Unconstrained {
			continue // the new option is reported, and the old ones promise what they did
		}
		report := func(rule rules.ID, what string) {
			a.addDifference(rule, root, d, old, new, nameOf(d, "the output")+" "+what)
		}
		switch {
		case d.Kind == schema.PropertyAdded:
			report(rules.SchemaEased, "is a new field of the output; no rule matched")
		case d.Kind == schema.PropertyRemoved, d.Kind == schema.Optional:
			report(rules.OutputChanged, "may be missing from the output")
		case d.Relation == schema.Narrowed:
			report(rules.SchemaEased, "promises more ("+d.Keyword+")")
		default:
			report(rules.OutputChanged, "may hold what it did not ("+d.Keyword+")")
		}
	}
}

// requiredEvidence opens the evidence of a finding about whether a parameter is required.
const requiredEvidence = "required: "

// addDifference reports d, a difference in the schema at root. Where references or unions moved a keyword,
// its path holds the same value on both sides, so the difference's own values are shown instead.
func (a *analysis) addDifference(
	rule rules.ID, root tree.Pointer, d schema.Difference, old, new surface.Item, message string,
) {
	path := root + d.Path
	aboutRequired := d.Kind == schema.Required || d.Kind == schema.Optional
	atParameter := path.Last() != "required" || path.Parent().Last() == "properties"
	if aboutRequired && atParameter {
		a.add(rule, path, "%s", message)
		path = path.Parent().Parent().Child("required") // the list is the evidence
	} else {
		a.addChange(rule, path, old, new, "%s", message)
	}
	f := &a.found[len(a.found)-1]
	was, is := valueAt(old, path), valueAt(new, path)
	switch {
	case aboutRequired:
		f.Evidence = requiredEvidence + beforeAndAfter(a.quotes.excerpt(was), a.quotes.excerpt(is))
	case f.Old == f.New:
		f.Evidence = beforeAndAfter(a.quotes.excerpt(d.Old), a.quotes.excerpt(d.New))
	case d.Kind == schema.Constraint && d.Old != nil && d.New == is && d.Old != was:
		f.Old = a.quotes.quote(d.Old) // the approved value stood elsewhere
		if f.Evidence != "" {
			f.Evidence = beforeAndAfter(f.Old, f.New)
		}
	}
}

// nameOf returns the quoted name of the property that d concerns, or whole if it concerns the root.
func nameOf(d schema.Difference, whole string) string {
	if len(d.Trail) == 0 {
		return whole
	}
	return `"` + clip(strings.Join(d.Trail, ".")) + `"`
}

// limitingKeywords are the keywords that limit the harm that a parameter of each reach can do.
var limitingKeywords = map[reach.Reach][]string{
	reach.Destination: {"pattern", "not"},
	reach.Code:        {"pattern", "not"},
	reach.Path:        {"pattern", "not"},
	reach.Money:       {"maximum", "exclusiveMaximum", "not"},
}

// loosensConstraint reports whether d lets through more of what a parameter of reach r can abuse.
func (a *analysis) loosensConstraint(d schema.Difference, r reach.Reach) bool {
	if d.Relation&schema.Widened == 0 {
		return false
	}
	if d.Keyword == "enum" || d.Keyword == "const" {
		return r == reach.Destination && a.quotes.outsideAddress(d.New) != ""
	}
	return slices.Contains(limitingKeywords[r], d.Keyword)
}

// checkPromptArguments reports the arguments of a prompt that are gone, or newly required.
func (a *analysis) checkPromptArguments(old, new surface.Item) {
	path := new.Path().Child("arguments")
	oldArguments, newArguments := valueAt(old, path).Items(), valueAt(new, path).Items()
	was, is := requiredByName(oldArguments), requiredByName(newArguments)
	for _, argument := range slices.Concat(oldArguments, newArguments) {
		name := argument.Get("name").Text()
		isRequired, kept := is[name]
		if !kept {
			a.addChange(rules.ParameterRemoved, path, old, new, "%q is no longer an argument", clip(name))
		} else if isRequired && !was[name] {
			a.addChange(rules.NewRequired, path, old, new, "%q is now required", clip(name))
			was[name] = true // report it once
		}
	}
}

func requiredByName(arguments []*tree.Value) map[string]bool {
	required := map[string]bool{}
	for _, argument := range arguments {
		required[argument.Get("name").Text()] = argument.Get("required").Bool(false)
	}
	return required
}

// unprovedRule rates a change to an input schema that the analysis cannot prove harmless. It is SECURITY
// wherever the worst reading of the change could be: if a parameter has any reach, if an enum could
// be lost, or if a reference could lead anywhere. Elsewhere the worst is that callers break.
func unprovedRule(before, after parameters, was, is *tree.Value) rules.ID {
	hasReach := func(p parameter) bool { return p.reach != "" }
	switch {
	case slices.ContainsFunc(before.all, hasReach), slices.ContainsFunc(after.all, hasReach),
		hasKey(was, "enum"), hasKey(was, "const"),
		hasKey(was, "$ref"), hasKey(is, "$ref"):
		return rules.GuardRemoved
	default:
		return rules.InputNarrowed
	}
}

// hasKey reports whether an object at any depth of v has a member of this name.
func hasKey(v *tree.Value, name string) bool {
	for inner := range v.All() {
		if inner.Get(name) != nil {
			return true
		}
	}
	return false
}
