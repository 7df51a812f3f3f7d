package gate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// observe probes admitted servers, but none whose code is not what lock pins. lock is nil if the project has none.
// It returns the observations of those that answered, and reports the rest.
func (r *run) observe(ctx context.Context, lock *lockfile.Lock, admitted []*project.Server) []baseline.Observation {
	pending := r.newObservations(cmp.Or(lock, lockfile.New()), admitted)
	resolved := r.inParallel(pending, func(o *baseline.Observation) {
		o.Approval = approvalOf(lock, o.Server)
		// What the user typed out is not the locked server, even under its name.
		if lock != nil && isConfigured(o.Server) {
			o.Resolve(ctx, pin.AsWritten)
		}
	})
	r.noteUnpinned(resolved)
	var asPinned []baseline.Observation
	for _, o := range resolved {
		if o.Code != nil {
			if mismatch := baseline.PinMismatch(lock, o.Name, o.Pin); mismatch != nil {
				mismatch.Message += notStarted
				r.addAtConfig(o.Server, *mismatch)
				continue
			}
		}
		asPinned = append(asPinned, o)
	}
	return r.probeAll(ctx, asPinned)
}

// approvalOf returns the grounds on which a server is started outside a review. lock is nil if the project has none.
func approvalOf(lock *lockfile.Lock, s *project.Server) launch.Approval {
	switch {
	case !isConfigured(s):
		return launch.ByCommandLine()
	case lock == nil:
		return launch.WithoutLock()
	default:
		return launch.ByLock(lock)
	}
}

// newObservations returns an empty observation for each server, with the options for its probe.
func (r *run) newObservations(lock *lockfile.Lock, servers []*project.Server) []baseline.Observation {
	all := make([]baseline.Observation, len(servers))
	for i, s := range servers {
		all[i] = baselineOf(r.project, lock).NewObservation(s, r.opts.Timeout)
		all[i].Probe.Transport = r.opts.Transport
		if s.Launch.URL != "" {
			all[i].Probe.Timeout += time.Duration(len(servers)) * r.opts.Queueing
		}
		if r.opts.Resources != nil {
			all[i].Probe.Resources = *r.opts.Resources
		}
	}
	return all
}

// probeAll starts and probes the servers. It returns the observations of those that answered, and reports the rest.
func (r *run) probeAll(ctx context.Context, pending []baseline.Observation) []baseline.Observation {
	done := startProgress(r.opts.Progress, pending)
	observed := r.inParallel(pending, func(o *baseline.Observation) {
		defer done(o.Name)
		o.Start(ctx, launch.Options{State: r.opts.State})
	})
	for _, o := range observed {
		r.report.Checked = append(r.report.Checked, o.Name)
	}
	return observed
}

// inParallel takes one step for all observations at once. It returns those whose Err the step has not set,
// and reports the rest as unchecked.
func (r *run) inParallel(all []baseline.Observation, step func(*baseline.Observation)) []baseline.Observation {
	const maxParallel = 32 // most of a step is waiting
	var steps errgroup.Group
	steps.SetLimit(maxParallel)
	for i := range all {
		steps.Go(func() error {
			step(&all[i])
			return nil
		})
	}
	_ = steps.Wait() // each failure is in its observation, and hides no other result
	var succeeded []baseline.Observation
	for _, o := range all {
		if o.Err != nil {
			r.addUnchecked(o.Server, o.Err)
		} else {
			succeeded = append(succeeded, o)
		}
	}
	return succeeded
}

// startProgress tells show, if it is set, of the probes that begin. It returns the function to call as each ends.
func startProgress(show func(total int, waiting []string), pending []baseline.Observation) (done func(name string)) {
	if show == nil || len(pending) == 0 {
		return func(string) {}
	}
	var waiting []string
	for _, o := range pending {
		waiting = append(waiting, o.Name)
	}
	show(len(pending), waiting)
	var mu sync.Mutex
	return func(name string) {
		mu.Lock()
		defer mu.Unlock()
		waiting = slices.DeleteFunc(waiting, func(other string) bool { return other == name })
		show(len(pending), waiting)
	}
}

// noteUnpinned notes the servers that can change their code under an unchanged config.
func (r *run) noteUnpinned(resolved []baseline.Observation) {
	for _, o := range resolved {
		if o.Code == nil {
			continue
		}
		if part := o.Code.Unpinned(); part != "" {
			r.addUnpinned(o.Server, "code that it runs has no pin: "+part)
		} else if o.Code.Floats() {
			r.addUnpinned(o.Server, "its version floats, so clients run each new release before it is approved")
		}
	}
}

func (r *run) addUnpinned(s *project.Server, message string) {
	r.addAtConfig(s, finding.New(rules.Unpinned, s.Name, baseline.PinPath, "%s", message))
}
