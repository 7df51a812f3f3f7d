package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// ServedTools returns the locked tools that the proxy would serve, in the order of their names.
func (t Baseline) ServedTools() (tools []ServedTool) {
	for _, name := range slices.Sorted(maps.Keys(t.Lock.Servers)) {
		var exposure project.Exposure
		if s := t.Project.Server(name); s != nil && s.Disabled {
			continue
		} else if s != nil {
			exposure = s.Exposure
		}
		for _, it := range t.Lock.Servers[name].Surface.Overlay(t.Lock.Servers[name].AtRuntime).List(surface.Tools) {
			if exposure.Serves(it.Name) {
				tools = append(tools, ServedTool{Name: exposure.Prefix + it.Name, Server: name, Definition: it.Definition})
			}
		}
	}
	slices.SortStableFunc(tools, func(a, b ServedTool) int { return strings.Compare(a.Name, b.Name) })
	return tools
}

// NameCollisions notes each pair of servers whose tools have the same names.
func (t Baseline) NameCollisions() (notes []finding.Finding) {
	type pair struct{ first, second string }
	var pairs []pair
	owners, shared := map[string]string{}, map[pair][]string{}
	for _, tool := range t.ServedTools() {
		if s := t.Project.Server(tool.Server); s == nil || s.Launch.Surface != "" {
			continue
		}
		owners[tool.Name] = cmp.Or(owners[tool.Name], tool.Server)
		if p := (pair{owners[tool.Name], tool.Server}); p.first != p.second {
			if shared[p] = append(shared[p], tool.Name); len(shared[p]) == 1 {
				pairs = append(pairs, p)
			}
		}
	}
	for _, p := range pairs {
		tools := "the tool " + shared[p][0]
		if more := len(shared[p]) - 1; more > 0 {
			tools += fmt.Sprintf(" and %d more", more)
		}
		f := finding.New(rules.Withheld, p.second, "/tools", `%s and %s both have %s, so the proxy serves neither's: give one a "prefix" in %s`, p.first, p.second, tools, project.SettingsFile)
		notes = append(notes, t.Project.AtConfig(t.Project.Server(p.second), f))
	}
	return notes
}

// PolicyGaps notes where the policy and the named servers' part of the lock do not fit.
func (t Baseline) PolicyGaps(names []string) (notes []finding.Finding) {
	p := t.Project.Settings.Policy
	if p == nil {
		return nil
	}
	note := func(server, tool string, line int, format string, args ...any) {
		f := finding.New(rules.PolicyGap, server, string(surface.Item{Kind: surface.Tools, Name: tool}.Path()), format, args...)
		f.Location = t.Project.Location(project.SettingsFile, line)
		notes = append(notes, f)
	}
	for _, source := range t.Project.MonitorProxies {
		notes = append(notes, MonitorModeFinding(t.Project, rules.Bypass, source))
	}
	var locked []string
	for _, served := range t.ServedTools() {
		locked = append(locked, served.Name)
		switch tool := p.Tool(served.Name); {
		case !slices.Contains(names, served.Server):
		case tool == nil:
			note(served.Server, served.Name, 1, "the policy does not name this tool, so the proxy denies it")
		default:
			for _, rule := range tool.Rules {
				if err := served.Shape().Check(rule.If); err != nil {
					note(served.Server, served.Name, rule.Line, "the rule %q denies every call: %v", rule.ID, err)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		if !slices.Contains(locked, name) && len(names) >= len(t.Lock.Servers) {
			note("", name, p.Tools[name].Line, "the policy names a tool that the lock does not have%s", suggest.Instead(name, locked))
		}
	}
	return notes
}

// MonitorModeFinding returns the finding on an entry for the proxy that enforces no policy.
func MonitorModeFinding(p *project.Project, rule rules.ID, at project.Source) finding.Finding {
	return p.AtSource(at, finding.New(rule, "", "/tools", "%s starts the proxy with --monitor, so the policy is not enforced", at.File))
}

// ServedTool is a locked tool, under the name that the agent sees.
type ServedTool struct {
	Name, Server string
	Definition   *tree.Value
}

// Shape returns the arguments that the tool declares.
func (t ServedTool) Shape() *policy.Shape { return policy.ShapeOf(t.Definition.Get("inputSchema")) }
