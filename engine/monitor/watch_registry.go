package monitor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/mcp/probe"

	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/internal/hint"
)

// replanInterval is how soon a watch follows a sync, or a change to the opt-outs.
const replanInterval = 10 * time.Minute

// watchRegistry probes the remotes in the mirror as they fall due, and reads the mirror again from time to time.
func (w *watcher) watchRegistry(ctx context.Context) error {
	schedule := map[string]*target{} // by ID
	targets, skipped, err := w.plan(ctx, schedule)
	if err != nil {
		return err
	}
	for _, progress := range skipped {
		w.report(progress)
	}
	if w.opts.Once {
		w.probeTargets(ctx, ctx, targets)
		return nil
	}
	for {
		planCtx, cancel := context.WithTimeout(ctx, replanInterval)
		w.probeTargets(ctx, planCtx, targets)
		<-planCtx.Done()
		cancel()
		if ctx.Err() != nil {
			return nil
		}
		// After an error there are no targets: nobody is probed while the opt-outs cannot be read.
		targets, _, err = w.plan(ctx, schedule)
		if err != nil && ctx.Err() == nil {
			w.opts.Log.Error("failed to plan the next probes", "error", err)
		}
	}
}

// selectServers returns the servers in the mirror that are to be watched.
func (w *watcher) selectServers(ctx context.Context) ([]mirror.Server, error) {
	const syncHint = `run "sentinel sync"`
	all, err := w.monitor.mirror.Servers(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, hint.New("the catalogue of the registry is empty", syncHint)
	}
	if w.opts.Names == nil {
		return all, nil
	}
	for _, name := range w.opts.Names {
		i := slices.IndexFunc(all, func(s mirror.Server) bool { return s.Name == name })
		switch {
		case i < 0:
			return nil, hint.New(fmt.Sprintf("neither the project nor the catalogue has a server named %q", name), syncHint)
		case all[i].Status == mirror.Deleted:
			return nil, fmt.Errorf("%s has been deleted from the registry", name)
		case !slices.ContainsFunc(all[i].Remotes, func(r mirror.Remote) bool { return r.Open }):
			return nil, hint.New(
				name+" has no remote that needs no credential, and a package from the registry is never run",
				"add it to a project, approve it, and watch that")
		}
	}
	return slices.DeleteFunc(all, func(s mirror.Server) bool { return !slices.Contains(w.opts.Names, s.Name) }), nil
}

// plan returns the remotes to probe, and the outcomes of those that it leaves out.
// The targets are kept in schedule, so that they keep their times from one plan to the next.
func (w *watcher) plan(
	ctx context.Context, schedule map[string]*target,
) (targets []*target, skipped []Progress, _ error) {
	servers, err := w.selectServers(ctx)
	if err := errors.Join(err, w.reloadLimits()); err != nil {
		return nil, nil, err
	}
	w.watched = nil
	w.recorder.read(func(idx *index) {
		w.siblings = siblingsByName(servers, idx)
		for subject, remote := range openRemotes(servers) {
			id := subject.ID()
			if schedule[id] == nil {
				schedule[id] = w.newTarget(subject, idx.Servers[id])
			}
			t := schedule[id]
			t.sse = remote.Type == "sse"
			w.watched = append(w.watched, subject)
			switch {
			case w.transport.optOuts.Load().hasSubject(subject):
				skipped = append(skipped, Progress{Subject: subject, Outcome: OptedOut})
			case w.opts.Once && time.Now().Before(t.due):
				skipped = append(skipped, Progress{Subject: subject, Outcome: Deferred})
			default:
				targets = append(targets, t)
			}
		}
	})
	return targets, skipped, nil
}

// openRemotes yields, once each, the remotes that can be probed without a credential.
// It yields no package: code from the registry is never run.
func openRemotes(servers []mirror.Server) iter.Seq2[Subject, mirror.Remote] {
	return func(yield func(Subject, mirror.Remote) bool) {
		seen := map[Subject]bool{}
		for _, server := range servers {
			for _, remote := range server.Remotes {
				subject := Subject{Name: server.Name, URL: remote.URL}
				repeated := seen[subject]
				seen[subject] = true
				if repeated || !remote.Open || server.Status == mirror.Deleted {
					continue
				}
				if !yield(subject, remote) {
					return
				}
			}
		}
	}
}

// newTarget takes up a remote's schedule from its history, which may be nil, so that a restart probes nobody early.
func (w *watcher) newTarget(s Subject, h *serverHistory) *target {
	t := &target{Subject: s}
	if h == nil || len(h.Probes) == 0 {
		return t
	}
	t.failures = h.Failures
	wait := backoff(w.opts.Interval, h.Failures)
	switch {
	case w.opts.Once && w.opts.Names != nil: // a person is asking for this server now
		wait = 0
	case w.opts.Once: // whatever starts the watch, such as cron, has already waited one interval
		wait -= w.opts.Interval
	}
	if wait > 0 {
		t.due = h.Probes[len(h.Probes)-1].Time.Add(jittered(wait))
	}
	return t
}

// probeTargets probes targets as they fall due, until planCtx ends or, with Once, it has tried each.
// A probe that has begun goes on until ctx ends.
func (w *watcher) probeTargets(ctx, planCtx context.Context, targets []*target) {
	byHost := map[string][]*target{}
	for _, t := range targets {
		host := hostOf(t.URL)
		byHost[host] = append(byHost[host], t)
	}
	var hosts sync.WaitGroup
	for host, queue := range byHost {
		hosts.Go(func() { w.probeHost(ctx, planCtx, host, queue) })
	}
	hosts.Wait()
}

// probeHost is probeTargets for the targets of one host, which it probes one at a time.
func (w *watcher) probeHost(ctx, planCtx context.Context, host string, queue []*target) {
	const (
		maxPauseForOnce = 2 * time.Minute
		maxTries        = 3 // in a row, for a probe that fails because the host asks for a pause
	)
	byDue := func(a, b *target) int { return a.due.Compare(b.due) }
	slices.SortStableFunc(queue, byDue)
	for len(queue) > 0 {
		pause := time.Until(w.transport.pausedUntil(host))
		if w.opts.Once && pause > maxPauseForOnce {
			for _, t := range queue {
				w.report(Progress{Subject: t.Subject, Outcome: Deferred})
			}
			return
		}
		t := queue[0]
		queue = queue[1:]
		slept := delay.Sleep(planCtx, max(pause, time.Until(t.due)))
		if !slept {
			return
		}
		if err := w.pacer.acquire(planCtx); err != nil {
			return
		}
		began := time.Now()
		// A probe needs a large stack. In a goroutine of its own, that is not kept while thousands of hosts wait.
		var progress Progress
		var probing sync.WaitGroup
		probing.Go(func() { progress = w.probeRemote(ctx, t) })
		probing.Wait()
		w.pacer.release()
		if ctx.Err() != nil {
			return
		}

		t.tries++
		t.reschedule(w.opts.Interval, progress.Outcome == Failed)
		throttled := progress.Outcome == Failed && w.transport.pausedUntil(host).After(began)
		if throttled && t.tries < maxTries {
			t.due = time.Now() // or when the pause ends
		} else {
			t.tries = 0
			w.report(progress)
			if w.opts.Once {
				continue
			}
		}
		i, _ := slices.BinarySearchFunc(queue, t, byDue)
		queue = slices.Insert(queue, i, t)
	}
}

// probeRemote probes a remote of the registry, and queues what it finds for the ledger.
// If ctx ends meanwhile it records nothing, since that failure is not the server's.
func (w *watcher) probeRemote(ctx context.Context, t *target) Progress {
	seen, err := launch.Remote(t.URL, t.sse).Probe(ctx, probe.Options{
		Timeout:   w.opts.Timeout + w.throttleAllowance(),
		Transport: &meteredTransport{next: w.transport},
	})
	if t.recorded != nil {
		<-t.recorded // judge needs the index to have the previous probe
	}
	if ctx.Err() != nil {
		return Progress{}
	}
	entry := evidence.Probe{Command: evidence.WatchCommand, Server: t.Name, URL: t.URL}
	if err != nil {
		entry.Error = err.Error()
		t.recorded = w.enqueue([]evidence.Payload{entry})
		return Progress{Subject: t.Subject, Outcome: Failed, Err: err}
	}
	entries, outcome, err := w.judge(t.Subject, entry.WithSurface(seen), seen)
	if err != nil {
		w.abort(err)
	}
	t.recorded = w.enqueue(entries)
	return Progress{Subject: t.Subject, Outcome: outcome}
}
