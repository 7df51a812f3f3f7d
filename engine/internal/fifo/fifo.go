// Package fifo is a bounded queue whose writers never wait, for the places where one stalled peer must not stall
// another. When a [Queue] is full, [Queue.Put] refuses the item, and the writer decides what follows.
package fifo

import (
	"context"
	"sync"
	"time"
)

// Queue holds items up to a total size. It has one reader at a time.
type Queue[T any] struct {
	ready chan struct{} // wakes the reader

	mu    sync.Mutex
	items []sized[T]
	room  int // the limit, less the sizes of the items
}

type sized[T any] struct {
	item T
	size int
}

// New returns a queue that holds items whose sizes add up to at most limit.
func New[T any](limit int) *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1), room: limit} }

// Put adds an item, and reports whether there was room. There always is for one of size zero.
func (q *Queue[T]) Put(item T, size int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if size > q.room {
		return false
	}
	q.items = append(q.items, sized[T]{item, size})
	q.room -= size
	select {
	case q.ready <- struct{}{}:
	default:
	}
	return true
}

// Len returns the number of items.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}

// Drain calls use for each item, until ctx has ended and no item is left. It pauses before each burst of items,
// which leaves the processor to the writer, and spares a busy writer from waking the reader for every item.
func (q *Queue[T]) Drain(ctx context.Context, pause time.Duration, use func(T)) {
	for {
		item, err := q.Take(ctx)
		if err != nil {
			return
		}
		time.Sleep(pause)
		more := true
		for more {
			use(item)
			item, more = q.Poll()
		}
	}
}

// Poll removes the oldest item, if there is one.
func (q *Queue[T]) Poll() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == 0 {
		return item, false
	}
	first := q.items[0]
	q.items[0] = sized[T]{} // lets the item be collected
	q.items = q.items[1:]
	q.room += first.size
	return first.item, true
}

// Take removes the oldest item, and waits for one if the queue is empty. It fails only once ctx has ended and no
// item is left.
func (q *Queue[T]) Take(ctx context.Context) (T, error) {
	for {
		item, ok := q.Poll()
		if ok {
			return item, nil
		}
		select {
		case <-q.ready:
		case <-ctx.Done():
			return item, context.Cause(ctx)
		}
	}
}
