package demo

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/rules"
)

// parse reads a scenario. Its helpers leave their errors on the nodes of the document, which reports them at the end.
func parse(text []byte, name string) (*Scenario, error) {
	top, err := document.ParseYAML(text, name)
	if err != nil {
		return nil, err
	}
	top.Only("title", "servers", "policy", "steps")
	s := &Scenario{Title: required(top.Get("title")).Text(), policy: readPolicy(top.Get("policy"))}
	servers := required(top.Get("servers"))
	steps := required(top.Get("steps"))
	names := serverNames(servers)
	s.servers = readServers(servers)
	for _, item := range steps.Items() {
		s.steps = append(s.steps, readStep(item, names))
	}
	if !slices.ContainsFunc(s.steps, step.hasExpectation) {
		steps.Failf(`no step or call has an "expect", so the scenario could not fail`)
	}
	return s, top.Err()
}

// hasExpectation reports whether the step, or one of its calls, can turn out other than expected.
func (s step) hasExpectation() bool {
	return s.expect.isSet() || s.findings.isSet() ||
		slices.ContainsFunc(s.calls, func(c call) bool { return c.expect.isSet() })
}

var serverName = lazyregexp.New(`^\w[\w-]{0,39}$`)

func serverNames(servers document.Node) []string {
	var names []string
	for name, server := range servers.Members() {
		names = append(names, name)
		if !serverName.MatchString(name) {
			server.FailAtKey("a server's name is up to 40 letters, digits, _ and -")
		}
	}
	const maxServers = 16 // each takes a port
	if len(names) == 0 || len(names) > maxServers {
		servers.Failf("a scenario has 1 to %d servers", maxServers)
	}
	return names
}

func readServers(servers document.Node) *tree.Value {
	for _, server := range servers.Members() {
		server.Only("instructions", "tools")
		for _, tool := range server.Get("tools").Members() {
			tool.Expect(tree.Object, "a map of names to values")
			if tool.Get("name").IsSet() {
				tool.Get("name").FailAtKey(`a tool is named by its key, and has no "name"`)
			}
		}
	}
	return objectIn(servers)
}

func readPolicy(n document.Node) *tree.Value {
	if !n.IsSet() {
		return nil
	}
	n.Only("config", "tools") // the other keys of sentinel.yaml could start a server
	required(n.Get("tools"))
	project.PolicyIn(n)
	return objectIn(n)
}

func readStep(n document.Node, servers []string) step {
	s := step{line: n.Line()}
	s.command = document.OneOf(required(n.Get("run")), "command", slices.Sorted(maps.Keys(commands)))
	cmd, known := commands[s.command]
	if known {
		n.Only(append([]string{"say", "release", "tamper", "run"}, cmd.keys...)...)
	}
	s.say = required(n.Get("say")).Text()
	s.prompt = n.Get("prompt").Text()
	n.Get("release").Only(servers...)
	s.release = readServers(n.Get("release"))
	s.tamper = readTampering(n.Get("tamper"))
	s.expect = expectingOneOf(n.Get("expect"), cmd.outcomes...)
	s.findings = expecting(n.Get("findings"), readFindings(n.Get("findings")))
	if seq := n.Get("seq"); seq.IsSet() {
		number, err := strconv.ParseUint(seq.Text(), 10, 64)
		s.seq = expecting(seq, breakAt(number))
		if err != nil || s.expect.want != broken {
			seq.Failf(`"seq" is the number of an entry, and needs "expect: %s"`, broken)
		}
	}
	for _, item := range n.Get("calls").Items() {
		s.calls = append(s.calls, readCall(item))
	}
	if slices.Contains(cmd.keys, "calls") && s.calls == nil {
		n.Failf(`"run: %s" needs "calls"`, s.command)
	}
	return s
}

func expecting(n document.Node, want string) expectation {
	if !n.IsSet() {
		return expectation{}
	}
	return expectation{n.Line(), want}
}

func readFindings(n document.Node) string {
	var findings []string
	for _, item := range n.Items() {
		severity, id, _ := strings.Cut(item.Text(), " ")
		rule, known := rules.Find(id)
		err := new(rules.Severity).UnmarshalText([]byte(severity))
		if !known || err != nil {
			item.Failf(`%q is not a severity and a rule, such as "SECURITY INJ-004"`, item.Text())
		}
		findings = append(findings, severity+" "+string(rule.ID))
	}
	return findingsText(findings)
}

func readTampering(n document.Node) *tampering {
	if !n.IsSet() {
		return nil
	}
	n.Only("kind", "replace", "with")
	t := &tampering{
		kind: chain.Kind(required(n.Get("kind")).Text()),
		old:  required(n.Get("replace")).Text(),
		new:  required(n.Get("with")).Text(),
	}
	if t.old == "" || t.old == t.new {
		n.Failf(`"replace" must be some text, and differ from "with"`)
	}
	return t
}

func readCall(n document.Node) call {
	n.Only("tool", "args", "result", "expect", "rule")
	expect, rule := n.Get("expect"), n.Get("rule")
	c := call{
		tool:   required(n.Get("tool")).Text(),
		args:   cmp.Or(objectIn(n.Get("args")), tree.NewObject()),
		result: n.Get("result").Text(),
		expect: expectingOneOf(expect, allowed, denied),
		rule:   expecting(rule, refusalBy(rule.Text())),
	}
	if rule.IsSet() && c.expect.want != denied {
		rule.Failf(`a "rule" needs "expect: %s"`, denied)
	}
	return c
}

func expectingOneOf(n document.Node, outcomes ...string) expectation {
	if n.Value == nil {
		return expectation{}
	}
	return expectation{n.Line(), document.OneOf(n, "outcome", outcomes)}
}

func required(n document.Node) document.Node {
	if !n.IsSet() {
		n.Failf("%q is missing", n.At.Last())
	}
	return n
}

// objectIn returns the map at n, or nil if n is not set.
func objectIn(n document.Node) *tree.Value {
	n.Expect(tree.Object, "a map of names to values")
	if !n.IsSet() {
		return nil
	}
	return n.Typed()
}
