package monitor

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
)

func (a Assessment) brief() string {
	words := []string{string(a.Rating)}
	for _, score := range []*int{
		a.Score, a.Components.Identity.Score, a.Components.Stability.Score, a.Components.Hygiene.Score,
		a.Components.Availability.Score, a.Components.Conformance.Score,
	} {
		if score == nil {
			words = append(words, "?")
		} else {
			words = append(words, strconv.Itoa(*score))
		}
	}
	return strings.Join(words, " ")
}

func TestTheScore(t *testing.T) {
	f := newField(t)
	f.registry.Publish(registrytest.At("io.github.ann/notes", "1.0.0", "http://example.com.evil.test/ann"))
	f.list(t, 1, 1)
	f.Set("/ann", ecosystem.Server{Legacy: true})
	synctest.Test(t, func(t *testing.T) {
		after := func(s ecosystem.Server, brief string) {
			t.Helper()
			f.Set("/s0", s)
			f.sweep(t)
			want(t, "the assessment", assess(t, "com.example/s0").brief(), brief)
		}
		want(t, "the assessment with no evidence", assess(t, "com.example/s0").brief(), "unknown ? ? ? ? ? ?")
		after(ecosystem.Server{}, "unknown ? 100 100 100 100 100")
		after(ecosystem.Server{Status: 500}, "unknown ? 100 100 100 50 100")
		after(ecosystem.Server{}, "unknown ? 100 100 100 66 100")
		after(ecosystem.Server{Description: ecosystem.Reworded}, "no-findings 96 100 98 100 75 100")
		after(ecosystem.Server{Description: ecosystem.Poisoned}, "dangerous 25 100 48 0 80 100")
		after(ecosystem.Server{Status: 500}, "dangerous 25 100 48 0 66 100")
		after(ecosystem.Server{}, "no-findings 82 100 46 100 71 100")
		want(t, "the assessment of another", assess(t, "http://example.com.evil.test/ann").brief(),
			"no-findings 86 35 100 100 100 90")
		time.Sleep(halfLife + time.Minute)
		want(t, "the assessment a month later", assess(t, "com.example/s0").brief(), "unknown ? 100 73 100 71 100")

		m, a := open(t), assess(t, "com.example/s0")
		for _, c := range a.Components.All() {
			if entries, err := m.ledger.Entries(t.Context(), c.Entries...); err != nil || len(entries) == 0 {
				t.Errorf("%s rests on %v: %v", c.Name, c.Entries, err)
			}
		}
		found, err := m.Findings(t.Context(), a.History[2].Findings...)
		check(t, err)
		if len(found) == 0 || found[0].New != ecosystem.Poisoned {
			t.Errorf("the findings of %+v are %+v", a.History[2], found)
		}
	})
}

func TestAServerThatCanNoLongerBeReadIsUnknown(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	f.opts.Names = []string{"com.example/s0"}
	synctest.Test(t, func(t *testing.T) {
		var verdicts []Rating
		for _, status := range []int{0, 0, 0, 500, 500, 500, 0} {
			f.Set("/s0", ecosystem.Server{Status: status})
			f.sweep(t)
			verdicts = append(verdicts, assess(t, "com.example/s0").Rating)
		}
		want(t, "the verdicts", verdicts, "[unknown unknown no-findings no-findings no-findings unknown no-findings]")
	})
}

func TestTheCacheChangesNothing(t *testing.T) {
	f := newField(t)
	f.list(t, 2, 2)
	synctest.Test(t, func(t *testing.T) {
		f.sweep(t)
		f.Set("/s0", ecosystem.Server{Description: ecosystem.Poisoned})
		f.sweep(t)
		m := open(t)
		check(t, m.read(t.Context(), func(*index) { m.saveCache() }))
		f.sweep(t)
		cached, _ := json.Marshal(assess(t, "com.example/s0"))
		want(t, "whether the cache is read", open(t).index.Head.Seq > 0, true)
		check(t, os.Rename(m.path(cacheFile), m.path(cacheFile)+".aside"))
		folded, _ := json.Marshal(assess(t, "com.example/s0"))
		want(t, "the assessment from the cache", string(cached), string(folded))
		want(t, "the alerts", f.alerted(), "s0:INJ-004")

		check(t, os.Rename(m.path(cacheFile)+".aside", m.path(cacheFile)))
		check(t, os.Remove(m.ledger.Path()))
		want(t, "the verdict once the ledger is gone", assess(t, "com.example/s0").Rating, Unknown)
	})
}
