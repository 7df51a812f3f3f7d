package proxy

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// connection is one process or HTTP session of an upstream.
type connection struct {
	upstream *upstream
	link     *probe.Link
	prepared *guard.Prepared
	ctx      context.Context // ends with the link
	resolve  policy.Resolver // nil unless the server sees this machine's files
	base     string          // see [baseOf]

	// These describe the last check, and belong to the upstream's goroutine.
	root        surface.Hash
	view        *guard.View
	selection   guard.Selection
	passedAudit bool // so a change hides only the item that it is in
}

func (c *connection) modern() bool { return c.link.Surface.Era() == surface.Modern }

// capability returns one of the capabilities that the server declared as it connected.
func (c *connection) capability(name string) wire.Object {
	declared := c.link.Surface.List(surface.Capabilities)
	if len(declared) == 0 {
		return wire.Object{}
	}
	return wire.ObjectOf(declared[0].Sent.Bytes).Object(name)
}

// check has the guard compare a surface with the lock, and publishes the outcome.
// began is when the reading of the surface began.
func (c *connection) check(seen surface.Surface, began time.Time) {
	u, proxy := c.upstream, c.upstream.session.proxy
	proxy.enforcer.Conceal(c.prepared.Target.Secrets()...) // a refreshed sign-in has new ones
	previous := c.selection
	view, root := proxy.guard.View(), seen.Root()
	if view != c.view || root != c.root {
		c.view = view
		c.root = root
		c.selection = view.Select(u.name, seen, c.passedAudit)
		c.passedAudit = c.selection.Objection == nil
	}
	proxy.guard.ReportWithheld(u.name, previous, c.selection)
	if alarms := c.selection.Alarms; len(alarms) > 0 && !view.Provisional() && !slices.Equal(alarms, previous.Alarms) {
		c.recordAlarms(seen)
	}
	st := newServerState(u, view, c.selection)
	st.phase = up
	st.conn = c
	st.checkedAt = began
	u.publish(st)
}

// recordAlarms puts the SECURITY findings of the last check into the ledger,
// so that the score knows of a rug pull that only the proxy saw.
func (c *connection) recordAlarms(seen surface.Surface) {
	const command = evidence.ProxyCommand
	name, proxy := c.upstream.name, c.upstream.session.proxy
	locked := c.view.Lock.Servers[name]
	observed := evidence.Probe{
		Project: proxy.root, Command: command, Server: name, URL: locked.Launch.URL, Pin: locked.Pin,
	}.WithSurface(seen)
	entries := []evidence.Payload{evidence.Surface{Root: observed.Root, Surface: seen}, observed}
	for _, f := range c.selection.Alarms {
		entries = append(entries, evidence.Finding{Project: proxy.root, Command: command, Audit: f.Unchanged, Finding: f})
	}
	proxy.enforcer.AddToLedger(entries...)
}

// keepChecked reads and checks the server's lists whenever that is due, and returns why it has to stop.
func (c *connection) keepChecked() error {
	const burst = 5
	u, proxy := c.upstream, c.upstream.session.proxy
	limit := rate.NewLimiter(rate.Every(time.Second), burst) // a server may announce changes without end
	due := time.NewTimer(proxy.opts.Recheck)
	defer due.Stop()
	failures := 0
	for {
		if err := c.awaitRecheck(due, limit); err != nil {
			return err
		}
		if !proxy.guard.View().Allows(c.prepared) {
			return errReplaced
		}
		due.Reset(proxy.opts.Recheck)
		began := time.Now()
		seen, err := c.link.Reread(c.ctx)
		if err == nil {
			c.check(seen, began)
			failures = 0
			continue
		}
		failures++
		if c.shouldReconnect(failures) {
			return err
		}
		if failures == 1 {
			proxy.enforcer.LogServerFailure(u.name, "its lists could not be read again", err)
		}
		u.publish(u.state.failed(err, began))
		due.Reset(time.Second)
	}
}

// awaitRecheck returns nil when the server's lists are to be read again, or an error when the connection has ended.
func (c *connection) awaitRecheck(due *time.Timer, limit *rate.Limiter) error {
	u := c.upstream
	recheckSoon := u.recheckSoon
	for {
		select {
		case <-c.ctx.Done():
			return c.ctx.Err()
		case <-c.link.Done():
			return c.link.Explain(c.link.Err())
		case <-recheckSoon:
			if u.state.needsRecheck(time.Now()) {
				recheckSoon = nil // one recheck is scheduled, and further signals must not put it off
				due.Reset(limit.Reserve().Delay())
			}
		case <-u.recheckNow:
			if now := time.Now(); u.state.needsRecheck(now) || u.state.isOld(now) {
				return nil
			}
		case <-u.lockChanged:
			return nil
		case <-due.C:
			return nil
		}
	}
}

// shouldReconnect reports whether to give the connection up after some failures in a row to read the lists.
// A process may hold state, and a call may be running: neither is given up lightly.
func (c *connection) shouldReconnect(failures int) bool {
	const maxFailures = 3
	switch {
	case c.ctx.Err() != nil, c.link.Err() != nil:
		return true
	case c.upstream.isBusy():
		return false
	default:
		return failures >= maxFailures || c.prepared.Target.IsRemote()
	}
}
