package monitor

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/internal/ecosystem"
)

func TestASweepIsBoundByTheRateAlone(t *testing.T) {
	f := newField(t)
	f.list(t, 400, 100)
	for i := range 40 {
		f.Set(fmt.Sprint("/s", 10*i+i/10),
			[]ecosystem.Server{{Delay: 8 * time.Second}, {Delay: time.Hour}, {Status: 500}, {Legacy: true}}[i%4])
	}
	synctest.Test(t, func(t *testing.T) {
		tally, times := f.sweep(t), f.Requests()
		want(t, "the outcomes", tally.Outcomes, map[Outcome]int{New: 380, Failed: 20})
		want(t, "the most requests in a second", ecosystem.Busiest(times, time.Second), 5)
		// The last few hosts have only their own gaps and slow servers to wait for.
		most := times[:len(times)*9/10]
		if took, least := most[len(most)-1].Sub(most[0]), time.Duration(len(most))*time.Second/5; took > least*105/100 {
			t.Errorf("%d requests took %s, and the rate allows them in %s", len(most), took, least)
		}
	})
}

func gaps(times []time.Time, unit time.Duration) (all []float64) {
	for i := 1; i < len(times); i++ {
		all = append(all, float64(times[i].Sub(times[i-1]))/float64(unit))
	}
	return all
}

func TestTheScheduleJittersAndBacksOff(t *testing.T) {
	f := newField(t)
	f.list(t, 2, 2)
	f.Set("/s1", ecosystem.Server{Status: 500})
	synctest.Test(t, func(t *testing.T) {
		f.watchFor(t, 10*time.Hour)
		f.watchFor(t, 26*time.Hour) // a restart changes nothing
		healthy, failing := gaps(f.Probes("/s0"), time.Hour), gaps(f.Probes("/s1"), time.Hour)
		if len(healthy) < 32 || slices.Min(healthy) < 0.9 || slices.Max(healthy) > 1.11 ||
			slices.Max(healthy)-slices.Min(healthy) < 0.1 {
			t.Errorf("the hours between probes are %.2f", healthy)
		}
		want(t, "the number of retries", len(failing), 5)
		for i, gap := range failing {
			if ratio := gap / float64(int(1)<<i); ratio < 0.9 || ratio > 1.11 {
				t.Errorf("the hours between failures are %.2f", failing)
			}
		}
	})
}

func TestRetryAfterHoldsForTheHostAndAcrossRuns(t *testing.T) {
	f := newField(t)
	f.list(t, 4, 2)
	synctest.Test(t, func(t *testing.T) {
		f.Set("/s0", ecosystem.Server{Status: http.StatusTooManyRequests, RetryAfter: "20"})
		f.Set("/s1", ecosystem.Server{
			Status: http.StatusServiceUnavailable, RetryAfter: time.Now().Add(3 * time.Hour).UTC().Format(http.TimeFormat),
		})
		time.AfterFunc(10*time.Second, func() { f.Set("/s0", ecosystem.Server{}); f.Set("/s1", ecosystem.Server{}) })
		want(t, "the first sweep", f.sweep(t).Outcomes, map[Outcome]int{New: 2, Deferred: 2})
		time.Sleep(time.Hour)
		f.opts.Names = []string{"com.example/s3"}
		want(t, "a sweep of one by name", f.sweep(t).Outcomes, map[Outcome]int{Deferred: 1})
		f.opts.Names = nil
		f.watchFor(t, 2*time.Hour+time.Minute)
		want(t, "the probes after the pause", len(f.Probes("/s3")), 1)
	})
}

func TestARefusalWithoutRetryAfterBacksOff(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	f.Set("/s0", ecosystem.Server{Status: http.StatusTooManyRequests})
	synctest.Test(t, func(t *testing.T) {
		f.watchFor(t, 30*time.Minute)
		if minutes := gaps(f.Requests(), time.Minute); len(minutes) != 2 || minutes[0] < 0.9 || minutes[1] < 1.8 {
			t.Errorf("the minutes between requests are %.2f", minutes)
		}
	})
}

func TestOptOuts(t *testing.T) {
	f := newField(t)
	f.list(t, 5, 5)
	optOut(t, "\ufeff# By request.\r\nH0.example.com\r\nhttps://h1.example.com/any  # its host\r\n"+
		"com.example/s2\r\n1.example.com\r\n")
	synctest.Test(t, func(t *testing.T) {
		want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{New: 2, OptedOut: 3})
		time.AfterFunc(time.Minute, func() { optOut(t, "com.example/*") })
		f.watchFor(t, 5*time.Hour)
		want(t, "the probes of one that opts out later", len(f.Probes("/s4")), 1)
		optOut(t, "a.example b.example")
		if _, err := open(t).Watch(t.Context(), f.opts); err == nil {
			t.Error("a list that cannot be read was ignored")
		}
	})
}
