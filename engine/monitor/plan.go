package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/internal/hint"
)

// replan is how soon a watch follows a sync, or a change to the opt-outs.
const replan = 10 * time.Minute

func (w *watcher) watchRegistry(ctx context.Context) error {
	scheduled := map[string]*target{}
	for first := true; ctx.Err() == nil; first = false {
		targets, err := w.plan(ctx, scheduled, first)
		switch {
		case err != nil && first:
			return err
		case err != nil: // nobody is probed under a list that cannot be read
			w.Log.Error("failed to plan the next probes", "error", err)
		case w.Once:
			w.sweep(ctx, ctx, targets)
			return nil
		}
		plan, cancel := context.WithTimeout(ctx, replan)
		w.sweep(ctx, plan, targets)
		<-plan.Done()
		cancel()
	}
	return nil
}

// listed returns the servers to watch. It takes only their remotes: a package is never run.
func (w *watcher) listed(ctx context.Context) ([]mirror.Server, error) {
	all, err := w.catalogue.Servers(ctx)
	if err == nil && len(all) == 0 {
		err = hint.New("the catalogue of the registry is empty", `run "sentinel sync"`)
	}
	if err != nil || w.Names == nil {
		return all, err
	}
	for _, name := range w.Names {
		switch i := slices.IndexFunc(all, func(s mirror.Server) bool { return s.Name == name }); {
		case i < 0:
			return nil, hint.With(fmt.Errorf("neither the project nor the catalogue has a server named %q", name), `run "sentinel sync"`)
		case all[i].Status == mirror.Deleted:
			return nil, fmt.Errorf("%s has been deleted from the registry", name)
		case !slices.ContainsFunc(all[i].Remotes, func(r mirror.Remote) bool { return r.Open }):
			return nil, hint.With(fmt.Errorf("%s has no remote that needs no credential, and a package from the registry is never run", name), "add it to a project, approve it, and watch that")
		}
	}
	return slices.DeleteFunc(all, func(s mirror.Server) bool { return !slices.Contains(w.Names, s.Name) }), nil
}

// plan returns the targets, which keep their places in scheduled.
func (w *watcher) plan(ctx context.Context, scheduled map[string]*target, first bool) (targets []*target, _ error) {
	servers, err := w.listed(ctx)
	if err := errors.Join(err, w.refresh()); err != nil {
		return nil, err
	}
	listed, skipped := map[string]bool{}, []Progress{}
	w.watched = nil
	w.recorder.view(func(f *fold) {
		w.listings = listingsOf(servers, f)
		for _, server := range servers {
			for _, remote := range server.Remotes {
				s := Subject{Name: server.Name, URL: remote.URL}
				id, again := s.ID(), listed[s.ID()]
				if listed[id] = true; again || !remote.Open || server.Status == mirror.Deleted {
					continue
				}
				if scheduled[id] == nil {
					scheduled[id] = w.schedule(s, f.Dossiers[id])
				}
				t := scheduled[id]
				switch t.sse, w.watched = remote.Type == "sse", append(w.watched, s); {
				case w.manners.optOuts.Load().has(s):
					skipped = append(skipped, Progress{Subject: s, Outcome: OptedOut})
				case w.Once && time.Now().Before(t.due):
					skipped = append(skipped, Progress{Subject: s, Outcome: Deferred})
				default:
					targets = append(targets, t)
				}
			}
		}
	})
	for i := 0; first && i < len(skipped); i++ {
		w.tell(skipped[i])
	}
	return targets, nil
}

// schedule goes on from the ledger, so that a restart probes nobody early.
func (w *watcher) schedule(s Subject, d *dossier) *target {
	t := &target{Subject: s}
	if d == nil || len(d.Probes) == 0 {
		return t
	}
	t.failures = d.Failures
	wait := backoff(w.Interval, d.Failures)
	switch {
	case w.Once && w.Names != nil:
		wait = 0
	case w.Once: // whatever starts it has waited one interval
		wait -= w.Interval
	}
	if wait > 0 {
		t.due = d.Probes[len(d.Probes)-1].Time.Add(jittered(wait))
	}
	return t
}
