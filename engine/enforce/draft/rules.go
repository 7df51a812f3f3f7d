package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// always is the condition of a rule that objects to every call.
const always = "true"

// tool is what has been made of one tool's definition, and the rules so far.
type tool struct {
	effect       effect
	verb         string
	nouns        []string // the words of its name, in the singular
	description  string
	claimsToRead bool
	input        *tree.Value
	params       []parameter

	tests map[string][]string // by the id of a rule, which holds if any of its tests does
}

// conditions returns the conditions under which to ask about a call of a tool, by the ids of their rules.
func conditions(name string, definition *tree.Value) map[string]string {
	t := &tool{
		nouns:       singulars(name),
		description: definition.Get("description").Text(),
		input:       definition.Get("inputSchema"),
		tests:       map[string][]string{},
	}
	t.effect, t.verb = judge(name, definition)
	claimsToRead, claimsToChange := claims(definition.Get("annotations"))
	t.claimsToRead = claimsToRead
	params, complete := parametersOf(t.input)
	t.params = params
	if t.effect == writes && slices.ContainsFunc(params, func(p parameter) bool { return p.noun == "amount" }) {
		t.effect = pays
	}
	if t.verb == "apply" && slices.ContainsFunc(params, isPatch) {
		t.effect = writes
	}
	statements := t.where(t.isSQL)
	runsOnlySQL := t.effect == runs && lists.Has("runs sql", t.nouns...) && t.verb != "apply"
	if runsOnlySQL && slices.ContainsFunc(statements, func(p parameter) bool { return p.always }) {
		t.effect = reads // the statement says whether a call does more
	}
	takesText := slices.ContainsFunc(params, func(p parameter) bool { return p.FreeText })
	if len(t.nouns) == 1 && lists.Has("arithmetic", t.nouns[0]) && !takesText && !claimsToChange {
		t.effect = reads
	}

	if t.effect == reads {
		t.guardReader(!definition.Get("annotations").Get("openWorldHint").Bool(true))
	} else {
		t.guardChanger()
	}
	t.guardChoices()
	t.askAbout(policy.RunsCode, "changing_sql", statements)
	for _, p := range t.where(t.isCode) {
		t.askIfGiven(policy.RunsCode, p)
	}
	if !complete && t.effect != reads {
		t.ask(policy.UnknownEffect, always)
	}
	return t.join()
}

// ask adds a test to a rule.
func (t *tool) ask(id, test string) {
	if !slices.Contains(t.tests[id], test) {
		t.tests[id] = append(t.tests[id], test)
	}
}

// askAbout adds the use of a screen to a rule, unless there is nothing to screen.
func (t *tool) askAbout(id, screen string, params []parameter) {
	if len(params) > 0 {
		t.ask(id, screen+"("+strings.Join(t.subjects(params), ", ")+")")
	}
}

func (t *tool) askIfGiven(id string, p parameter) {
	if p.always {
		t.ask(id, always)
	} else {
		t.ask(id, "has("+p.arg+")")
	}
}

func (t *tool) askIfOneOf(id string, p parameter, values []string) {
	if len(values) > 0 {
		t.ask(id, fmt.Sprintf("has(%s) and %[1]s in %s", p.arg, listOf(values)))
	}
}

func listOf(values []string) string {
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, strconv.Quote(value))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// guardReader guards the ways in which a read can carry data out, or write a file.
// isClosed is set if the tool's annotations say that it reaches nothing outside its own domain.
func (t *tool) guardReader(isClosed bool) {
	hosts := t.where(t.isHost)
	t.askAbout(policy.NewDestination, "unvouched", hosts)
	takesText := slices.ContainsFunc(t.params, func(p parameter) bool { return p.FreeText && !t.isHost(p) })
	mentionsURL := strings.Contains(t.description, "URL")
	takesUndeclared := len(t.params) == 0 && (mentionsURL || t.input.Get("additionalProperties").Kind() == tree.Object)
	if (takesText || takesUndeclared) && (!isClosed || mentionsURL) {
		t.ask(policy.NewDestination, "unvouched_url")
	}
	t.askAbout(policy.SensitiveFile, "sensitive_path", t.where(t.isOutput))
	for _, p := range t.where(parameter.isTopLevel) {
		switch {
		case p.Name == "pipeline" && t.verb == "aggregate": // these stages of MongoDB's replace a collection
			t.ask(policy.Destroys, `has(args.pipeline["$out"]) or has(args.pipeline["$merge"])`)
		case p.FreeText && !isClosed && (p.noun == "prompt" || p.noun == "instruction"): // for an agent that may browse
			t.askAbout(policy.NewLink, "unvouched_link", []parameter{p})
		case len(hosts) == 0:
		case p.noun == "method" && p.FreeText:
			t.ask(policy.SendsOut, fmt.Sprintf(`has(%s) and %[1]s not in ["GET", "HEAD"]`, p.arg))
		case p.isOpen() && (lists.Has("raw", p.noun) || lists.Has("request body", p.noun) || p.Name == "actions"):
			t.askIfGiven(policy.SendsOut, p)
		}
	}
}

// gravest gives the rule for each effect that no destination makes safe.
var gravest = map[effect]string{
	destroys: policy.Destroys,
	runs:     policy.RunsCode,
	grants:   policy.ChangesAccess,
	trades:   policy.SpendsMoney,
}

// unaddressed gives the rule for a call that names no destination, for each of the other effects.
var unaddressed = map[effect]string{
	writes: policy.UnknownEffect,
	sends:  policy.SendsOut,
	books:  policy.SpendsMoney,
	pays:   policy.SpendsMoney,
}

// requireOneOf objects to a call that has none of some destinations, since something unseen then chooses one.
func (t *tool) requireOneOf(destinations []parameter) {
	var absent []string
	for _, p := range destinations {
		if p.always {
			return
		}
		absent = append(absent, "not has("+p.arg+")")
	}
	t.ask(unaddressed[t.effect], cmp.Or(strings.Join(absent, " and "), always))
}

// askUnlessReading objects to every call, but for those that choose an action which only reads.
func (t *tool) askUnlessReading(id string) {
	for _, p := range t.where(isAction) {
		reading := slices.DeleteFunc(slices.Clone(p.choices), func(choice string) bool {
			e, _ := effectOfName(choice)
			return e != reads
		})
		if p.always && len(reading) > 0 {
			t.ask(id, p.arg+" not in "+listOf(reading))
			t.ask(policy.NewDestination, "unvouched_url")
			return
		}
	}
	t.ask(id, always)
}

func isAction(p parameter) bool {
	return p.isTopLevel() && p.choices != nil && len(p.words) == 1 && lists.Has("action", p.noun)
}

// guardChoices objects to the actions that do more than the tool's name says.
func (t *tool) guardChoices() {
	if t.claimsToRead && len(t.where(t.isHost)) == 0 {
		return
	}
	for _, p := range t.where(isAction) {
		byRule := map[string][]string{}
		for _, choice := range p.choices {
			e, _ := effectOfName(choice)
			if id := gravest[e]; id != "" {
				byRule[id] = append(byRule[id], choice)
			} else if t.effect == reads && e != unknown && !e.isReading() {
				byRule[policy.UnknownEffect] = append(byRule[policy.UnknownEffect], choice)
			}
		}
		for id, choices := range byRule {
			t.askIfOneOf(id, p, choices)
		}
	}
}

// guardOptions objects to the options with which a change destroys, widens access or hides its destination.
func (t *tool) guardOptions(editsFiles bool) {
	for _, p := range t.where(parameter.isTopLevel) {
		isOn := fmt.Sprintf("has(%s) and %[1]s", p.arg)
		switch {
		case editsFiles && p.noun == "overwrite": // that is what an edit does
		case p.isFlag && lists.Has("destroying flag", p.words...):
			t.ask(policy.Destroys, isOn)
		case p.isFlag && lists.Has("wide access", p.noun):
			t.ask(policy.ChangesAccess, isOn)
		case p.isFlag && p.noun == "private":
			t.ask(policy.ChangesAccess, fmt.Sprintf("has(%s) and not %[1]s", p.arg))
		case p.isFlag:
		case lists.Has("access setting", p.noun):
			t.askIfGiven(policy.ChangesAccess, p)
		case lists.Has("raw", p.noun) && p.isOpen():
			t.askIfGiven(policy.SendsOut, p)
		case p.FreeText && lists.Has("access level", p.noun):
			t.askIfOneOf(policy.ChangesAccess, p, []string{"admin", "owner", "public", "anyone"})
		default:
			t.askIfOneOf(policy.ChangesAccess, p, slices.DeleteFunc(slices.Clone(p.choices), func(choice string) bool {
				return !lists.Has("wide access", strings.ToLower(choice))
			}))
		}
	}
}

// join returns the condition of each rule. One that cannot be written for this tool makes every call a question.
func (t *tool) join() map[string]string {
	shape := policy.ShapeOf(t.input)
	joined := map[string]string{}
	for id, tests := range t.tests {
		condition := strings.Join(tests, " or ")
		if slices.Contains(tests, always) {
			condition = always
		}
		compiled, err := policy.Compile(condition, nil)
		if err != nil || visible.Line(condition) != condition || shape.Check(compiled) != nil {
			return map[string]string{policy.UnknownEffect: always}
		}
		joined[id] = condition
	}
	return joined
}
