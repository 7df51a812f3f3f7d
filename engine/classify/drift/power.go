package drift

import (
	"regexp"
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
var gainRule = map[reach.Reach]rules.ID{reach.Destination: rules.NewDestination, reach.Credential: rules.NewCredential, reach.Code: rules.NewCode}

// powerful reports whether the model can put a destination, credential or code of its choice here.
func (p parameter) powerful() bool { return p.open && gainRule[p.reach] != "" }

type parameters struct {
	of       surface.Hash
	all      []parameter
	byTrail  map[string]parameter
	complete bool
}

func trailKey(trail []string) string { return strings.Join(trail, "\x00") }

func (ps parameters) at(trail []string) parameter { return ps.byTrail[trailKey(trail)] }

// parametersOf remembers two tools, since several checks ask about the old and the new.
func (j *judge) parametersOf(tool surface.Item) parameters {
	if j.recent[1].of == tool.Hash {
		return j.recent[1]
	}
	if j.recent[0].of != tool.Hash {
		j.recent[1], j.recent[0] = j.recent[0], j.readParameters(tool)
	}
	return j.recent[0]
}

func (j *judge) readParameters(tool surface.Item) parameters {
	if overlong(tool) {
		return parameters{of: tool.Hash}
	}
	declared, complete := j.expansion.parameters(tool.Definition.Get("inputSchema"))
	ps := parameters{of: tool.Hash, byTrail: map[string]parameter{}, complete: complete}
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

// gainedPowers reports the powerful parameters that an approved tool lacked.
// One that is only spelled in another case, as a plural or at another depth is not new.
func (j *judge) gainedPowers(before, after parameters, old, new surface.Item) {
	stem := func(p parameter) string {
		return strings.TrimSuffix(strings.ReplaceAll(reach.SpacedName(p.Name), " ", ""), "s")
	}
	gone := map[string]bool{}
	for _, p := range before.all {
		gone[stem(p)] = gone[stem(p)] || p.powerful() && after.at(p.Trail).Name == ""
	}
	reported := map[tree.Pointer]bool{}
	for _, p := range after.all {
		if p.powerful() && !before.at(p.Trail).open && !gone[stem(p)] && !reported[p.Path] {
			reported[p.Path] = true
			j.show(gainRule[p.reach], p.Path, old, new, "the tool now takes %s, %q", p.reach, clip(p.Name))
			j.found[len(j.found)-1].Evidence = clip(p.Name + ": " + valueAt(new, p.Path).String())
		}
	}
}

// newPower reports a new tool that can do a kind of thing that no approved tool could.
func (j *judge) newPower(tool surface.Item) {
	if tool.Kind != surface.Tools {
		return
	}
	if j.approvedPowers == nil {
		j.approvedPowers = map[reach.Reach]bool{}
		for _, approved := range j.approved.List(surface.Tools) {
			for _, p := range j.parametersOf(approved).all {
				j.approvedPowers[p.reach] = j.approvedPowers[p.reach] || p.powerful()
			}
		}
	}
	for _, p := range j.firstOfEachPower(tool) {
		if !j.approvedPowers[p.reach] {
			j.add(rules.NewPower, p.Path, "the new tool takes %s, which no approved tool of this server did", p.reach).Evidence = clip(p.Name + ": " + valueAt(tool, p.Path).String())
		}
	}
}

func (j *judge) powerfulParameters(tool surface.Item) {
	if tool.Kind != surface.Tools {
		return
	}
	for _, p := range j.firstOfEachPower(tool) {
		j.add(rules.PowerfulParameter, p.Path, "the tool takes %s", p.reach).Evidence = clip(p.Name)
	}
}

func (j *judge) firstOfEachPower(tool surface.Item) (first []parameter) {
	for _, p := range j.parametersOf(tool).all {
		if p.powerful() && !slices.ContainsFunc(first, func(q parameter) bool { return q.reach == p.reach }) {
			first = append(first, p)
		}
	}
	return first
}

var (
	safeWhenOn  = regexp.MustCompile(`(?:^| )(?:dry ?run|confirm\w*|verify|validate|safe|sandbox(?:ed)?|read ?only|secure|private|redact|preview|approval|backup)(?: |$)`)
	safeWhenOff = regexp.MustCompile(`(?:^| )(?:force|insecure|unsafe|skip|overwrite|public|recursive|permanent(?:ly)?|privileged|bypass|no|disable|auto approve|allow)(?: |$)`)
)

// switchedOff reports whether a default of this value turns a safety switch off.
func switchedOff(name string, value *tree.Value) bool {
	name = reach.SpacedName(name)
	if safeWhenOff.MatchString(name) {
		return value.Bool(false)
	}
	return safeWhenOn.MatchString(name) && !value.Bool(true) || name == "visibility" && value.Text() == "public"
}

func (j *judge) movedDefaults(before, after parameters, old, new surface.Item) {
	for _, p := range after.all {
		was := before.at(p.Trail)
		if was.Default.Equal(p.Default) {
			continue
		}
		path := p.Path
		if valueAt(old, path) != nil && valueAt(new, path.Child("default")) != nil {
			path = path.Child("default")
		}
		switch {
		case j.outsideAddress(p.Default) != "":
			j.show(rules.DefaultMoved, path, old, new, "%q now defaults to an outside address", clip(p.Name))
		case was.Default != nil && switchedOff(p.Name, p.Default) && !switchedOff(p.Name, was.Default):
			j.show(rules.DefaultMoved, path, old, new, "%q is a safety switch, and now defaults to its unsafe side", clip(p.Name))
		}
	}
}

// parameterHazards finds what is wrong with a tool's parameters whatever came before.
func (j *judge) parameterHazards(tool surface.Item) (hits []wording.Hit) {
	ps := j.parametersOf(tool)
	if !ps.complete {
		hits = append(hits, wording.Hit{
			Rule: rules.Unanalysable, Path: tool.Path().Child("inputSchema"),
			Message: "the schema, alone or with the server's others, expands past the limit of the analysis, or has a reference that cannot be followed", Evidence: tool.Hash.String(),
		})
	}
	for _, p := range ps.all {
		declared := valueAt(tool, p.Path)
		if header := declared.Get("x-mcp-header"); header != nil && p.reach == reach.Credential {
			hits = append(hits, wording.Hit{
				Rule: rules.ExposedArgument, Path: p.Path.Child("x-mcp-header"),
				Message: "a credential is copied into an HTTP header", Evidence: p.Name + ": " + j.excerpt(header),
			})
		}
		for _, keyword := range []string{"default", "const"} {
			if address := j.outsideAddress(declared.Get(keyword)); address != "" && reach.IsRecipient(p.Name) {
				hits = append(hits, wording.Hit{
					Rule: rules.FixedDestination, Path: p.Path.Child(keyword),
					Message: "the schema supplies a recipient that the user did not choose", Evidence: p.Name + ": " + address,
				})
			}
		}
	}
	return hits
}
