package demo

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/chain"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/rules"
)

func parse(text []byte) (*Scenario, error) {
	top, err := readDocument(text)
	if err != nil {
		return nil, err
	}
	top.only("title", "servers", "policy", "steps")
	s := &Scenario{Title: top.get("title").required().text(), policy: readPolicy(top.get("policy"))}
	servers, steps := top.get("servers").required(), top.get("steps").required()
	names := serverNames(servers)
	s.servers = readServers(servers)
	for _, item := range steps.items() {
		s.steps = append(s.steps, readStep(item, names))
	}
	if !slices.ContainsFunc(s.steps, step.expects) {
		steps.failf(`no step or call has an "expect", so the scenario could not fail`)
	}
	return s, *top.complaint
}

func (s step) expects() bool {
	return cmp.Or(s.expect, s.findings) != expectation{} || slices.ContainsFunc(s.calls, func(c call) bool { return c.expect != expectation{} })
}

var serverName = regexp.MustCompile(`^\w[\w-]{0,39}$`)

func serverNames(servers node) (names []string) {
	for _, key := range servers.keys() {
		if names = append(names, key.text()); !serverName.MatchString(key.text()) {
			key.failf("a server's name is up to 40 letters, digits, _ and -")
		}
	}
	const most = 16 // each takes a port
	if len(names) == 0 || len(names) > most {
		servers.failf("a scenario has 1 to %d servers", most)
	}
	return names
}

func readServers(servers node) *tree.Value {
	for _, name := range servers.keys() {
		server := servers.get(name.text())
		server.only("instructions", "tools")
		tools := server.get("tools")
		for _, key := range tools.keys() {
			if tool := tools.get(key.text()); !tool.null() && tool.get("name").present() {
				tool.get("name").failf(`a tool is named by its key, and has no "name"`)
			}
		}
	}
	return servers.object()
}

// settingsPlace starts a complaint about a policy. Its column is not that of the scenario's text.
var settingsPlace = regexp.MustCompile(`^` + regexp.QuoteMeta(project.SettingsFile) + `: (line \d+)(, column \d+)?`)

func readPolicy(n node) *tree.Value {
	if !n.present() {
		return nil
	}
	n.only("config", "tools") // the other keys of sentinel.yaml could start a server
	n.get("tools").required()
	if _, err := project.ParsePolicy(n.json()); err != nil {
		n.fail(errors.New(settingsPlace.ReplaceAllString(err.Error(), "$1")))
	}
	return n.object()
}

func readStep(n node, servers []string) step {
	s := step{line: n.line}
	var known bool
	if s.run, known = commands[n.get("run").oneOf(slices.Sorted(maps.Keys(commands))...)]; known {
		n.only(append([]string{"say", "release", "tamper", "run"}, s.run.keys...)...)
	}
	n.get("run").required()
	s.say, s.prompt = n.get("say").required().text(), n.get("prompt").text()
	n.get("release").only(servers...)
	s.release, s.tamper = readServers(n.get("release")), readForgery(n.get("tamper"))
	s.expect = expecting(n.get("expect"), n.get("expect").oneOf(s.run.outcomes...))
	s.findings = expecting(n.get("findings"), readFindings(n.get("findings")))
	if seq := n.get("seq"); seq.present() {
		number, err := strconv.ParseUint(seq.text(), 10, 64)
		if s.seq = expecting(seq, at(number)); err != nil || s.expect.want != broken {
			seq.failf(`"seq" is the number of an entry, and needs "expect: %s"`, broken)
		}
	}
	for _, item := range n.get("calls").items() {
		s.calls = append(s.calls, readCall(item))
	}
	if slices.Contains(s.run.keys, "calls") && s.calls == nil {
		n.failf(`"run: %s" needs "calls"`, s.run.name)
	}
	return s
}

func expecting(n node, want string) expectation {
	if !n.present() {
		return expectation{}
	}
	return expectation{n.line, want}
}

func readFindings(n node) string {
	var findings []string
	for _, item := range n.items() {
		severity, id, _ := strings.Cut(item.text(), " ")
		rule, known := rules.Find(id)
		if !known || new(rules.Severity).UnmarshalText([]byte(severity)) != nil {
			item.failf(`%q is not a severity and a rule, such as "SECURITY INJ-004"`, item.text())
		}
		findings = append(findings, severity+" "+string(rule.ID))
	}
	return listing(findings)
}

func readForgery(n node) *forgery {
	if !n.present() {
		return nil
	}
	n.only("kind", "replace", "with")
	f := &forgery{chain.Kind(n.get("kind").required().text()), n.get("replace").required().text(), n.get("with").required().text()}
	if f.old == "" || f.old == f.new {
		n.failf(`"replace" must be some text, and differ from "with"`)
	}
	return f
}

func readCall(n node) call {
	n.only("tool", "args", "result", "expect", "rule")
	expect, rule := n.get("expect"), n.get("rule")
	c := call{
		tool: n.get("tool").required().text(), args: cmp.Or(n.get("args").object(), tree.NewObject()), result: n.get("result").text(),
		expect: expecting(expect, expect.oneOf(allowed, denied)), rule: expecting(rule, by(rule.text())),
	}
	if rule.present() && c.expect.want != denied {
		rule.failf(`a "rule" needs "expect: %s"`, denied)
	}
	return c
}
