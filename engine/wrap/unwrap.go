package wrap

import (
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/internal/hint"
)

// PlanUnwrap plans to have the clients start their servers themselves, and to keep what has been edited since.
func PlanUnwrap(dir string) (*Plan, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	pl, err := newPlanner(p)
	if err != nil {
		return nil, err
	}
	if err := pl.moveBack(); err != nil {
		return nil, err
	}
	for _, d := range pl.configs {
		if err := pl.unwrapAll(d); err != nil {
			return nil, err
		}
		// keepReach gives such an entry to a server that only sentinel.yaml declares.
		for _, e := range pl.entries(d) {
			if e.server.IsProxyEntry() && slices.Contains(e.server.Declared.Args, "--server") {
				d.Remove(e.at)
			}
		}
	}
	plan, err := pl.finish()
	if err != nil {
		return nil, err
	}
	if plan.result.Proxies != nil {
		for _, proxy := range plan.result.Proxies {
			plan.addNote("%s still starts the proxy, by an entry that wrap did not write there", proxy.File)
		}
		return plan, nil
	}
	plan.noteLeftInSettings()
	if err := plan.removeHooks(); err != nil {
		return nil, err
	}
	return plan, nil
}

// unwrapAll takes the wrapper off every entry of a file.
func (pl *planner) unwrapAll(d *document.Draft) error {
	for _, e := range pl.entries(d) {
		if e.wrapper == nil {
			continue
		}
		e.unwrap()
		now := pl.reread(e, d)
		if now == nil || now.wrapper != nil {
			err := fmt.Errorf("%s: line %d: failed to unwrap the server %q", d.Name, e.node.Line(), e.name)
			return hint.With(err, `write its own command, which follows "--", or its URL there by hand`)
		}
		pl.plan.Entries = append(pl.plan.Entries, Entry{Server: e.name, File: d.Name})
	}
	return nil
}
