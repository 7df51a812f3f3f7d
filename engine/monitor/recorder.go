package monitor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// recorder is a watch's access to the ledger and the index. It never fails. While the ledger cannot be used, as on a
// full disk, it applies entries to a copy of the index in memory, so that the watch goes on and repeats no alert.
type recorder struct {
	monitor *Monitor
	store   func(...evidence.Payload) error
	log     *slog.Logger
	// ctx is never cancelled, so that an interrupt loses no probe or alert.
	// The database's own timeout bounds every wait.
	ctx context.Context

	writeMu sync.Mutex         // taken before mu; it guards backlog
	backlog []evidence.Payload // entries that wait for the ledger to work again

	mu       sync.Mutex
	fallback *index                           // the copy in memory; nil while the ledger works
	cause    error                            // why there is a fallback
	surfaces map[surface.Hash]surface.Surface // the surfaces in the backlog
	warned   time.Time
}

func newRecorder(ctx context.Context, m *Monitor, opts WatchOptions) *recorder {
	r := &recorder{
		monitor:  m,
		store:    opts.store,
		log:      opts.Log,
		ctx:      context.WithoutCancel(ctx),
		surfaces: map[surface.Hash]surface.Surface{},
	}
	if r.store == nil {
		r.store = func(entries ...evidence.Payload) error { return m.ledger.Append(r.ctx, entries...) }
	}
	return r
}

// read calls use with all that the watch knows, including what other processes have added to the ledger.
func (r *recorder) read(use func(*index)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fallback == nil {
		err := r.monitor.read(r.ctx, use)
		if err == nil {
			return
		}
		r.startFallback(err)
	}
	use(r.fallback)
}

// refresh takes in what other processes have added to the ledger.
func (r *recorder) refresh() { r.read(func(*index) {}) }

// history returns a copy of the parts of a subject's history that judging a probe needs.
// It does not read the ledger, which would be too slow for every probe.
func (r *recorder) history(s Subject) *serverHistory {
	r.mu.Lock()
	defer r.mu.Unlock()
	idx := r.fallback
	if idx == nil {
		r.monitor.mu.Lock()
		defer r.monitor.mu.Unlock()
		idx = r.monitor.index
	}
	h := idx.get(s)
	if h == nil {
		return &serverHistory{Subject: s}
	}
	return &serverHistory{
		Subject:     s,
		Judged:      h.Judged,
		Rules:       h.Rules,
		Baseline:    h.Baseline,
		BaselineURL: h.BaselineURL,
		SiblingURLs: h.SiblingURLs,
		SiblingRoot: h.SiblingRoot,
		Open:        slices.Clone(h.Open),
		Accepted:    slices.Clone(h.Accepted),
		Alerted:     slices.Clone(h.Alerted),
	}
}

// surface returns the surface with this root, from the backlog or the ledger.
func (r *recorder) surface(root surface.Hash) (surface.Surface, error) {
	r.mu.Lock()
	s, inBacklog := r.surfaces[root]
	r.mu.Unlock()
	if inBacklog {
		return s, nil
	}
	return r.monitor.ledger.Surface(r.ctx, root)
}

// failure returns why the ledger lacks what the watch has last seen, or nil.
func (r *recorder) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cause
}

// write appends the backlog and some groups of entries to the ledger, all or none, and updates the index.
// The entries of one group make sense only together.
func (r *recorder) write(groups ...[]evidence.Payload) {
	r.writeMu.Lock()
	defer r.writeMu.Unlock()
	entries := slices.Concat(groups...)
	if len(r.backlog)+len(entries) == 0 {
		return
	}
	err := r.store(slices.Concat(r.backlog, entries)...)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.applyToFallback(entries, err)
		for _, group := range groups {
			if slices.ContainsFunc(group, isIrreplaceable) {
				r.addToBacklog(group)
			}
		}
		return
	}
	r.backlog = nil
	clear(r.surfaces)
	if err := r.monitor.read(r.ctx, nil); err != nil {
		r.applyToFallback(entries, err)
		return
	}
	r.fallback = nil
	r.cause = nil
}

// isIrreplaceable reports whether an entry says what no later probe can. Only groups
// with such an entry go into the backlog, so that a long outage does not fill the memory.
func isIrreplaceable(entry evidence.Payload) bool {
	switch entry.(type) {
	case Alert, evidence.Delivery, evidence.Baseline, evidence.Pause:
		return true
	default:
		return false
	}
}

// addToBacklog keeps a group for a later write. The caller holds both mutexes.
func (r *recorder) addToBacklog(group []evidence.Payload) {
	r.backlog = append(r.backlog, group...)
	for _, entry := range group {
		if s, ok := entry.(evidence.Surface); ok {
			r.surfaces[s.Root] = s.Surface
		}
	}
}

// applyToFallback applies entries that cannot be written to the ledger, or read back from it. The caller holds r.mu.
func (r *recorder) applyToFallback(entries []evidence.Payload, cause error) {
	if r.fallback == nil {
		r.startFallback(cause)
	}
	for _, entry := range entries {
		r.fallback.Head.Seq++
		r.fallback.apply(position{Seq: r.fallback.Head.Seq, Time: time.Now()}, entry)
	}
}

// startFallback makes a deep copy of the monitor's index, and tells the user of the outage. The caller holds r.mu.
func (r *recorder) startFallback(cause error) {
	r.monitor.mu.Lock()
	text, err := json.Marshal(r.monitor.index, jsontext.AllowInvalidUTF8(true))
	r.monitor.mu.Unlock()
	r.fallback = newIndex()
	if err == nil {
		err = json.Unmarshal(text, r.fallback, jsontext.AllowInvalidUTF8(true))
	}
	r.cause = errors.Join(cause, err)
	// A disk that is nearly full takes some entries and not others, and that is one outage.
	if time.Since(r.warned) > 24*time.Hour {
		r.warned = time.Now()
		r.log.Error("history is not being kept", "error", r.cause, "hint",
			"free space in the state directory, or mend it; alerts go on, and a running watch records them then")
	}
}

// batch is a group of entries that waits to be written.
type batch struct {
	entries []evidence.Payload
	done    chan struct{}
}

// enqueue hands a group of entries to writeBatches, and returns a channel that is closed when the index has them.
func (w *watcher) enqueue(entries []evidence.Payload) <-chan struct{} {
	done := make(chan struct{})
	w.batches <- batch{entries: entries, done: done}
	return done
}

// writeBatches writes all the batches that wait in one transaction, until w.batches is closed.
// It rests between transactions, so that the database is free most of the time for other processes.
func (w *watcher) writeBatches() {
	const rest = 100 * time.Millisecond
	for first := range w.batches {
		waiting := []batch{first}
		for len(w.batches) > 0 && len(waiting) < cap(w.batches) {
			waiting = append(waiting, <-w.batches)
		}
		var groups [][]evidence.Payload
		for _, b := range waiting {
			groups = append(groups, b.entries)
		}
		w.recorder.write(groups...)
		for _, b := range waiting {
			close(b.done)
		}
		if slices.ContainsFunc(slices.Concat(groups...), isAlert) {
			w.wakeSenders()
		}
		time.Sleep(rest)
	}
}

func isAlert(entry evidence.Payload) bool {
	_, ok := entry.(Alert)
	return ok
}
