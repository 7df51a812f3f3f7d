package monitor

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/internal/evidence"
)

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
		batches, entries := []batch{first}, first.entries
		for len(w.queue) > 0 && len(batches) < cap(w.queue) {
			b := <-w.queue
			batches, entries = append(batches, b), append(entries, b.entries...)
		}
		err := w.ledger.Append(entries...)
		if err == nil {
			err = w.read(func(*fold) {})
		}
		if err != nil {
			w.fail(err)
		}
		for _, b := range batches {
			close(b.done)
		}
		if slices.ContainsFunc(entries, func(p evidence.Payload) bool { _, is := p.(Alert); return is }) {
			w.announce()
		}
		time.Sleep(rest)
	}
}
