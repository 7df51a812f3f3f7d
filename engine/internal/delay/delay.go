// Package delay waits between requests, and reads how long a server wants that to be.
package delay

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// Sleep reports whether the time has passed before ctx ended.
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

// RetryAfter reads Retry-After. A Duration ends at 292 years, so a pause ends in a year that the ledger can write.
func RetryAfter(h http.Header) (wait time.Duration, asked bool) {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	if sent, err := http.ParseTime(h.Get("Date")); err == nil { // its clock may be behind
		wait = until.Sub(sent)
	}
	return max(0, wait, time.Until(until)), true
}
