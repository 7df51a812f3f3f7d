package monitor

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/network"
	"github.com/sentinel/sentinel/rules"
)

// Component is one part of a score. Its reasons hold no text that a server wrote.
type Component struct {
	Score   *int     `json:"score"` // nil if it is unknown
	Weight  int      `json:"weight"`
	Reasons []string `json:"reasons"`
	// Entries are those of the ledger that it rests on.
	Entries []uint64 `json:"entries"`
}

// Components are the five parts of a score.
type Components struct {
	Identity     Component `json:"identity"`
	Stability    Component `json:"stability"`
	Hygiene      Component `json:"hygiene"`
	Availability Component `json:"availability"`
	Conformance  Component `json:"conformance"`
}

// NamedComponent is a component with its name.
type NamedComponent struct {
	Name string
	Component
}

// All returns the components in order.
func (c Components) All() []NamedComponent {
	return []NamedComponent{{"identity", c.Identity}, {"stability", c.Stability}, {"hygiene", c.Hygiene}, {"availability", c.Availability}, {"conformance", c.Conformance}}
}

// Rating is what a score comes to. None says that a server is safe.
type Rating string

// The verdicts.
const (
	Dangerous  Rating = "dangerous" // a SECURITY or IDENTITY finding is open
	Caution    Rating = "caution"
	NoFindings Rating = "no-findings"
	Unknown    Rating = "unknown"
)

// The terms of the formula that docs/score.md gives.
const (
	capped       = 25
	good         = 70
	enoughProbes = 3
	lost         = 3 // failures in a row
	stale        = 30 * 24 * time.Hour
	halfLife     = 30 * 24 * time.Hour
)

func (c *Component) add(points int, format string, args ...any) {
	if c.Score == nil {
		c.Score = new(int)
	}
	*c.Score = max(0, min(100, *c.Score+points))
	c.Reasons = append(c.Reasons, fmt.Sprintf("%+d: ", points)+fmt.Sprintf(format, args...))
}

func (d *dossier) components(now time.Time) Components {
	c := Components{Component{Weight: 20}, Component{Weight: 25}, Component{Weight: 25}, Component{Weight: 15}, Component{Weight: 15}}
	d.availability(&c.Availability)
	if d.Last.Seq != 0 {
		d.identity(&c.Identity)
		d.stability(&c.Stability, now)
		d.hygiene(&c.Hygiene)
		d.conformance(&c.Conformance)
	}
	return c
}

// score returns nil, and why, if the evidence is too thin. An open finding is evidence enough.
func (d *dossier) score(c Components, now time.Time) (*int, Rating, string) {
	total, unknown := 0, ""
	for _, part := range slices.Backward(c.All()) {
		if part.Score == nil {
			unknown = "its " + part.Name + " is not known"
		} else {
			total += *part.Score * part.Weight
		}
	}
	total = (total + 50) / 100
	seen := len(slices.DeleteFunc(slices.Clone(d.Probes), func(a attempt) bool { return a.Failed }))
	switch worst := worstOf(d.Open); {
	case worst >= rules.Security:
		return new(min(total, capped)), Dangerous, fmt.Sprintf("a finding of severity %s is open, which caps the score at %d", worst, capped)
	case seen < enoughProbes:
		return nil, Unknown, fmt.Sprintf("a score needs %d successful probes, and it has %d", enoughProbes, seen)
	case d.Failures >= lost: // it may declare anything by now, in a form that no probe can read
		return nil, Unknown, fmt.Sprintf("its latest %d probes have failed", d.Failures)
	case now.Sub(d.Last.Time) > stale:
		return nil, Unknown, "it has not been seen for 30 days"
	case d.Last.Root != d.Judged:
		return nil, Unknown, "it has changed, and the change has not been verified"
	case unknown != "":
		return nil, Unknown, unknown
	case worst == rules.Compatibility:
		return &total, Caution, "a finding of severity COMPATIBILITY is open"
	case d.Acceptances > 0:
		return &total, Caution, "it has a SECURITY finding, which a person has accepted"
	case len(d.Waived) > 0:
		return &total, Caution, fmt.Sprintf("it has a %s finding, which is only waived", worstOf(d.Waived))
	case total < good:
		return &total, Caution, fmt.Sprintf("the score is below %d", good)
	case worst == rules.Safe && d.Project != "":
		return &total, NoFindings, "it has a change that no rule matched, and that nobody has approved"
	default:
		return &total, NoFindings, "no rule objects to what it declares, which says nothing of what it does"
	}
}

func (d *dossier) identity(c *Component) {
	c.Entries = []uint64{d.Last.Seq}
	u, _ := url.Parse(d.URL)
	switch {
	case d.Project == "":
		d.namespace(c, hostOf(d.URL))
	case d.Approval == 0:
		c.add(0, "no person has approved it here")
	case !d.Removed.IsZero() && (d.URL != "" || d.Last.Pinned):
		c.add(60, "its address or the hash of its code was locked, until it was removed")
	case !d.Removed.IsZero():
		c.add(30, "its launch was locked, until it was removed")
	case d.URL != "" || d.Last.Pinned:
		c.add(60, "a person approved it, with its address or the hash of its code")
	default:
		c.add(30, "a person approved it, and its code is not pinned")
	}
	switch {
	case d.URL == "":
		c.add(40, "it runs locally")
	case strings.HasPrefix(d.URL, "https:"):
		c.add(40, "it is reached over TLS")
	case u != nil && d.Project != "" && network.IsLoopback(u.Hostname()):
		c.add(40, "it is reached on loopback")
	default:
		c.add(0, "it is not known to be reached over TLS")
	}
	if d.Approval != 0 {
		c.Entries = append(c.Entries, d.Approval)
	}
	if i := slices.IndexFunc(d.Open, func(i issue) bool { return i.Severity == rules.Identity }); i >= 0 {
		c.Entries = append(c.Entries, d.Open[i].Seq)
		c.add(-100, "it is not the server that it was (%s)", d.Open[i].Rule)
	}
}

// namespace relies on the registry, which has publishers prove theirs.
func (d *dossier) namespace(c *Component, host string) {
	namespace, _, _ := strings.Cut(strings.ToLower(d.Name), "/")
	labels := strings.Split(namespace, ".")
	slices.Reverse(labels)
	switch domain := strings.Join(labels, "."); {
	case len(labels) > 1 && under(host, domain):
		c.add(60, "its address lies in the domain of its namespace")
	case strings.HasPrefix(namespace, "io.github."):
		c.add(35, "its namespace is a GitHub account, which proves nothing of its address")
	default:
		c.add(20, "its address lies outside the domain of its namespace")
	}
}

var costOfChange = map[rules.Severity]float64{rules.Safe: 2, rules.Compatibility: 10, rules.Security: 50, rules.Identity: 50}

func (d *dossier) stability(c *Component, now time.Time) {
	c.Entries = []uint64{d.Last.Seq}
	c.add(100, "the start")
	cost, count := map[rules.Severity]float64{}, map[rules.Severity]int{}
	for _, change := range d.Changes {
		if change.Event == Drifted {
			c.Entries = append(c.Entries, change.Seq)
			cost[change.Severity] += costOfChange[change.Severity] * math.Exp2(-float64(max(0, now.Sub(change.Time)))/float64(halfLife))
			count[change.Severity]++
		}
	}
	for severity := rules.Identity; severity >= rules.Safe; severity-- {
		if count[severity] > 0 {
			what := "of severity " + severity.String()
			if severity == rules.Safe {
				what = "that matched no rule"
			}
			c.add(-int(math.Round(cost[severity])), "changes %s: %d", what, count[severity])
		}
	}
	c.Entries = slices.Compact(slices.Sorted(slices.Values(c.Entries)))
}

func (d *dossier) hygiene(c *Component) {
	if d.Audited == 0 {
		return
	}
	c.Entries = []uint64{d.Audited}
	c.add(100, "it has been audited")
	var counted []string
	for _, i := range d.Open {
		// Drift brings in the same findings that an audit would make.
		if cost := int(costOfChange[i.Severity]); (i.Audit || i.Severity == rules.Security) && *c.Score > 0 && !slices.Contains(counted, i.Key) {
			c.Entries, counted = append(c.Entries, i.Seq), append(counted, i.Key)
			c.add(-cost, "%s is open: %s", i.Rule, i.Rule.Rule().Title)
		}
	}
	for _, i := range d.Waived {
		if i.Severity == rules.Security && *c.Score > 0 {
			c.Entries = append(c.Entries, i.Seq)
			c.add(-10, "%s is waived: %s", i.Rule, i.Rule.Rule().Title)
		}
	}
	if n := d.Acceptances; n > 0 {
		c.Entries = append(c.Entries, d.Approval)
		c.add(-min(40, 10*n), "SECURITY findings that a person has accepted: %d", n)
	}
}

func (d *dossier) availability(c *Component) {
	answered := 0
	for _, a := range d.Probes {
		if c.Entries = append(c.Entries, a.Seq); !a.Failed {
			answered++
		}
	}
	if len(d.Probes) > 0 {
		c.add(100*answered/len(d.Probes), "%d of its latest %d probes succeeded", answered, len(d.Probes))
	}
}

func (d *dossier) conformance(c *Component) {
	c.Entries = []uint64{d.Last.Seq}
	switch v := d.Last.Protocol; {
	case v >= "2026-07-28":
		c.add(100, "it speaks the current revision")
	case v >= "2025-06-18":
		c.add(90, "it speaks a recent revision")
	default:
		c.add(70, "it speaks an old revision, or names none")
	}
	for _, fault := range d.Last.Faults {
		c.add(-20, "%s", fault)
	}
}
