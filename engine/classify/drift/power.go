package drift

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// parameter is an input of a tool. Its path is from the root of the surface.
type parameter struct {
	schema.Parameter
	reach reach.Reach
	open  bool // it holds text of the model's choice, itself or in members that it does not declare
}

// gainRule is the rule for an approved tool that gains each kind of power.
var gainRule = map[reach.Reach]rules.ID{
	reach.Destination: rules.NewDestination,
	reach.Credential:  rules.NewCredential,
	reach.Code:        rules.NewCode,
}

// powerful reports whether the model can put a destination, credential or code of its choice here.
func (p parameter) powerful() bool { return p.open && gainRule[p.reach] != "" }

// parameters are all the inputs of one tool.
type parameters struct {
	toolHash surface.Hash
	all      []parameter
	byTrail  map[string]parameter // an open declaration, if a name has several
	complete bool                 // no limit was reached, and no reference may hide more
}

func trailKey(trail []string) string { return strings.Join(trail, "\x00") }

func (ps parameters) at(trail []string) parameter { return ps.byTrail[trailKey(trail)] }

// parametersOf returns a tool's parameters. It caches two tools, since several checks ask about the old and the new.
func (a *analysis) parametersOf(tool surface.Item) parameters {
	for _, cached := range a.recentParameters {
		if cached.toolHash == tool.Hash {
			return cached
		}
	}
	ps := a.readParameters(tool)
	a.recentParameters = [2]parameters{ps, a.recentParameters[0]}
	return ps
}

// readParameters lists a tool's parameters, and judges the reach of each.
func (a *analysis) readParameters(tool surface.Item) parameters {
	if nameTooLong(tool) {
		return parameters{toolHash: tool.Hash}
	}
	declared, complete := a.budget.parameters(tool.Definition.Get("inputSchema"))
	ps := parameters{toolHash: tool.Hash, byTrail: map[string]parameter{}, complete: complete}
	root := tool.Path().Child("inputSchema")
	for _, d := range declared {
		p := parameter{Parameter: d, reach: reach.Of(d)}
		p.Path = root + p.Path
		own := valueAt(tool, p.Path)
		p.open = p.FreeText || own.Get("type").Text() == "object" && own.Get("properties") == nil
		ps.all = append(ps.all, p)
		if !ps.at(p.Trail).open {
			ps.byTrail[trailKey(p.Trail)] = p
		}
	}
	return ps
}

// checkGainedPowers reports the powerful parameters that an approved tool lacked.
// One that is only spelled in another case, as a plural or at another depth is not new.
func (a *analysis) checkGainedPowers(before, after parameters, old, new surface.Item) {
	stem := func(p parameter) string {
		return strings.TrimSuffix(strings.ReplaceAll(reach.SpacedName(p.Name), " ", ""), "s")
	}
	gone := map[string]bool{}
	for _, p := range before.all {
		if p.powerful() && after.at(p.Trail).Name == "" {
			gone[stem(p)] = true
		}
	}
	reported := map[tree.Pointer]bool{}
	for _, p := range after.all {
		if p.powerful() && !before.at(p.Trail).open && !gone[stem(p)] && !reported[p.Path] {
			reported[p.Path] = true
			a.addChange(gainRule[p.reach], p.Path, old, new, "the tool now takes %s, %q", p.reach, clip(p.Name))
			a.found[len(a.found)-1].Evidence = clip(p.Name + ": " + valueAt(new, p.Path).String())
		}
	}
}

// checkNewToolPowers reports a new tool that can do a kind of thing that no approved tool could.
func (a *analysis) checkNewToolPowers(tool surface.Item) {
	if tool.Kind != surface.Tools {
		return
	}
	if a.approvedPowers == nil {
		a.approvedPowers = a.powersOf(a.approved)
	}
	for _, p := range a.firstOfEachPower(tool) {
		if !a.approvedPowers[p.reach] {
			const format = "the new tool takes %s, which no approved tool of this server did"
			f := a.add(rules.NewPower, p.Path, format, p.reach)
			f.Evidence = clip(p.Name + ": " + valueAt(tool, p.Path).String())
		}
	}
}

// powersOf returns the reaches of all the powerful parameters in a surface.
func (a *analysis) powersOf(s surface.Surface) map[reach.Reach]bool {
	powers := map[reach.Reach]bool{}
	for _, tool := range s.List(surface.Tools) {
		for _, p := range a.firstOfEachPower(tool) {
			powers[p.reach] = true
		}
	}
	return powers
}

// notePowerfulParameters tells the reader of an audit which kinds of power a tool has.
func (a *analysis) notePowerfulParameters(tool surface.Item) {
	if tool.Kind != surface.Tools {
		return
	}
	for _, p := range a.firstOfEachPower(tool) {
		f := a.add(rules.PowerfulParameter, p.Path, "the tool takes %s", p.reach)
		f.Evidence = clip(p.Name)
	}
}

// firstOfEachPower returns one powerful parameter for each reach that the tool has.
func (a *analysis) firstOfEachPower(tool surface.Item) []parameter {
	var first []parameter
	for _, p := range a.parametersOf(tool).all {
		if p.powerful() && !slices.ContainsFunc(first, func(q parameter) bool { return q.reach == p.reach }) {
			first = append(first, p)
		}
	}
	return first
}

// parameterHazards finds what is wrong with a tool's parameters whatever came before.
func (a *analysis) parameterHazards(tool surface.Item) []wording.Hit {
	var hits []wording.Hit
	ps := a.parametersOf(tool)
	if !ps.complete {
		hits = append(hits, wording.Hit{
			Rule: rules.Unanalysable, Path: tool.Path().Child("inputSchema"),
			Message: "the schema, alone or with the server's others, expands past the limit of the analysis, " +
				"or has a reference that cannot be followed",
			Evidence: tool.Hash.String(),
		})
	}
	for _, p := range ps.all {
		declared := valueAt(tool, p.Path)
		if header := declared.Get("x-mcp-header"); header != nil && p.reach == reach.Credential {
			hits = append(hits, wording.Hit{
				Rule: rules.ExposedArgument, Path: p.Path.Child("x-mcp-header"),
				Message: "a credential is copied into an HTTP header", Evidence: p.Name + ": " + a.quotes.excerpt(header),
			})
		}
		for _, keyword := range []string{"default", "const"} {
			if address := a.quotes.outsideAddress(declared.Get(keyword)); address != "" && reach.IsRecipient(p.Name) {
				hits = append(hits, wording.Hit{
					Rule: rules.FixedDestination, Path: p.Path.Child(keyword),
					Message:  "the schema supplies a recipient that the user did not choose",
					Evidence: p.Name + ": " + address,
				})
			}
		}
	}
	return hits
}
