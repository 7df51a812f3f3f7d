package serve

import (
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/rules"
)

// answer is all that an agent is told, in the shape that tool.json declares. It
// embeds no type of another package, so that a member added there cannot reach a model.
// Names, URLs and versions are left out, since a publisher can write prose in each.
type answer struct {
	opinion
	Components []component `json:"components"`
	History    []change    `json:"history"`
	Matches    int         `json:"matches"`
	Others     []opinion   `json:"others"`
}

type opinion struct {
	ID       string         `json:"id,omitzero"`
	Source   string         `json:"source,omitzero"`
	Status   mirror.Status  `json:"status,omitzero"`
	Verdict  monitor.Rating `json:"verdict"`
	Score    *int           `json:"score"`
	Reason   string         `json:"reason"`
	LastSeen time.Time      `json:"lastSeen,omitzero"`
}

type component struct {
	Name    string   `json:"name"`
	Score   *int     `json:"score"`
	Weight  int      `json:"weight"`
	Reasons []string `json:"reasons"`
	Entries []uint64 `json:"entries"`
}

type change struct {
	Seq      uint64        `json:"seq"`
	Time     time.Time     `json:"time"`
	Event    monitor.Event `json:"event"`
	Severity string        `json:"severity"`
	Rules    []rule        `json:"rules"`
}

type rule struct {
	ID    rules.ID `json:"id"`
	Title string   `json:"title"`
}

// An answer goes into a model's context, so it is short.
const toldChanges, toldOthers, toldEntries = 20, 10, 5

// A model would take the name of the lowest severity for an assurance.
var unassuring = strings.NewReplacer(rules.Safe.String(), "NO-RULE-MATCHED")

// answerOn takes the servers that fit a query, worst first.
func answerOn(found []monitor.Assessment) answer {
	if len(found) == 0 {
		return answer{opinion: opinion{Verdict: monitor.Unknown, Reason: "no server of this name or URL is in the stored evidence"}}
	}
	worst := found[0]
	a := answer{opinion: opinionOf(worst.Summary), Matches: len(found)}
	for _, c := range worst.Components.All() {
		told := component{Name: c.Name, Score: c.Score, Weight: c.Weight, Entries: latest(c.Entries, toldEntries)}
		for _, reason := range c.Reasons {
			told.Reasons = append(told.Reasons, unassuring.Replace(reason))
		}
		a.Components = append(a.Components, told)
	}
	for _, c := range latest(worst.History, toldChanges) {
		told := change{Seq: c.Seq, Time: c.Time, Event: c.Event, Severity: unassuring.Replace(c.Severity.String())}
		for _, id := range c.Rules {
			if known, ok := rules.Find(string(id)); ok {
				told.Rules = append(told.Rules, rule{known.ID, known.Title})
			}
		}
		a.History = append(a.History, told)
	}
	for _, other := range earliest(found[1:], toldOthers) {
		a.Others = append(a.Others, opinionOf(other.Summary))
	}
	return a
}

func opinionOf(s monitor.Summary) opinion {
	o := opinion{ID: s.ID, Source: "registry", Verdict: s.Rating, Score: s.Score, Reason: unassuring.Replace(s.Reason), LastSeen: s.LastSeen}
	if s.Project != "" {
		o.Source = "project"
	}
	o.Status = s.Status
	known := []mirror.Status{"", mirror.Active, mirror.Deprecated, mirror.Deleted}
	if s.Project == "" && !slices.Contains(known, s.Status) { // a registry could send any text
		o.Status = "other"
	}
	return o
}

func earliest[T any](list []T, n int) []T { return list[:min(n, len(list))] }
func latest[T any](list []T, n int) []T   { return list[max(0, len(list)-n):] }
