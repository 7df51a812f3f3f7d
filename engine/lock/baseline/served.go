package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// ServedTools returns the locked tools that the proxy would serve, in the order of their names.
func (b Baseline) ServedTools() []draft.Tool {
	if b.Lock == nil {
		return nil
	}
	var tools []draft.Tool
	for _, name := range slices.Sorted(maps.Keys(b.Lock.Servers)) {
		var exposure project.Exposure
		if server := b.Project.Server(name); server != nil {
			if server.Disabled {
				continue
			}
			exposure = server.Exposure
		}
		entry := b.Lock.Servers[name]
		for _, tool := range entry.Surface.Overlay(entry.AtRuntime).List(surface.Tools) {
			if exposure.Serves(tool.Name) {
				served := draft.Tool{Name: exposure.Prefix + tool.Name, Server: name, Definition: tool.Definition}
				tools = append(tools, served)
			}
		}
	}
	slices.SortStableFunc(tools, func(a, b draft.Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools
}

// NameCollisions returns a note for each pair of servers that have tools of the same name. The proxy serves neither.
func (b Baseline) NameCollisions() []finding.Finding {
	type pair struct{ first, second string }
	var pairs []pair
	firstServer := map[string]string{} // by the name of a tool
	sharedTools := map[pair][]string{}
	for _, tool := range b.ServedTools() {
		server := b.Project.Server(tool.Server)
		if server == nil || server.Launch.Surface != "" {
			continue // the proxy does not start this server
		}
		firstServer[tool.Name] = cmp.Or(firstServer[tool.Name], tool.Server)
		p := pair{firstServer[tool.Name], tool.Server}
		if p.first == p.second {
			continue
		}
		if sharedTools[p] == nil {
			pairs = append(pairs, p)
		}
		sharedTools[p] = append(sharedTools[p], tool.Name)
	}

	var notes []finding.Finding
	for _, p := range pairs {
		tools := "the tool " + sharedTools[p][0]
		if more := len(sharedTools[p]) - 1; more > 0 {
			tools += fmt.Sprintf(" and %d more", more)
		}
		note := finding.New(rules.Withheld, p.second, "/tools",
			`%s and %s both have %s, so the proxy serves neither's: give one a "prefix" in %s`,
			p.first, p.second, tools, project.SettingsFile)
		notes = append(notes, b.Project.AtConfig(b.Project.Server(p.second), note))
	}
	return notes
}

// Policy returns the policy that the proxy applies to the locked tools, or nil if there is none.
func (b Baseline) Policy() *policy.Policy { return b.Project.Settings.PolicyFor(b.ServedTools()) }

// NoPolicy is what a person is told of a project that has switched the default policy off, and has no other.
const NoPolicy = `there is no policy, so untrusted content stops no call: delete "default_policy: false"`

// PolicyGaps returns a note for each place where the policy does not fit the locked tools of the named servers, or is
// not enforced.
func (b Baseline) PolicyGaps(servers []string) []finding.Finding {
	p := b.Policy()
	if p == nil {
		note := finding.New(rules.PolicyGap, "", "/default_policy", "%s", NoPolicy)
		note.Location = b.Project.Location(b.Project.Settings.FileOf("/default_policy"), 1)
		return []finding.Finding{note}
	}
	var notes []finding.Finding
	for _, source := range b.Project.MonitorProxies {
		note := finding.New(rules.Bypass, "", "/tools",
			"%s starts the proxy with --monitor, so the policy is not enforced", source.File)
		notes = append(notes, b.Project.AtSource(source, note))
	}
	if b.Project.Settings.Policy == nil {
		return notes // the default fits every tool
	}
	var lockedNames []string
	for _, tool := range b.ServedTools() {
		lockedNames = append(lockedNames, tool.Name, policy.QualifiedName(tool.Server, tool.Name))
		if slices.Contains(servers, tool.Server) {
			notes = append(notes, b.gapsOfTool(p, tool)...)
		}
	}
	if b.Project.Settings.InheritedFrom != "" {
		return notes // the policy may name the tools of other packages
	}
	if len(servers) < len(b.Lock.Servers) {
		return notes // the notes below belong to no server, so only a check of all servers gets them
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		if !slices.Contains(lockedNames, name) {
			message := "the policy names a tool that the lock does not have" + suggest.Instead(name, lockedNames)
			notes = append(notes, b.policyGap(draft.Tool{Name: name}, p.Tools[name].Line, message))
		}
	}
	return notes
}

// gapsOfTool returns a note for each reason why the policy denies every call of a tool by accident.
func (b Baseline) gapsOfTool(p *policy.Policy, tool draft.Tool) []finding.Finding {
	toolPolicy := p.Tool(tool.Server, tool.Name)
	if toolPolicy == nil {
		return []finding.Finding{b.policyGap(tool, 1, "the policy does not name this tool, so the proxy denies it")}
	}
	var notes []finding.Finding
	for _, rule := range toolPolicy.Rules {
		if err := tool.Shape().Check(rule.If); err != nil {
			message := fmt.Sprintf("the rule %q denies every call: %v", rule.ID, err)
			notes = append(notes, b.policyGap(tool, rule.Line, message))
		}
	}
	return notes
}

func (b Baseline) policyGap(tool draft.Tool, line int, message string) finding.Finding {
	path := surface.Item{Kind: surface.Tools, Name: tool.Name}.Path()
	note := finding.New(rules.PolicyGap, tool.Server, string(path), "%s", message)
	note.Location = b.Project.Location(b.Project.Settings.PolicyFile(), line)
	return note
}
