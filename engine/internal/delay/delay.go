// Package delay paces requests: [RetryAfter] reads how long a server wants a client to wait, and [Sleep] waits
// until that time is up or a context ends.
package delay

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// Sleep waits for d, and reports whether all of it passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// RetryAfter returns the wait that a response's Retry-After header asks for, and whether it has a valid one.
// A Duration ends at 292 years, so the wait ends in a year that the ledger can write.
func RetryAfter(h http.Header) (wait time.Duration, ok bool) {
	text := h.Get("Retry-After")
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err == nil || errors.Is(err, strconv.ErrRange) { // out of range, seconds is the largest value
		return time.Duration(seconds) * time.Second, true
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	if sent, err := http.ParseTime(h.Get("Date")); err == nil { // the server's clock may be behind
		wait = until.Sub(sent)
	}
	return max(0, wait, time.Until(until)), true
}
