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
	serverRating
	Components []component    `json:"components"`
	History    []change       `json:"history"`
	Matches    int            `json:"matches"`
	Others     []serverRating `json:"others"`
}

type serverRating struct {
	ID       string         `json:"id,omitzero"`
	Source   string         `json:"source,omitzero"`
	Status   mirror.Status  `json:"status,omitzero"`
	Rating   monitor.Rating `json:"verdict"`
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

// Limits that keep an answer short, since it goes into a model's context.
const (
	maxChanges = 20
	maxOthers  = 10
	maxEntries = 5
)

// renameSafe replaces the name of the lowest severity, which a model would take for an assurance.
var renameSafe = strings.NewReplacer(rules.Safe.String(), "NO-RULE-MATCHED")

// newAnswer builds the answer for the servers that match a query, which must be sorted worst first.
func newAnswer(found []monitor.Assessment) answer {
	if len(found) == 0 {
		const reason = "no server of this name or URL is in the stored evidence"
		return answer{serverRating: serverRating{Rating: monitor.Unknown, Reason: reason}}
	}
	worst := found[0]
	a := answer{serverRating: ratingOf(worst.Summary), Matches: len(found)}
	for _, c := range worst.Components.All() {
		item := component{Name: c.Name, Score: c.Score, Weight: c.Weight, Entries: lastN(c.Entries, maxEntries)}
		for _, reason := range c.Reasons {
			item.Reasons = append(item.Reasons, renameSafe.Replace(reason))
		}
		a.Components = append(a.Components, item)
	}
	for _, c := range lastN(worst.History, maxChanges) {
		item := change{Seq: c.Seq, Time: c.Time, Event: c.Event, Severity: renameSafe.Replace(c.Severity.String())}
		for _, id := range c.Rules {
			if known, ok := rules.Find(string(id)); ok {
				item.Rules = append(item.Rules, rule{known.ID, known.Title})
			}
		}
		a.History = append(a.History, item)
	}
	for _, other := range firstN(found[1:], maxOthers) {
		a.Others = append(a.Others, ratingOf(other.Summary))
	}
	return a
}

// ratingOf copies the parts of a summary that an agent may see.
func ratingOf(s monitor.Summary) serverRating {
	r := serverRating{
		ID:       s.ID,
		Source:   "registry",
		Status:   s.Status,
		Rating:   s.Rating,
		Score:    s.Score,
		Reason:   renameSafe.Replace(s.Reason),
		LastSeen: s.LastSeen,
	}
	known := []mirror.Status{"", mirror.Active, mirror.Deprecated, mirror.Deleted}
	if s.Project != "" {
		r.Source = "project"
	} else if !slices.Contains(known, s.Status) { // a registry could send any text
		r.Status = "other"
	}
	return r
}

func firstN[T any](list []T, n int) []T { return list[:min(n, len(list))] }
func lastN[T any](list []T, n int) []T  { return list[max(0, len(list)-n):] }
