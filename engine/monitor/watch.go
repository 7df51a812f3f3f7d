package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/state"
)

// WatchOptions say what a watch probes, and how.
type WatchOptions struct {
	// Project is the directory whose servers are watched. If it is empty, the servers of the registry are.
	Project string
	Configs []string // config files to read besides the project's own
	Names   []string // the servers to watch, or nil for all
	Once    bool     // probe each server once, and return

	Interval     time.Duration // between two probes of one server
	Gap          time.Duration // between two requests to one host
	Timeout      time.Duration // for a probe of the registry, besides the time that its requests are throttled
	Rate         float64       // requests a second, to all hosts together
	UserAgent    string
	OptOut       string   // the file of opt-outs, if not the one in the state directory
	AllowPrivate bool     // let the registry's URLs lead to private and loopback addresses
	Webhook      *Webhook // or nil

	// Alert shows an alert to the user. Calls do not overlap.
	Alert func(Alert) error
	// Progress is told how each server has fared. Calls do not overlap.
	Progress func(Progress)
	Log      *slog.Logger

	// For tests.
	transport http.RoundTripper               // in place of the network
	store     func(...evidence.Payload) error // in place of appending to the ledger
}

// Outcome is how one server has fared in one round of a watch.
type Outcome string

// The outcomes.
const (
	New          Outcome = "new"           // it was probed for the first time
	Unchanged    Outcome = "unchanged"     // it declares its baseline
	Changed      Outcome = "changed"       // it has changed since the last probe
	StillChanged Outcome = "still changed" // an earlier probe saw a change, which nobody has approved
	Flagged      Outcome = "flagged"       // it has a finding that no change has brought, such as one of a newer rule
	Failed       Outcome = "failed"        // the probe failed
	Deferred     Outcome = "deferred"      // it was not probed, because of a backoff or its host's Retry-After
	OptedOut     Outcome = "opted out"     // it was not probed, because it is among the opt-outs
)

// Progress reports the outcome for one server.
type Progress struct {
	Subject
	Outcome Outcome
	Err     error // set if Outcome is Failed
	Total   int   // how many servers are watched
}

// WatchResult is how a watch has ended.
type WatchResult struct {
	Outcomes map[Outcome]int
	// Open are the servers with an alert whose findings nobody has accepted.
	Open []Subject
	// Undelivered is why some alerts have not reached a sink, or nil.
	Undelivered error
	// Unrecorded is why the ledger lacks some of what was seen, or nil.
	Unrecorded error
}

// watcher is one call of [Monitor.Watch].
type watcher struct {
	opts    WatchOptions
	monitor *Monitor
	project string                  // the project's root, or "" for the registry
	abort   context.CancelCauseFunc // ends the watch with an error

	recorder  *recorder
	batches   chan batch // to writeBatches
	transport *throttledTransport
	pacer     *probePacer
	senders   []*alertSender

	// These change only while no probe is running.
	watched     []Subject
	siblings    map[string]siblings // by name, for the registry
	loggedNotes []finding.Finding   // see logWaiting

	progressMu sync.Mutex // guards result.Outcomes
	result     WatchResult
}

// Watch probes servers and delivers alerts until ctx ends or, with [WatchOptions.Once], until it has tried each server.
// Before it returns, it records all that it has seen, even if ctx has ended.
func (m *Monitor) Watch(ctx context.Context, opts WatchOptions) (WatchResult, error) {
	var root string
	if opts.Project != "" {
		g, err := gate.Open(opts.Project, gate.Options{State: m.state, Configs: opts.Configs})
		if err != nil {
			return WatchResult{}, err
		}
		root = g.Root()
	}
	unlock, err := m.lockWatch(root)
	if err != nil {
		return WatchResult{}, err
	}
	defer unlock()
	// A watch outlives a ledger that fails later. But without the baselines, every server would look new.
	if err := m.read(ctx, nil); err != nil {
		return WatchResult{}, err
	}

	watchCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w := m.newWatcher(watchCtx, opts, root)
	w.abort = abort
	w.run(watchCtx)
	if ctx.Err() == nil && watchCtx.Err() != nil {
		return w.result, context.Cause(watchCtx)
	}
	if root == "" {
		w.recorder.read(w.collectOpenAlerts)
	}
	return w.result, nil
}

// lockWatch keeps out a second watch of the same servers, which would double the rate and the alerts.
func (m *Monitor) lockWatch(root string) (unlock func(), _ error) {
	unlock, err := state.TryLock(m.path("watch-" + digest(root)))
	if errors.Is(err, state.ErrLocked) {
		return nil, fmt.Errorf("another watch of %s is running", cmp.Or(root, "the registry"))
	}
	if err != nil {
		// The state directory has no room, which the recorder will report. An alert twice is better than none.
		unlock = func() {}
	}
	return unlock, nil
}

func (m *Monitor) newWatcher(ctx context.Context, opts WatchOptions, root string) *watcher {
	rec := newRecorder(ctx, m, opts)
	limiter := rate.NewLimiter(rate.Limit(opts.Rate), 1)
	network := opts.transport
	if network == nil {
		network = newTransport(opts.AllowPrivate || root != "") // a person has approved a project's addresses
	}
	return &watcher{
		opts:     opts,
		monitor:  m,
		project:  root,
		recorder: rec,
		batches:  make(chan batch, maxRunningProbes),
		pacer:    newProbePacer(limiter),
		result:   WatchResult{Outcomes: map[Outcome]int{}},
		transport: &throttledTransport{
			next:      network,
			userAgent: opts.UserAgent,
			gap:       opts.Gap,
			limiter:   limiter,
			started:   time.Now(),
			watchCtx:  ctx,
			hosts:     map[string]*hostState{},
			onPause: func(host string, until time.Time) {
				rec.write([]evidence.Payload{evidence.Pause{Host: host, Until: until.UTC()}})
			},
		},
	}
}

// run probes until the watch is over, and then records and delivers what is left.
func (w *watcher) run(ctx context.Context) {
	finishDelivery := w.startDelivery(ctx)
	var writer sync.WaitGroup
	writer.Go(w.writeBatches)

	watch := w.watchRegistry
	if w.project != "" {
		watch = w.watchProject
	}
	if err := watch(ctx); err != nil {
		w.abort(err)
	}

	close(w.batches)
	writer.Wait()
	w.result.Undelivered = finishDelivery()
	w.recorder.write() // a last try for the backlog
	w.result.Unrecorded = w.recorder.failure()
}

// reloadLimits gives the transport the opt-outs and the pauses that there are now.
func (w *watcher) reloadLimits() error {
	list, err := readOptOuts(cmp.Or(w.opts.OptOut, w.monitor.path("opt-out.txt")))
	if w.opts.OptOut == "" && errors.Is(err, fs.ErrNotExist) {
		list = new(optOuts)
	} else if err != nil {
		return err
	}
	w.transport.optOuts.Store(list)
	w.recorder.read(func(idx *index) {
		for host, until := range idx.Pauses {
			w.transport.pause(host, until)
		}
	})
	return nil
}

// throttleAllowance is how long the requests of one probe may be held back in all. It is added to the probe's timeout.
func (w *watcher) throttleAllowance() time.Duration {
	const requestsPerProbe = 30
	return requestsPerProbe * (w.opts.Gap + time.Duration(float64(time.Second)/w.opts.Rate))
}

// report counts an outcome, and passes it to [WatchOptions.Progress].
func (w *watcher) report(p Progress) {
	w.progressMu.Lock()
	defer w.progressMu.Unlock()
	w.result.Outcomes[p.Outcome]++
	p.Total = len(w.watched)
	w.opts.Progress(p)
}

func (w *watcher) collectOpenAlerts(idx *index) {
	for _, s := range w.watched {
		if h := idx.get(s); h != nil && h.hasOpenAlert() {
			w.result.Open = append(w.result.Open, s)
		}
	}
}
