package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/state"
)

// WatchOptions says what to probe, and how.
type WatchOptions struct {
	// Project is the directory whose servers are watched. If it is empty, those of the registry are.
	Project string
	Configs []string
	Names   []string // or else all
	Once    bool

	Interval, Gap, Timeout time.Duration
	Rate                   float64 // requests a second, to all hosts together
	UserAgent              string
	OptOut                 string // a file, in place of the one in the state directory
	AllowPrivate           bool
	Webhook                *Webhook

	// Alert shows one. Calls to it and to Progress do not overlap with themselves.
	Alert    func(Alert) error
	Progress func(Progress)
	Log      *slog.Logger

	transport http.RoundTripper               // in place of the network
	store     func(...evidence.Payload) error // in place of appending to the ledger
}

// Outcome is how one server's turn went.
type Outcome string

// The outcomes.
const (
	New       Outcome = "new"
	Unchanged Outcome = "unchanged" // it declares its baseline
	Changed   Outcome = "changed"
	// StillChanged is for a change that an earlier turn saw, and that nobody has approved since.
	StillChanged Outcome = "still changed"
	// Flagged is for a finding that no change of the server has brought, such as one of a newer rule.
	Flagged  Outcome = "flagged"
	Failed   Outcome = "failed"
	Deferred Outcome = "deferred" // it is backing off, or its host has asked for a pause
	OptedOut Outcome = "opted out"
)

// Progress is the end of one server's turn.
type Progress struct {
	Subject
	Outcome Outcome
	Err     error
	Total   int // of the servers that are watched

	began time.Time
}

// WatchResult is how a watch has ended.
type WatchResult struct {
	Outcomes map[Outcome]int
	// Open are the servers that have a SECURITY or IDENTITY finding which wakes a person, and which nobody has accepted.
	Open []Subject
	// Undelivered is why alerts are still owed.
	Undelivered error
	// Unrecorded is why the ledger lacks some of what was seen.
	Unrecorded error
}

type watcher struct {
	WatchOptions
	*Monitor
	recorder  *recorder
	project   string // its root
	manners   *manners
	admission *admission
	waiting   []finding.Finding // the notes that logWaiting has told of
	fail      context.CancelCauseFunc
	queue     chan batch
	couriers  []*courier
	listings  map[string]listing // by name, as of the plan

	telling sync.Mutex
	tally   WatchResult
	watched []Subject
}

// Watch probes until ctx ends, or with Once until each server has had its turn.
func (m *Monitor) Watch(ctx context.Context, opts WatchOptions) (WatchResult, error) {
	w := &watcher{WatchOptions: opts, Monitor: m, queue: make(chan batch, maxRunning), tally: WatchResult{Outcomes: map[Outcome]int{}}}
	w.recorder = &recorder{monitor: m, log: opts.Log, store: opts.store}
	if opts.store == nil {
		w.recorder.store = func(p ...evidence.Payload) error { return m.ledger.Append(context.WithoutCancel(ctx), p...) }
	}
	watch := w.watchRegistry
	if opts.Project != "" {
		g, err := gate.Open(opts.Project, gate.Options{State: m.state, Configs: opts.Configs})
		if err != nil {
			return WatchResult{}, err
		}
		w.project, watch = g.Root(), w.watchProject
	}
	unlock, err := w.lock()
	if err != nil {
		return WatchResult{}, err
	}
	defer unlock()
	if err := m.read(ctx, func(*fold) {}); err != nil { // without the baselines, every server would be new
		return WatchResult{}, err
	}
	work, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w.fail = fail
	w.prepare(work)

	finish := w.startDelivery(work)
	var recorder sync.WaitGroup
	recorder.Go(w.keepRecords)
	if err := watch(work); err != nil {
		fail(err)
	}
	close(w.queue)
	recorder.Wait()
	w.tally.Undelivered = finish()
	w.recorder.keep()
	w.tally.Unrecorded = w.recorder.unrecorded()
	if ctx.Err() == nil && work.Err() != nil {
		return w.tally, context.Cause(work)
	}
	if w.project == "" {
		w.recorder.view(w.countOpen)
	}
	return w.tally, nil
}

// lock keeps out a second watch, which would double the rate and the alerts.
func (w *watcher) lock() (unlock func(), _ error) {
	unlock, err := state.TryLock(filepath.Join(filepath.Dir(w.ledger.Path()), "watch-"+digest(w.project)))
	if errors.Is(err, state.ErrLocked) {
		return nil, fmt.Errorf("another watch of %s is running", cmp.Or(w.project, "the registry"))
	}
	if err != nil { // the state directory has no room, which the recorder will say: an alert twice is better than none
		unlock = func() {}
	}
	return unlock, nil
}

func (w *watcher) prepare(ctx context.Context) {
	limit := rate.NewLimiter(rate.Limit(w.Rate), 1)
	w.admission = &admission{requests: limit, door: make(chan struct{}, 1), running: make(chan struct{}, maxRunning)}
	w.manners = &manners{
		watch: ctx, next: w.transport, agent: w.UserAgent, gap: w.Gap, began: time.Now(), limit: limit, hosts: map[string]*host{},
		paused: func(host string, until time.Time) {
			w.recorder.keep([]evidence.Payload{evidence.Pause{Host: host, Until: until.UTC()}})
		},
	}
	if w.transport == nil {
		w.manners.next = newTransport(w.AllowPrivate || w.project != "") // a person has approved a project's addresses
	}
}

// refresh takes note of the opt-outs and the pauses that there are now.
func (w *watcher) refresh() error {
	list, err := readOptOuts(cmp.Or(w.OptOut, filepath.Join(filepath.Dir(w.ledger.Path()), "opt-out.txt")))
	if err != nil && (w.OptOut != "" || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	w.manners.optOuts.Store(list)
	w.recorder.view(func(f *fold) {
		for host, until := range f.Pauses {
			w.manners.pause(host, until)
		}
	})
	return nil
}

func (w *watcher) tell(p Progress) {
	w.telling.Lock()
	defer w.telling.Unlock()
	w.tally.Outcomes[p.Outcome]++
	p.Total = len(w.watched)
	w.Progress(p)
}

func (w *watcher) countOpen(f *fold) {
	for _, s := range w.watched {
		if d := f.Dossiers[s.ID()]; d != nil && d.hasOpenAlert() {
			w.tally.Open = append(w.tally.Open, s)
		}
	}
}
