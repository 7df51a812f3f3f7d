package monitor

import (
	"cmp"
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
	// Entries are the entries of the ledger that the component rests on.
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
	return []NamedComponent{
		{"identity", c.Identity},
		{"stability", c.Stability},
		{"hygiene", c.Hygiene},
		{"availability", c.Availability},
		{"conformance", c.Conformance},
	}
}

// Rating is the class of a score. No rating says that a server is safe.
type Rating string

// The ratings.
const (
	Dangerous  Rating = "dangerous" // a SECURITY or IDENTITY finding is open
	Caution    Rating = "caution"
	NoFindings Rating = "no-findings"
	Unknown    Rating = "unknown"
)

// The constants of the formula in docs/score.md.
const (
	maxDangerousScore = 25
	minGoodScore      = 70
	minProbes         = 3                   // that succeeded
	maxFailures       = 3                   // in a row: with this many, the score is unknown
	maxAge            = 30 * 24 * time.Hour // of the last successful probe
	halfLife          = 30 * 24 * time.Hour // of the cost of a change
)

// add adds points to the component, within 0 to 100, and gives the reason. A component is unknown until the first call.
func (c *Component) add(points int, format string, args ...any) {
	if c.Score == nil {
		c.Score = new(int)
	}
	*c.Score = max(0, min(100, *c.Score+points))
	c.Reasons = append(c.Reasons, fmt.Sprintf("%+d: ", points)+fmt.Sprintf(format, args...))
}

// total returns the weighted mean of the components, in which an unknown one counts as zero.
// It also returns the name of the first that is unknown, if any.
func (c Components) total() (score int, unknown string) {
	sum := 0
	for _, part := range c.All() {
		if part.Score == nil {
			unknown = cmp.Or(unknown, part.Name)
			continue
		}
		sum += *part.Score * part.Weight
	}
	return (sum + 50) / 100, unknown
}

func (h *serverHistory) components(now time.Time) Components {
	c := Components{
		Identity:     Component{Weight: 20},
		Stability:    Component{Weight: 25},
		Hygiene:      Component{Weight: 25},
		Availability: Component{Weight: 15},
		Conformance:  Component{Weight: 15},
	}
	h.scoreAvailability(&c.Availability)
	if h.Last.Seq != 0 {
		h.scoreIdentity(&c.Identity)
		h.scoreStability(&c.Stability, now)
		h.scoreHygiene(&c.Hygiene)
		h.scoreConformance(&c.Conformance)
	}
	return c
}

func (h *serverHistory) successfulProbes() int {
	n := 0
	for _, probe := range h.Probes {
		if !probe.Failed {
			n++
		}
	}
	return n
}

// rate returns the score, the rating and the reason for both. The score is nil if the evidence is too thin,
// but an open SECURITY or IDENTITY finding is evidence enough.
func (h *serverHistory) rate(c Components, now time.Time) (score *int, _ Rating, reason string) {
	total, unknown := c.total()
	succeeded := h.successfulProbes()
	switch worst := worstSeverity(h.Open); {
	case worst >= rules.Security:
		reason = fmt.Sprintf("a finding of severity %s is open, which caps the score at %d", worst, maxDangerousScore)
		return new(min(total, maxDangerousScore)), Dangerous, reason
	case succeeded < minProbes:
		return nil, Unknown, fmt.Sprintf("a score needs %d successful probes, and it has %d", minProbes, succeeded)
	case h.Failures >= maxFailures: // the server may declare anything by now, in a form that no probe can read
		return nil, Unknown, fmt.Sprintf("its latest %d probes have failed", h.Failures)
	case now.Sub(h.Last.Time) > maxAge:
		return nil, Unknown, "it has not been seen for 30 days"
	case h.Last.Root != h.Judged:
		return nil, Unknown, "it has changed, and the change has not been verified"
	case unknown != "":
		return nil, Unknown, "its " + unknown + " is not known"
	case worst == rules.Compatibility:
		return &total, Caution, "a finding of severity COMPATIBILITY is open"
	case h.Acceptances > 0:
		return &total, Caution, "it has a SECURITY finding, which a person has accepted"
	case len(h.Waived) > 0:
		return &total, Caution, fmt.Sprintf("it has a %s finding, which is only waived", worstSeverity(h.Waived))
	case total < minGoodScore:
		return &total, Caution, fmt.Sprintf("the score is below %d", minGoodScore)
	case worst == rules.Safe && h.Project != "":
		return &total, NoFindings, "it has a change that no rule matched, and that nobody has approved"
	default:
		return &total, NoFindings, "no rule objects to what it declares, which says nothing of what it does"
	}
}

// scoreIdentity scores how sure it is that the server is the one that it claims to be: up to 60 points for who
// vouches for it, and 40 for a connection that nobody can intercept.
func (h *serverHistory) scoreIdentity(c *Component) {
	c.Entries = []uint64{h.Last.Seq}
	u, _ := url.Parse(h.URL)
	switch {
	case h.Project == "":
		h.scoreNamespace(c, hostOf(h.URL))
	case h.Approval == 0:
		c.add(0, "no person has approved it here")
	case !h.Removed.IsZero() && (h.URL != "" || h.Last.Pinned):
		c.add(60, "its address or the hash of its code was locked, until it was removed")
	case !h.Removed.IsZero():
		c.add(30, "its launch was locked, until it was removed")
	case h.URL != "" || h.Last.Pinned:
		c.add(60, "a person approved it, with its address or the hash of its code")
	default:
		c.add(30, "a person approved it, and its code is not pinned")
	}
	switch {
	case h.URL == "":
		c.add(40, "it runs locally")
	case strings.HasPrefix(h.URL, "https:"):
		c.add(40, "it is reached over TLS")
	case u != nil && h.Project != "" && network.IsLoopback(u.Hostname()):
		c.add(40, "it is reached on loopback")
	default:
		c.add(0, "it is not known to be reached over TLS")
	}
	if h.Approval != 0 {
		c.Entries = append(c.Entries, h.Approval)
	}
	i := slices.IndexFunc(h.Open, func(f trackedFinding) bool { return f.Severity == rules.Identity })
	if i >= 0 {
		c.Entries = append(c.Entries, h.Open[i].Seq)
		c.add(-100, "it is not the server that it was (%s)", h.Open[i].Rule)
	}
}

// scoreNamespace scores whether a remote's host belongs to its publisher. The registry has publishers prove that they
// own their namespace, which is a domain in reverse.
func (h *serverHistory) scoreNamespace(c *Component, host string) {
	namespace, _, _ := strings.Cut(strings.ToLower(h.Name), "/")
	labels := strings.Split(namespace, ".")
	slices.Reverse(labels)
	switch domain := strings.Join(labels, "."); {
	case len(labels) > 1 && inDomain(host, domain):
		c.add(60, "its address lies in the domain of its namespace")
	case strings.HasPrefix(namespace, "io.github."):
		c.add(35, "its namespace is a GitHub account, which proves nothing of its address")
	default:
		c.add(20, "its address lies outside the domain of its namespace")
	}
}

// severityCost is the points that a change or an open finding costs.
var severityCost = map[rules.Severity]float64{
	rules.Safe:          2,
	rules.Compatibility: 10,
	rules.Security:      50,
	rules.Identity:      50,
}

// scoreStability takes points for each change that the server has made. The cost of a change fades with its age.
func (h *serverHistory) scoreStability(c *Component, now time.Time) {
	c.Entries = []uint64{h.Last.Seq}
	c.add(100, "the start")
	cost, count := map[rules.Severity]float64{}, map[rules.Severity]int{}
	for _, change := range h.Changes {
		if change.Event == Drifted {
			c.Entries = append(c.Entries, change.Seq)
			age := max(0, now.Sub(change.Time))
			cost[change.Severity] += severityCost[change.Severity] * math.Exp2(-float64(age)/float64(halfLife))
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

// scoreHygiene takes points for what is wrong with the surface now: open, waived and accepted findings.
func (h *serverHistory) scoreHygiene(c *Component) {
	if h.Audited == 0 {
		return
	}
	c.Entries = []uint64{h.Audited}
	c.add(100, "it has been audited")
	var counted []string
	for _, f := range h.Open {
		// Drift brings in the same findings that an audit would make.
		aboutSurface := f.Audit || f.Severity == rules.Security
		if aboutSurface && *c.Score > 0 && !slices.Contains(counted, f.Key) {
			counted = append(counted, f.Key)
			c.Entries = append(c.Entries, f.Seq)
			c.add(-int(severityCost[f.Severity]), "%s is open: %s", f.Rule, f.Rule.Rule().Title)
		}
	}
	for _, f := range h.Waived {
		if f.Severity == rules.Security && *c.Score > 0 {
			c.Entries = append(c.Entries, f.Seq)
			c.add(-10, "%s is waived: %s", f.Rule, f.Rule.Rule().Title)
		}
	}
	if n := h.Acceptances; n > 0 {
		c.Entries = append(c.Entries, h.Approval)
		c.add(-min(40, 10*n), "SECURITY findings that a person has accepted: %d", n)
	}
}

// scoreAvailability scores the share of the latest probes that succeeded.
func (h *serverHistory) scoreAvailability(c *Component) {
	if len(h.Probes) == 0 {
		return
	}
	for _, probe := range h.Probes {
		c.Entries = append(c.Entries, probe.Seq)
	}
	succeeded := h.successfulProbes()
	c.add(100*succeeded/len(h.Probes), "%d of its latest %d probes succeeded", succeeded, len(h.Probes))
}

// scoreConformance scores the revision of MCP that the server speaks, less its violations of the specification.
func (h *serverHistory) scoreConformance(c *Component) {
	c.Entries = []uint64{h.Last.Seq}
	switch v := h.Last.Protocol; {
	case v >= "2026-07-28":
		c.add(100, "it speaks the current revision")
	case v >= "2025-06-18":
		c.add(90, "it speaks a recent revision")
	default:
		c.add(70, "it speaks an old revision, or names none")
	}
	for _, fault := range h.Last.Faults {
		c.add(-20, "%s", fault)
	}
}
