package serve

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, maxWait = 10 * time.Second, time.Second
		computed := 0
		r := cache[int]{maxWait: maxWait, compute: func() (int, bool) {
			time.Sleep(cost)
			computed++
			return computed, computed != 3
		}}
		for _, step := range []struct {
			what        string
			after, wait time.Duration
			want        int
		}{
			{"the first is waited for", 0, cost, 1},
			{"it is kept", ttlFactor*cost - 1, 0, 1},
			{"the next is not waited for long", 1, maxWait, 1},
			{"nor again", 0, 0, 1},
			{"it arrives", cost, 0, 2},
			{"a very old one is not given", ttlFactor*cost + maxStale, cost, 3},
			{"a failure is not kept", 0, maxWait, 3},
			{"it passes", cost, 0, 4},
		} {
			time.Sleep(step.after)
			began := time.Now()
			if got := r.get(); got != step.want || time.Since(began) != step.wait {
				t.Errorf("%s: got %d after %s, want %d after %s", step.what, got, time.Since(began), step.want, step.wait)
			}
		}
	})
}
