package demo

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/rules"
)

func parse(text []byte, name string) (*Scenario, error) {
	top, err := document.ParseYAML(text, name)
	if err != nil {
		return nil, err
	}
	top.Only("title", "servers", "policy", "steps")
	s := &Scenario{Title: required(top.Get("title")).Text(), policy: readPolicy(top.Get("policy"))}
	servers, steps := required(top.Get("servers")), required(top.Get("steps"))
	names := serverNames(servers)
	s.servers = readServers(servers)
	for _, item := range steps.Items() {
		s.steps = append(s.steps, readStep(item, names))
	}
	if !slices.ContainsFunc(s.steps, step.expects) {
		steps.Failf(`no step or call has an "expect", so the scenario could not fail`)
	}
	return s, top.Err()
}

func (s step) expects() bool {
	return cmp.Or(s.expect, s.findings) != expectation{} || slices.ContainsFunc(s.calls, func(c call) bool { return c.expect != expectation{} })
}

var serverName = regexp.MustCompile(`^\w[\w-]{0,39}$`)

func serverNames(servers document.Node) (names []string) {
	for name, server := range servers.Members() {
		if names = append(names, name); !serverName.MatchString(name) {
			server.FailAtKey("a server's name is up to 40 letters, digits, _ and -")
		}
	}
	const most = 16 // each takes a port
	if len(names) == 0 || len(names) > most {
		servers.Failf("a scenario has 1 to %d servers", most)
	}
	return names
}

func readServers(servers document.Node) *tree.Value {
	for _, server := range servers.Members() {
		server.Only("instructions", "tools")
		for _, tool := range server.Get("tools").Members() {
			if tool.Expect(tree.Object, "a map of names to values"); tool.Get("name").IsSet() {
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
	var known bool
	if s.run, known = commands[document.OneOf(required(n.Get("run")), "command", slices.Sorted(maps.Keys(commands)))]; known {
		n.Only(append([]string{"say", "release", "tamper", "run"}, s.run.keys...)...)
	}
	s.say, s.prompt = required(n.Get("say")).Text(), n.Get("prompt").Text()
	n.Get("release").Only(servers...)
	s.release, s.tamper = readServers(n.Get("release")), readForgery(n.Get("tamper"))
	s.expect = expectingOne(n.Get("expect"), s.run.outcomes...)
	s.findings = expecting(n.Get("findings"), readFindings(n.Get("findings")))
	if seq := n.Get("seq"); seq.IsSet() {
		number, err := strconv.ParseUint(seq.Text(), 10, 64)
		if s.seq = expecting(seq, at(number)); err != nil || s.expect.want != broken {
			seq.Failf(`"seq" is the number of an entry, and needs "expect: %s"`, broken)
		}
	}
	for _, item := range n.Get("calls").Items() {
		s.calls = append(s.calls, readCall(item))
	}
	if slices.Contains(s.run.keys, "calls") && s.calls == nil {
		n.Failf(`"run: %s" needs "calls"`, s.run.name)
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
		if !known || new(rules.Severity).UnmarshalText([]byte(severity)) != nil {
			item.Failf(`%q is not a severity and a rule, such as "SECURITY INJ-004"`, item.Text())
		}
		findings = append(findings, severity+" "+string(rule.ID))
	}
	return listing(findings)
}

func readForgery(n document.Node) *forgery {
	if !n.IsSet() {
		return nil
	}
	n.Only("kind", "replace", "with")
	f := &forgery{chain.Kind(required(n.Get("kind")).Text()), required(n.Get("replace")).Text(), required(n.Get("with")).Text()}
	if f.old == "" || f.old == f.new {
		n.Failf(`"replace" must be some text, and differ from "with"`)
	}
	return f
}

func readCall(n document.Node) call {
	n.Only("tool", "args", "result", "expect", "rule")
	expect, rule := n.Get("expect"), n.Get("rule")
	c := call{
		tool: required(n.Get("tool")).Text(), args: cmp.Or(objectIn(n.Get("args")), tree.NewObject()), result: n.Get("result").Text(),
		expect: expectingOne(expect, allowed, denied), rule: expecting(rule, by(rule.Text())),
	}
	if rule.IsSet() && c.expect.want != denied {
		rule.Failf(`a "rule" needs "expect: %s"`, denied)
	}
	return c
}

func expectingOne(n document.Node, outcomes ...string) expectation {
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

// objectIn returns nil if n is not set.
func objectIn(n document.Node) *tree.Value {
	if n.Expect(tree.Object, "a map of names to values"); !n.IsSet() {
		return nil
	}
	return n.Typed()
}
