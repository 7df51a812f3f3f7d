package monitor

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
	"github.com/sentinel/sentinel/rules"
)

func events(a Assessment) string {
	var names []string
	for _, c := range a.History {
		names = append(names, string(c.Event))
	}
	return strings.Join(names, ", ")
}

func TestASwapOfHostsInSteps(t *testing.T) {
	const name, a, b, c = "com.example/notes", "https://a.example.com/s", "https://b.test/s", "https://b.test/v2"
	for title, test := range map[string]struct {
		steps  [][]string
		alerts string
	}{
		"at once":                     {[][]string{{a}, {b}}, "notes:IDN-002"},
		"add, then drop":              {[][]string{{a}, {a, b}, {b}}, "notes:IDN-002"},
		"add, move the path and drop": {[][]string{{a}, {a, b}, {a, c}, {c}}, "notes:IDN-002"},
		"drop what was added":         {[][]string{{a}, {a, b}, {a}}, ""},
		"drop one of the first two":   {[][]string{{a, b}, {b}}, ""},
		"add and drop on one host":    {[][]string{{b}, {b, c}, {c}}, ""},
	} {
		t.Run(title, func(t *testing.T) {
			f := newField(t)
			f.opts.Names = []string{name}
			var tally WatchResult
			for i, urls := range test.steps {
				want(t, "the alerts before the last step", f.alerted(), "")
				listed := registrytest.At(name, fmt.Sprint(i+1, ".0.0"), urls[0])
				for _, url := range urls[1:] {
					listed.Remotes = append(listed.Remotes, registrytest.At("", "", url).Remotes...)
				}
				f.registry.Publish(listed)
				f.sync(t)
				f.World = ecosystem.World{Gap: f.Gap} // the clock starts anew
				synctest.Test(t, func(t *testing.T) {
					f.sweep(t)
					tally = f.sweep(t)
				})
			}
			want(t, "the alerts", f.alerted(), test.alerts)
			want(t, "whether one is open", len(tally.Open) > 0, test.alerts != "")
			if test.alerts == "" {
				return
			}
			check(t, open(t).Accept(t.Context(), assess(t, name), "it has moved"))
			f.World = ecosystem.World{Gap: f.Gap}
			synctest.Test(t, func(t *testing.T) {
				want(t, "the outcomes once it is accepted", f.sweep(t).Outcomes, map[Outcome]int{Unchanged: 1})
			})
			want(t, "the alerts once it is accepted", f.alerted(), "")
		})
	}
}

// missedBy records that an older build saw s0 with these descriptions in turn, and that its rules found nothing.
func (f *field) missedBy(t *testing.T, descriptions ...string) {
	const name, url = "com.example/s0", "https://h0.example.com/s0"
	for i, description := range descriptions {
		other := &field{}
		other.Set("/s0", ecosystem.Server{Description: description})
		seen, err := launch.Remote(url, false).Probe(t.Context(), probe.Options{Timeout: time.Minute, Transport: other})
		check(t, err)
		probed := evidence.Probe{
			Command: evidence.WatchCommand, Server: name, URL: url, Drift: true, Audit: true,
		}.WithSurface(seen)
		entries := []evidence.Payload{evidence.Surface{Root: probed.Root, Surface: seen}, probed}
		if i == 0 {
			entries = append(entries, evidence.Baseline{Server: name, URL: url, Root: probed.Root, From: url})
		}
		check(t, open(t).ledger.Append(t.Context(), entries...))
	}
}

func TestNewerRulesJudgeAgain(t *testing.T) {
	for history, descriptions := range map[string][]string{
		"first seen, judged again":          {ecosystem.Poisoned},
		"first seen, changed, judged again": {ecosystem.Honest, ecosystem.Poisoned},
	} {
		f := newField(t)
		f.list(t, 1, 1)
		f.Set("/s0", ecosystem.Server{Description: ecosystem.Poisoned})
		synctest.Test(t, func(t *testing.T) {
			f.missedBy(t, descriptions...)
			want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{Flagged: 1})
			want(t, "the servers with an open alert", len(f.sweep(t).Open), 1)
			if len(f.alerts) != 1 || !strings.Contains(f.alerts[0].Findings[0].Message, "a newer rule raises this") {
				t.Fatalf("the alerts are %+v", f.alerts)
			}
			want(t, "whether Slack is told of a change", strings.Contains(slackMessage(f.alerts[0], 1).Text, " change "), false)
			a := assess(t, "com.example/s0")
			want(t, "the verdict", a.Rating, Dangerous)
			want(t, "the history", events(a), history)
			want(t, "the stability", *a.Components.Stability.Score, 100-2*(len(descriptions)-1))

			check(t, open(t).Accept(t.Context(), a, "reviewed"))
			want(t, "the outcomes once it is accepted", f.sweep(t).Outcomes, map[Outcome]int{Unchanged: 1})
			want(t, "the verdict on accepted poison", assess(t, "com.example/s0").Rating, Caution)
		})
	}
}

func TestDriftFromTheBaselineIsNeverUnchanged(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	synctest.Test(t, func(t *testing.T) {
		f.sweep(t)
		f.Set("/s0", ecosystem.Server{Description: ecosystem.Reworded})
		want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{Changed: 1})
		want(t, "the next outcomes", f.sweep(t).Outcomes, map[Outcome]int{StillChanged: 1})
	})
}

// The first release listed a waived finding among the accepted ones.
func TestWaiversOfTheFirstRelease(t *testing.T) {
	for why, afterExpiry := range map[string]Rating{
		"waived: for now":            Dangerous,
		"accepted: it was (waived: ": Caution,
	} {
		newField(t)
		synctest.Test(t, func(t *testing.T) {
			noted := finding.New(rules.Exfiltration, "notes", "/tools/add/description", "poison (%s)", why)
			noted.Severity, noted.Evidence = rules.Note, "poison"
			probed := evidence.Probe{
				Project: "/p", Command: "approve", Server: "notes", Root: surface.Hash{1}, Drift: true, Audit: true,
			}
			check(t, open(t).ledger.Append(t.Context(),
				probed, probed, probed,
				evidence.Waiver{
					Finding: evidence.Finding{Project: "/p", Finding: noted}, Expires: time.Now().UTC().Format(time.DateOnly),
				},
				evidence.Approval{Project: "/p", Server: "notes", Root: probed.Root, Accepted: []finding.Finding{noted}},
			))
			a := assess(t, "notes")
			want(t, "the verdict", a.Rating, Caution)
			want(t, "whether it reads as accepted", strings.Contains(a.Reason, "accepted"), afterExpiry == Caution)
			time.Sleep(25 * time.Hour)
			want(t, "the verdict once the waiver has expired", assess(t, "notes").Rating, afterExpiry)
		})
	}
}
