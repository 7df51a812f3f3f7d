package gate

import (
	"fmt"
	"path"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// proposal is the entry that approving a server would write, and the findings
// that its reviewer must see.
type proposal struct {
	entry lockfile.Entry
	found []finding.Finding
}

// propose takes the whole of a sighting, or only the named tools.
func propose(catalogue *drift.Classifier, s baseline.Observation, lock *lockfile.Lock, tools []string) (proposal, error) {
	old, locked := lock.Servers[s.Name]
	p := proposal{entry: lockfile.Entry{Launch: s.Launch, Pin: s.Pin, Resources: s.Probe.Resources, Surface: withoutChurn(old.Surface, s.Surface)}}
	if !slices.ContainsFunc(s.Sources, func(source project.Source) bool { return !source.External }) {
		p.entry.Config = path.Base(s.Sources[0].File)
	}
	if locked {
		p.found = catalogue.Compare(s.Name, old.Surface)
		p.addAudit(append(catalogue.Audit(s.Name), baseline.AuditAtRuntime(lock, s)...), old)
	} else {
		p.found = catalogue.Introduce(s.Name)
	}
	p.found = append(p.found, s.VaryingFindings()...)
	if len(tools) > 0 {
		if err := p.narrow(s, old, tools); err != nil {
			return p, err
		}
	}
	// A definition that has moved on takes its other form with it.
	p.entry.AtRuntime = baseline.FilterItems(old.AtRuntime, unmoved(old.Surface, p.entry.Surface))
	// A finding in a varying part is bound to the text behind the mask.
	holders := []surface.Surface{p.entry.Surface, p.entry.AtRuntime, s.Raw}
	p.entry.Accepted = slices.DeleteFunc(append(p.entry.Accepted, old.Accepted...), func(a lockfile.Acceptance) bool {
		return !slices.ContainsFunc(holders, func(s surface.Surface) bool { return s.HashAt(tree.Pointer(a.Path)) == a.Hash })
	})
	return p, nil
}

// withoutChurn keeps the locked spelling of each item that has not drifted.
func withoutChurn(old, new surface.Surface) surface.Surface {
	items := slices.Clone(new.Items())
	for i, it := range items {
		if was := old.Named(it.Kind, it.Name); len(was) == 1 && drift.Same(was[0], it) {
			items[i] = was[0]
		}
	}
	return new.WithItems(items)
}

// addAudit adds what the audit objects to and the drift does not, and moves
// each acceptance that lasts across an edit to the new text.
func (p *proposal) addAudit(audit []finding.Finding, old lockfile.Entry) {
	for _, f := range audit {
		if f.Severity != rules.Security || baseline.ContainsFinding(p.found, f) {
			continue
		}
		if _, accepted := old.Accepts(string(f.Rule), f.Path, f.Hash); accepted {
			continue
		}
		if reason, carried := baseline.CarriedAcceptance(old, f, p.found); carried {
			moved := lockfile.Acceptance{Rule: string(f.Rule), Path: f.Path, Hash: f.Hash, Reason: reason}
			p.entry.Accepted = append(p.entry.Accepted, moved)
		} else {
			p.found = append(p.found, baseline.ExplainAudit(old, f))
		}
	}
}

// narrow leaves everything but the named tools as it was approved.
func (p *proposal) narrow(s baseline.Observation, old lockfile.Entry, tools []string) error {
	chosen := func(it surface.Item) bool { return it.Kind == surface.Tools && slices.Contains(tools, it.Name) }
	var known []string
	for _, it := range slices.Concat(old.Surface.List(surface.Tools), p.entry.Surface.List(surface.Tools), s.Withheld.List(surface.Tools)) {
		known = append(known, it.Name)
	}
	slices.Sort(known)
	for _, tool := range tools {
		if !slices.Contains(known, tool) {
			return fmt.Errorf("the server %q has no tool %q%s", s.Name, tool, suggest.Instead(tool, slices.Compact(known)))
		}
	}
	items := slices.DeleteFunc(slices.Clone(old.Surface.Items()), chosen)
	for _, it := range p.entry.Surface.Items() {
		if chosen(it) {
			items = append(items, it)
		}
	}
	p.entry.Surface, p.entry.Resources = old.Surface.WithItems(items), old.Resources
	p.found = slices.DeleteFunc(p.found, func(f finding.Finding) bool {
		at := tree.Pointer(f.Path).Tokens()
		return len(at) < 2 || !chosen(surface.Item{Kind: surface.Kind(at[0]), Name: at[1]})
	})
	return nil
}

func (p *proposal) changesNothing(old lockfile.Entry) bool {
	was, is := old.Surface, p.entry.Surface
	return was.Root() == is.Root() && was.ServerVersion == is.ServerVersion && was.ProtocolVersion == is.ProtocolVersion &&
		old.Resources == p.entry.Resources && old.Config == p.entry.Config
}
