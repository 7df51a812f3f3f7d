// Package fifo is a queue whose writers never wait, for the places where one
// stalled peer must not stall another.
package fifo

import (
	"context"
	"sync"
	"time"
)

// Queue holds items up to a total size. It has one reader at a time.
type Queue[T any] struct {
	ready chan struct{}

	mu    sync.Mutex
	items []sized[T]
	room  int
}

type sized[T any] struct {
	item T
	size int
}

// New returns a queue that holds up to limit.
func New[T any](limit int) *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1), room: limit} }

// Put adds an item, and reports whether there was room. There always is for one of size zero.
func (q *Queue[T]) Put(item T, size int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if size > q.room {
		return false
	}
	q.items, q.room = append(q.items, sized[T]{item, size}), q.room-size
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

// Drain hands over each item until ctx has ended and none is left. It rests before each
// burst, which leaves the processor to the writer, and spares a busy one from waking it again.
func (q *Queue[T]) Drain(ctx context.Context, rest time.Duration, use func(T)) {
	for item, err := q.Take(ctx); err == nil; item, err = q.Take(ctx) {
		time.Sleep(rest)
		for more := true; more; item, more = q.Poll() {
			use(item)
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
	q.items[0] = sized[T]{}
	q.items, q.room = q.items[1:], q.room+first.size
	return first.item, true
}

// Take waits for the oldest item.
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
