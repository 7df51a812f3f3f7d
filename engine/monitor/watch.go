package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/state"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/rules"
)

// Watch says what to probe, and how.
type Watch struct {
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
	Log      func(error)

	transport http.RoundTripper // in place of the network
}

// Outcome is how one server's turn went.
type Outcome string

// The outcomes.
const (
	New       Outcome = "new"
	Unchanged Outcome = "unchanged"
	Changed   Outcome = "changed"
	Failed    Outcome = "failed"
	Deferred  Outcome = "deferred" // it is backing off, or its host has asked for a pause
	OptedOut  Outcome = "opted out"
)

// Progress is the end of one server's turn.
type Progress struct {
	Subject
	Outcome Outcome
	Err     error
	Total   int // of the servers that are watched

	began time.Time
}

// Tally is how a watch has ended.
type Tally struct {
	Outcomes map[Outcome]int
	// Open are the servers that have a SECURITY or IDENTITY change which nobody has accepted.
	Open []Subject
	// Undelivered is why alerts are still owed.
	Undelivered error
}

type watcher struct {
	Watch
	*Monitor
	project   string // its root
	manners   *manners
	admission *admission
	fail      context.CancelCauseFunc
	queue     chan batch
	couriers  []*courier
	unlisted  map[string][]string     // by name, the IDs of the remotes that the registry has dropped
	elders    map[string]surface.Hash // by name, a baseline that there was when the plan was made

	telling sync.Mutex
	tally   Tally
	watched []Subject
}

// Watch probes until ctx ends, or with Once until each server has had its turn.
func (m *Monitor) Watch(ctx context.Context, opts Watch) (Tally, error) {
	w := &watcher{Watch: opts, Monitor: m, queue: make(chan batch, maxRunning), tally: Tally{Outcomes: map[Outcome]int{}}}
	watch := w.watchRegistry
	if opts.Project != "" {
		g, err := gate.Open(opts.Project, gate.Options{Configs: opts.Configs})
		if err != nil {
			return Tally{}, err
		}
		w.project, watch = g.Root(), w.watchProject
	}
	unlock, err := w.lock()
	if err != nil {
		return Tally{}, err
	}
	defer unlock()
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
	if ctx.Err() == nil && work.Err() != nil {
		return w.tally, context.Cause(work)
	}
	return w.tally, w.read(w.countOpen)
}

// lock keeps out a second watch, which would double the rate and the alerts.
func (w *watcher) lock() (unlock func(), _ error) {
	unlock, err := state.TakeTurn(filepath.Join(filepath.Dir(w.ledger.Path()), "watch-"+digest(w.project)))
	if errors.Is(err, state.ErrTaken) {
		err = fmt.Errorf("another watch of %s is running", cmp.Or(w.project, "the registry"))
	}
	return unlock, err
}

func (w *watcher) prepare(ctx context.Context) {
	limit := rate.NewLimiter(rate.Limit(w.Rate), 1)
	w.admission = &admission{requests: limit, door: make(chan struct{}, 1), running: make(chan struct{}, maxRunning)}
	w.manners = &manners{
		watch: ctx, next: w.transport, agent: w.UserAgent, gap: w.Gap, began: time.Now(), limit: limit, hosts: map[string]*host{},
		paused: func(host string, until time.Time) {
			if err := w.ledger.Append(evidence.Pause{Host: host, Until: until.UTC()}); err != nil {
				w.fail(err)
			}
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
	return w.read(func(f *fold) {
		for host, until := range f.Pauses {
			w.manners.pause(host, until)
		}
	})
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
		if d := f.Dossiers[s.ID()]; d != nil && d.worst(false) >= rules.Security {
			w.tally.Open = append(w.tally.Open, s)
		}
	}
}
