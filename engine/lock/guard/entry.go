package guard

import (
	"fmt"
	"sync/atomic"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// clientEntry is the entry by which a client has started a proxy for one server, as it was at that time.
type clientEntry struct {
	server   string
	given    project.Given
	launch   clients.Launch
	approved atomic.Bool // the environment that the entry gave this process has been in the lock
}

// matchEntry gives the one server to serve what its client has filled in, and returns its name. It returns "" if all
// servers are served. The entry is looked for only once, since the configs may change while this process does not.
func (g *Guard) matchEntry(p *project.Project) (string, error) {
	if g.opts.Server == "" {
		return "", nil
	}
	entry := g.entry.Load()
	if entry == nil {
		s, given, err := p.Match(g.opts.Server, g.opts.Command)
		if err != nil {
			return "", fmt.Errorf("server %q was not started: %w", g.opts.Server, err)
		}
		if s == nil {
			return g.opts.Server, nil
		}
		entry = &clientEntry{server: s.Name, given: given, launch: s.Launch}
		g.entry.Store(entry)
	}
	if s := p.Server(entry.server); s != nil {
		s.Given = entry.given
	}
	return entry.server, nil
}

// checkEnvironment refuses to start an approved launch from an environment that an unapproved entry has set up, which
// the server would inherit. That happens when the entry came with a checkout, and the earlier launch is still in force.
func (g *Guard) checkEnvironment(approved clients.Launch) error {
	entry := g.entry.Load()
	if entry == nil || entry.approved.Load() {
		return nil
	}
	started := entry.launch
	started.Command, started.Args, started.OAuth = approved.Command, approved.Args, approved.OAuth
	if !started.Equal(approved) {
		const remedy = `run "sentinel approve", or restart the client if the entry has changed since`
		const message = "the entry that started the proxy is not the approved one"
		return hint.With(&MismatchError{Rule: rules.LaunchChanged, Remedy: remedy, message: message}, remedy)
	}
	entry.approved.Store(true)
	return nil
}
