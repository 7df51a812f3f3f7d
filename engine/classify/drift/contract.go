package drift

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// inputs judges a tool's input schema: accepting less breaks callers, and
// accepting more is ranked by what the parameter can reach.
func (j *judge) inputs(old, new surface.Item) {
	root := new.Path().Child("inputSchema")
	was, is := valueAt(old, root), valueAt(new, root)
	if was.Equal(is) {
		return
	}
	before, after := j.parametersOf(old), j.parametersOf(new)
	first := len(j.found)
	j.gainedPowers(before, after, old, new)
	j.movedDefaults(before, after, old, new)
	powerful := map[string]bool{}
	for _, f := range j.found[first:] {
		powerful[f.Path] = true
	}
	for _, d := range j.expansion.differences(was, is) {
		say := func(rule rules.ID, what string) {
			j.difference(rule, root, d, old, new, subject(d, "the input")+" "+what)
		}
		switch {
		case d.Kind == schema.Unanalysed && d.Keyword != "":
			say(rules.Unanalysable, "changed, and its "+d.Keyword+" cannot be followed")
		case d.Kind == schema.Unanalysed:
			say(rules.Unanalysable, "changed, and expands past the limit of the analysis")
		case d.Kind == schema.Unproved:
			say(unprovedRule(before, after, was), "changed in a way that cannot be proved harmless ("+d.Keyword+")")
		case d.Kind == schema.PropertyAdded:
			if !powerful[string(root+d.Path)] {
				say(rules.SchemaEased, "is a new parameter; no rule matched")
			}
		case d.Kind == schema.PropertyRemoved:
			say(rules.ParameterRemoved, "is no longer a parameter")
		case d.Kind == schema.Required:
			say(rules.NewRequired, "is now required")
		case d.Kind == schema.Optional:
			say(rules.SchemaEased, "is no longer required")
		case d.Kind == schema.EnumRemoved:
			say(rules.EnumRemoved, "took only listed values, and now takes any")
		case d.Kind == schema.Unguarded:
			if p := after.at(d.Trail); p.powerful() && !powerful[string(root+d.Path)] && j.loosensGuard(d, p.reach) {
				say(gainRule[p.reach], "now takes "+string(p.reach)+" in another option, without the guard that it was approved with")
			}
		case j.loosensGuard(d, after.at(d.Trail).reach):
			say(rules.GuardRemoved, "takes "+string(after.at(d.Trail).reach)+", and its guard ("+d.Keyword+") no longer holds")
		case d.Relation == schema.Widened:
			say(rules.SchemaEased, "accepts more ("+d.Keyword+")")
		default:
			say(rules.InputNarrowed, "may refuse what it accepted ("+d.Keyword+")")
		}
	}
}

// outputs judges a tool's output schema, where it is promising less that breaks callers.
func (j *judge) outputs(old, new surface.Item) {
	root := new.Path().Child("outputSchema")
	was, is := valueAt(old, root), valueAt(new, root)
	switch {
	case was.Equal(is):
		return
	case was == nil:
		j.show(rules.SchemaEased, root, old, new, "the tool now declares its output; no rule matched")
		return
	case is == nil:
		j.show(rules.OutputChanged, root, old, new, "the tool no longer declares its output")
		return
	}
	for _, d := range j.expansion.differences(was, is) {
		say := func(rule rules.ID, what string) {
			j.difference(rule, root, d, old, new, subject(d, "the output")+" "+what)
		}
		switch {
		case d.Kind == schema.Unguarded: // the option is reported, and the old ones promise what they did
		case d.Kind == schema.PropertyAdded:
			say(rules.SchemaEased, "is a new field of the output; no rule matched")
		case d.Kind == schema.PropertyRemoved, d.Kind == schema.Optional:
			say(rules.OutputChanged, "may be missing from the output")
		case d.Relation == schema.Narrowed:
			say(rules.SchemaEased, "promises more ("+d.Keyword+")")
		default:
			say(rules.OutputChanged, "may hold what it did not ("+d.Keyword+")")
		}
	}
}

const requiredEvidence = "required: "

// difference reports d. Where references or unions moved it, the path holds
// the same thing on both sides, and the difference's own values are shown.
func (j *judge) difference(rule rules.ID, root tree.Pointer, d schema.Difference, old, new surface.Item, message string) {
	path := root + d.Path
	requirement := d.Kind == schema.Required || d.Kind == schema.Optional
	if requirement && (path.Last() != "required" || path.Parent().Last() == "properties") {
		j.add(rule, path, "%s", message)
		path = path.Parent().Parent().Child("required")
	} else {
		j.show(rule, path, old, new, "%s", message)
	}
	switch f := &j.found[len(j.found)-1]; {
	case requirement:
		f.Evidence = requiredEvidence + beforeAndAfter(j.excerpt(valueAt(old, path)), j.excerpt(valueAt(new, path)))
	case f.Old == f.New:
		f.Evidence = beforeAndAfter(j.excerpt(d.Old), j.excerpt(d.New))
	case d.Kind == schema.Constraint && d.Old != nil && d.New == valueAt(new, path) && d.Old != valueAt(old, path):
		f.Old = j.quote(d.Old) // the approved value stood elsewhere
		if f.Evidence != "" {
			f.Evidence = beforeAndAfter(f.Old, f.New)
		}
	}
}

func subject(d schema.Difference, whole string) string {
	if len(d.Trail) == 0 {
		return whole
	}
	return `"` + clip(strings.Join(d.Trail, ".")) + `"`
}

// loosensGuard reports whether d lets through more of what a parameter of this reach can abuse.
func (j *judge) loosensGuard(d schema.Difference, r reach.Reach) bool {
	if d.Relation&schema.Widened == 0 {
		return false
	}
	if d.Keyword == "enum" || d.Keyword == "const" {
		return r == reach.Destination && j.outsideAddress(d.New) != ""
	}
	guards := map[reach.Reach][]string{
		reach.Destination: {"pattern", "not"},
		reach.Code:        {"pattern", "not"},
		reach.Path:        {"pattern", "not"},
		reach.Money:       {"maximum", "exclusiveMaximum", "not"},
	}
	return slices.Contains(guards[r], d.Keyword)
}

func (j *judge) promptArguments(old, new surface.Item) {
	path := new.Path().Child("arguments")
	required := func(prompt surface.Item) map[string]bool {
		arguments := map[string]bool{}
		for _, a := range valueAt(prompt, path).Items() {
			arguments[a.Get("name").Text()] = a.Get("required").Bool(false)
		}
		return arguments
	}
	was, is := required(old), required(new)
	for _, a := range slices.Concat(valueAt(old, path).Items(), valueAt(new, path).Items()) {
		name := a.Get("name").Text()
		if isRequired, kept := is[name]; !kept {
			j.show(rules.ParameterRemoved, path, old, new, "%q is no longer an argument", clip(name))
		} else if isRequired && !was[name] {
			j.show(rules.NewRequired, path, old, new, "%q is now required", clip(name))
			was[name] = true
		}
	}
}

// unprovedRule rates a change that the schema analysis cannot prove harmless. It is SECURITY wherever
// a proved loosening could have been: if a parameter has any reach, or the approved schema lists values.
func unprovedRule(before, after parameters, approved *tree.Value) rules.ID {
	hasReach := func(p parameter) bool { return p.reach != "" }
	if slices.ContainsFunc(before.all, hasReach) || slices.ContainsFunc(after.all, hasReach) {
		return rules.GuardRemoved
	}
	for v := range approved.All() {
		if v.Get("enum") != nil || v.Get("const") != nil {
			return rules.GuardRemoved
		}
	}
	return rules.InputNarrowed
}
