package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/suggest"
	"github.com/sentinel/sentinel/engine/policy"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// Policy returns the project's policy, which is nil if it has none.
func (g *Gate) Policy() *policy.Policy { return g.project.Settings.Policy }

// QuarantineThreshold returns the project's, or zero if it sets none.
func (g *Gate) QuarantineThreshold() int { return g.project.Settings.QuarantineThreshold }

// served returns the locked tools that the proxy would serve, in the order of their names.
func (g *Gate) served(lock *lockfile.Lock) (tools []policy.Served) {
	for _, name := range slices.Sorted(maps.Keys(lock.Servers)) {
		var exposure project.Exposure
		if s := g.project.Server(name); s != nil && s.Disabled {
			continue
		} else if s != nil {
			exposure = s.Exposure
		}
		for _, it := range overlay(lock.Servers[name].AtRuntime, lock.Servers[name].Surface).List(surface.Tools) {
			if exposure.Serves(it.Name) {
				tools = append(tools, policy.Served{Name: exposure.Prefix + it.Name, Server: name, Definition: it.Definition})
			}
		}
	}
	slices.SortStableFunc(tools, func(a, b policy.Served) int { return strings.Compare(a.Name, b.Name) })
	return tools
}

// policyGaps notes where the policy and the named servers' part of the lock do not fit.
func (g *Gate) policyGaps(lock *lockfile.Lock, names []string) (notes []finding.Finding) {
	p := g.Policy()
	if p == nil {
		return nil
	}
	note := func(server, tool string, line int, format string, args ...any) {
		f := finding.New(rules.PolicyGap, server, string(surface.Item{Kind: surface.Tools, Name: tool}.Path()), format, args...)
		f.Location = g.inProject(project.SettingsFile, line)
		notes = append(notes, f)
	}
	for _, source := range g.project.Monitors {
		notes = append(notes, g.monitoring(rules.Bypass, source))
	}
	var locked []string
	for _, t := range g.served(lock) {
		locked = append(locked, t.Name)
		switch tool := p.Tool(t.Name); {
		case !slices.Contains(names, t.Server):
		case tool == nil:
			note(t.Server, t.Name, 1, "the policy does not name this tool, so the proxy denies it")
		default:
			for _, rule := range tool.Rules {
				if err := t.Shape().Check(rule.If); err != nil {
					note(t.Server, t.Name, rule.Line, "the rule %q denies every call: %v", rule.ID, err)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		if !slices.Contains(locked, name) && len(names) >= len(lock.Servers) {
			note("", name, p.Tools[name].Line, "the policy names a tool that the lock does not have%s", suggest.Instead(name, locked))
		}
	}
	return notes
}

func (g *Gate) monitoring(rule rules.ID, at project.Source) finding.Finding {
	return g.atConfig(&project.Server{Sources: []project.Source{at}}, finding.New(rule, "", "/tools", "%s starts the proxy with --monitor, so the policy is not enforced", at.File))
}

// DraftPolicy returns a policy for the locked tools, as YAML.
func (g *Gate) DraftPolicy() (string, error) {
	lock, err := g.requireLock()
	if err != nil {
		return "", err
	}
	tools := slices.CompactFunc(g.served(lock), func(a, b policy.Served) bool { return a.Name == b.Name }) // a contested name is not served
	if len(tools) == 0 {
		return "", fmt.Errorf("%s has no tools to write a policy for", project.LockFile)
	}
	return policy.Draft(tools), nil
}

// AddPolicy appends a draft to sentinel.yaml.
func (g *Gate) AddPolicy(draft string) error {
	if g.Policy() != nil {
		return hint.New(project.SettingsFile+" already has a policy", `run "sentinel policy init --dry-run" to see a new draft`)
	}
	return g.project.AppendSettings(draft)
}

// Tried is how one test of the policy went.
type Tried struct {
	File   string        `json:"file"`
	Name   string        `json:"name"`
	Misses []policy.Miss `json:"failures"`
}

// TryPolicy runs the tests in some files. With a lock, calls are held to its tools.
func (g *Gate) TryPolicy(files []string) (results []Tried, _ error) {
	if g.Policy() == nil {
		return nil, hint.New("there is no policy: "+project.SettingsFile+` has no "tools"`, `run "sentinel policy init"`)
	}
	lock, err := g.lock()
	if err != nil {
		return nil, err
	}
	var shapes map[string]*policy.Shape
	if lock != nil {
		shapes = map[string]*policy.Shape{}
		for _, t := range g.served(lock) {
			shapes[t.Name] = t.Shape()
		}
	}
	for _, file := range files {
		trials, err := project.ReadTrials(file)
		if err != nil {
			return nil, err
		}
		for _, trial := range trials {
			results = append(results, Tried{file, trial.Name, g.Policy().Try(trial, shapes)})
		}
	}
	return results, nil
}

// PolicyGaps notes where the policy and the lock do not fit.
func (t *Terms) PolicyGaps() []finding.Finding {
	if t.provisional {
		return nil
	}
	return t.gate.policyGaps(t.lock, t.gate.known(t.lock))
}
