package proxy

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// connection is one life of an upstream.
type connection struct {
	*upstream
	link  *probe.Link
	start *guard.Prepared
	ctx   context.Context // ends with the link

	resolve policy.Resolver // nil unless the server sees this machine's files

	last    surface.Hash // the root of the surface that was last screened
	terms   *guard.View  // under which that was
	trusted bool         // it has passed the audit, so a change hides only the item that it is in
	verdict guard.Selection
}

func (c *connection) modern() bool { return c.link.Surface.Era() == surface.Modern }

// offers returns a capability that the server declares.
func (c *connection) offers(capability string) wire.Object {
	for _, it := range c.link.Surface.List(surface.Capabilities) {
		return wire.ObjectOf(it.Sent.Bytes).Object(capability)
	}
	return wire.Object{}
}

// check screens a surface whose reading began at that time, and publishes the outcome.
func (c *connection) check(seen surface.Surface, began time.Time) {
	c.session.rec.conceal(c.start.Target.Secrets()...) // a sign-in's change
	terms, root := c.session.guard.View(), seen.Root()
	if terms != c.terms || root != c.last {
		verdict := terms.Select(c.name, seen, c.trusted)
		c.trusted = verdict.Objection == nil
		c.session.guard.ReportWithheld(c.name, c.verdict, verdict)
		if !terms.Provisional() && !slices.Equal(verdict.Alarms, c.verdict.Alarms) {
			c.recordAlarms(seen, verdict.Alarms)
		}
		c.terms, c.last, c.verdict = terms, root, verdict
	} else {
		c.session.guard.ReportWithheld(c.name, c.verdict, c.verdict)
	}
	st := newStanding(c.upstream, c.terms, c.verdict)
	st.phase, st.connection, st.checked = up, c, began
	c.publish(st)
}

// recordAlarms puts SECURITY findings into the ledger, so that the score knows of a rug pull that only the proxy saw.
func (c *connection) recordAlarms(seen surface.Surface, alarms []finding.Finding) {
	if len(alarms) == 0 {
		return
	}
	const command = "proxy"
	root, entry := c.session.root, c.session.guard.View().Lock.Servers[c.name]
	probe := evidence.Probe{Project: root, Command: command, Server: c.name, URL: entry.Launch.URL, Pin: entry.Pin}.WithSurface(seen)
	entries := []evidence.Payload{evidence.Surface{Root: probe.Root, Surface: seen}, probe}
	for _, f := range alarms {
		entries = append(entries, evidence.Finding{Project: root, Command: command, Audit: f.Unchanged, Finding: f})
	}
	c.session.rec.enter(entries...)
}

func (c *connection) keepChecked() error {
	const burst = 5 // a server may announce changes without end
	announcements := rate.NewLimiter(rate.Every(time.Second), burst)
	due := time.NewTimer(c.session.opts.Recheck)
	defer due.Stop()
	for heard, failures := c.heard, 0; ; {
		select {
		case <-c.ctx.Done():
			return c.ctx.Err()
		case <-c.link.Done():
			return c.link.Explain(c.link.Err())
		case <-heard:
			if c.standing.owes(time.Now()) {
				heard = nil
				due.Reset(announcements.Reserve().Delay())
			}
			continue
		case <-c.hurried:
			if now := time.Now(); !c.standing.owes(now) && !c.standing.stale(now) {
				continue
			}
		case <-c.approved:
		case <-due.C:
		}
		if !c.session.guard.View().Allows(c.start) {
			return errReplaced
		}
		heard = c.heard
		due.Reset(c.session.opts.Recheck)
		began := time.Now()
		seen, err := c.link.Reread(c.ctx)
		if err == nil {
			c.check(seen, began)
			failures = 0
			continue
		}
		// A process may hold state, and a call may be running: neither is given up lightly.
		const tries = 3
		if failures++; c.ctx.Err() != nil || c.link.Err() != nil || !c.busy() && (failures >= tries || c.start.Target.IsRemote()) {
			return err
		}
		if failures == 1 {
			c.session.rec.serverFailure(c.name, "its lists could not be read again", err)
		}
		c.publish(c.standing.failed(err, began))
		due.Reset(time.Second)
	}
}
