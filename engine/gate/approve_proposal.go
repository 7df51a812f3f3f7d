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

// propose returns the proposal for the whole of an observation, or only for the named tools if there are any.
func propose(
	classifier *drift.Classifier, o baseline.Observation, lock *lockfile.Lock, tools []string,
) (proposal, error) {
	old, locked := lock.Servers[o.Name]
	p := proposal{entry: lockfile.Entry{
		Launch:    o.Launch,
		Pin:       o.Pin,
		Resources: o.Probe.Resources,
		Surface:   keepLockedSpelling(old.Surface, o.Surface),
	}}
	inProject := slices.ContainsFunc(o.Sources, func(source project.Source) bool { return !source.External })
	if !inProject {
		p.entry.Config = path.Base(o.Sources[0].File)
	}
	if locked {
		p.found = classifier.Compare(o.Name, old.Surface)
		p.addAudit(append(classifier.Audit(o.Name), baseline.AuditAtRuntime(lock, o)...), old)
	} else {
		p.found = classifier.Introduce(o.Name)
	}
	p.found = append(p.found, o.VaryingFindings()...)
	if len(tools) > 0 {
		if err := p.narrowToTools(o, old, tools); err != nil {
			return proposal{}, err
		}
	}
	// When a probed definition changes, the form of it that only the proxy saw is no longer approved.
	p.entry.AtRuntime = baseline.FilterItems(old.AtRuntime, func(item surface.Item) bool {
		return sameUnderName(old.Surface, p.entry.Surface, item)
	})
	// An acceptance lasts while its text does. One in a varying part is bound to the text behind the mask.
	holders := []surface.Surface{p.entry.Surface, p.entry.AtRuntime, o.Raw}
	p.entry.Accepted = slices.DeleteFunc(append(p.entry.Accepted, old.Accepted...), func(a lockfile.Acceptance) bool {
		holds := func(s surface.Surface) bool { return s.HashAt(tree.Pointer(a.Path)) == a.Hash }
		return !slices.ContainsFunc(holders, holds)
	})
	return p, nil
}

// keepLockedSpelling returns new with each item that has not drifted as old spells it, to keep the lock's diff small.
func keepLockedSpelling(old, new surface.Surface) surface.Surface {
	items := slices.Clone(new.Items())
	for i, item := range items {
		if locked := old.Named(item.Kind, item.Name); len(locked) == 1 && drift.Same(locked[0], item) {
			items[i] = locked[0]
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

// narrowToTools leaves everything but the named tools as it was approved.
func (p *proposal) narrowToTools(o baseline.Observation, old lockfile.Entry, tools []string) error {
	if err := requireTools(o.Name, tools, old.Surface, p.entry.Surface, o.Withheld); err != nil {
		return err
	}
	chosen := func(item surface.Item) bool { return isNamedTool(item, tools) }
	items := slices.DeleteFunc(slices.Clone(old.Surface.Items()), chosen)
	for _, item := range p.entry.Surface.Items() {
		if chosen(item) {
			items = append(items, item)
		}
	}
	p.entry.Surface = old.Surface.WithItems(items)
	p.entry.Resources = old.Resources
	p.found = slices.DeleteFunc(p.found, func(f finding.Finding) bool {
		at := tree.Pointer(f.Path).Tokens()
		return len(at) < 2 || !chosen(surface.Item{Kind: surface.Kind(at[0]), Name: at[1]})
	})
	return nil
}

// requireTools returns an error for the first of a server's tools that is in none of the surfaces.
func requireTools(server string, tools []string, surfaces ...surface.Surface) error {
	var known []string
	for _, s := range surfaces {
		for _, item := range s.List(surface.Tools) {
			known = append(known, item.Name)
		}
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, tool := range tools {
		if !slices.Contains(known, tool) {
			return fmt.Errorf("the server %q has no tool %q%s", server, tool, suggest.Instead(tool, known))
		}
	}
	return nil
}

// changesNothing reports whether the proposed entry has the surface and the options of old.
// It does not compare the launch or the pin, for which there are findings.
func (p *proposal) changesNothing(old lockfile.Entry) bool {
	new := p.entry
	return old.Surface.Root() == new.Surface.Root() &&
		old.Surface.ServerVersion == new.Surface.ServerVersion &&
		old.Surface.ProtocolVersion == new.Surface.ProtocolVersion &&
		old.Resources == new.Resources &&
		old.Config == new.Config
}
