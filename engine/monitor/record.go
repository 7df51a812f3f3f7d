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

// recorder is a watch's way to the ledger. While the ledger cannot be used, as on a full disk,
// the recorder folds entries in memory, so that the watch goes on and repeats no alert.
type recorder struct {
	monitor *Monitor
	store   func(...evidence.Payload) error
	log     *slog.Logger

	writing sync.Mutex // taken before mu
	backlog []evidence.Payload

	mu       sync.Mutex
	draft    *fold                            // the ledger with what it has not taken; nil while it takes all
	surfaces map[surface.Hash]surface.Surface // those in the backlog
	failure  error                            // why there is a draft
	warned   time.Time
}

// view calls use with all that the watch knows, including what others have added to the ledger.
func (r *recorder) view(use func(*fold)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draft == nil {
		err := r.monitor.read(context.Background(), use)
		if err == nil {
			return
		}
		r.startDraft(err)
	}
	use(r.draft)
}

// peek is view without a reading of the ledger.
func (r *recorder) peek(use func(*fold)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draft != nil {
		use(r.draft)
		return
	}
	r.monitor.mu.Lock()
	defer r.monitor.mu.Unlock()
	use(&r.monitor.fold)
}

// keep adds the backlog and some groups of entries to the ledger, all or none.
func (r *recorder) keep(groups ...[]evidence.Payload) {
	r.writing.Lock()
	defer r.writing.Unlock()
	entries := slices.Concat(groups...)
	if len(r.backlog)+len(entries) == 0 {
		return
	}
	err := r.store(slices.Concat(r.backlog, entries)...)
	stored := err == nil

	r.mu.Lock()
	defer r.mu.Unlock()
	if stored {
		r.backlog, r.surfaces = nil, nil
		err = r.monitor.read(context.Background(), func(*fold) {})
	}
	if err == nil {
		r.draft, r.failure = nil, nil
		return
	}
	if r.draft == nil {
		r.startDraft(err)
	}
	for _, entry := range entries {
		r.draft.Head.Seq++
		r.draft.apply(attempt{Seq: r.draft.Head.Seq, Time: time.Now()}, entry)
	}
	for _, group := range groups {
		if !stored && slices.ContainsFunc(group, irreplaceable) {
			r.hold(group)
		}
	}
}

// irreplaceable reports whether an entry says what no later probe can. Only groups
// with such an entry wait for room, so that a long outage does not fill the memory.
func irreplaceable(entry evidence.Payload) bool {
	switch entry.(type) {
	case Alert, evidence.Delivery, evidence.Baseline, evidence.Pause:
		return true
	default:
		return false
	}
}

// hold needs both locks held.
func (r *recorder) hold(group []evidence.Payload) {
	r.backlog = append(r.backlog, group...)
	if r.surfaces == nil {
		r.surfaces = map[surface.Hash]surface.Surface{}
	}
	for _, entry := range group {
		if s, ok := entry.(evidence.Surface); ok {
			r.surfaces[s.Root] = s.Surface
		}
	}
}

// startDraft needs r.mu held.
func (r *recorder) startDraft(cause error) {
	r.monitor.mu.Lock()
	text, err := json.Marshal(&r.monitor.fold, jsontext.AllowInvalidUTF8(true))
	r.monitor.mu.Unlock()
	draft := emptyFold()
	if err == nil {
		err = json.Unmarshal(text, &draft, jsontext.AllowInvalidUTF8(true))
	}
	r.draft, r.failure = &draft, errors.Join(cause, err)
	// A disk that is nearly full takes some entries and not others, and that is one outage.
	if time.Since(r.warned) > 24*time.Hour {
		r.warned = time.Now()
		r.log.Error("history is not being kept", "error", r.failure, "hint",
			"free space in the state directory, or mend it; alerts go on, and a running watch records them then")
	}
}

// unrecorded returns why the ledger lacks what the watch has last seen, or nil.
func (r *recorder) unrecorded() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

func (r *recorder) surface(root surface.Hash) (surface.Surface, error) {
	r.mu.Lock()
	s, held := r.surfaces[root]
	r.mu.Unlock()
	if held {
		return s, nil
	}
	return r.monitor.ledger.Surface(context.Background(), root)
}

// record queues entries, which go into the ledger together.
func (w *watcher) record(entries ...evidence.Payload) (done chan struct{}) {
	done = make(chan struct{})
	w.queue <- batch{entries, done}
	return done
}

type batch struct {
	entries []evidence.Payload
	done    chan struct{}
}

// keepRecords leaves the database free most of the time, for every other process.
func (w *watcher) keepRecords() {
	const rest = 100 * time.Millisecond
	for first := range w.queue {
		batches := []batch{first}
		for len(w.queue) > 0 && len(batches) < cap(w.queue) {
			batches = append(batches, <-w.queue)
		}
		var groups [][]evidence.Payload
		for _, b := range batches {
			groups = append(groups, b.entries)
		}
		w.recorder.keep(groups...)
		for _, b := range batches {
			close(b.done)
		}
		if slices.ContainsFunc(slices.Concat(groups...), isAlert) {
			w.announce()
		}
		time.Sleep(rest)
	}
}

func isAlert(entry evidence.Payload) bool {
	_, is := entry.(Alert)
	return is
}
