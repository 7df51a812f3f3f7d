package serve

import (
	"sync"
	"time"
)

// cache holds a value that is expensive to compute. The longer the computation takes, the longer its result is kept.
// At most one computation runs at a time.
type cache[T any] struct {
	// compute returns a new value. One that reports a transient failure is not cacheable, and expires at once.
	compute func() (value T, cacheable bool)
	// maxWait is how long a computation may run before get returns the expired value in its place.
	maxWait time.Duration

	mu      sync.Mutex
	value   *T
	expires time.Time
	started time.Time     // of the latest computation
	pending chan struct{} // closed when the running computation ends; nil if there is none
}

const (
	// ttlFactor is a value's lifetime, as a multiple of the time taken to compute it. So at most about a twentieth
	// of the time is spent computing, however many requests there are.
	ttlFactor = 20
	// maxStale is how long after it expired a value may still be returned.
	maxStale = 5 * time.Minute
)

// get returns the value, and starts a refresh if the value has expired.
func (c *cache[T]) get() T {
	c.mu.Lock()
	if c.pending == nil && !time.Now().Before(c.expires) {
		c.pending = make(chan struct{})
		c.started = time.Now()
		go c.refresh()
	}
	var timeout <-chan time.Time
	if c.value != nil && time.Since(c.expires) < maxStale {
		timeout = time.After(c.maxWait - time.Since(c.started))
	}
	pending := c.pending
	c.mu.Unlock()

	if pending != nil {
		select {
		case <-pending:
		case <-timeout:
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return *c.value
}

func (c *cache[T]) refresh() {
	value, cacheable := c.compute()
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.pending)
	c.pending = nil
	c.value = &value
	c.expires = time.Now()
	if cacheable {
		c.expires = c.expires.Add(ttlFactor * time.Since(c.started))
	}
}
