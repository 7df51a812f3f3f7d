package project

import (
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/rules"
)

// Waiver sets one finding aside for as long as the content at its path has its hash.
type Waiver struct {
	Rule    rules.ID
	Server  string
	Path    string
	Hash    surface.Hash
	Reason  string
	Expires time.Time // its last day, in UTC; zero if it has none
	Line    int
}

// Expired reports whether the waiver's last day has ended.
func (w Waiver) Expired(now time.Time) bool {
	return !w.Expires.IsZero() && !now.Before(w.Expires.AddDate(0, 0, 1))
}

func readWaivers(list document.Node) []Waiver {
	var waivers []Waiver
	for _, n := range list.Items() {
		waivers = append(waivers, readWaiver(n))
	}
	return waivers
}

func readWaiver(n document.Node) Waiver {
	n.Only("rule", "server", "path", "hash", "reason", "expires")
	for _, key := range []string{"rule", "server", "path", "reason", "hash"} {
		if strings.TrimSpace(n.Get(key).Text()) == "" {
			n.Failf("a waiver needs %q; --format json gives the rule, server, path and hash of each finding", key)
		}
	}
	w := Waiver{
		Rule:   readWaivedRule(n.Get("rule")),
		Server: n.Get("server").Text(),
		Path:   n.Get("path").Text(),
		Reason: n.Get("reason").Text(),
		Line:   n.Line(),
	}
	if err := w.Hash.UnmarshalText([]byte(n.Get("hash").Text())); err != nil {
		n.Get("hash").Failf("%v", err)
	}
	if expires := n.Get("expires"); expires.IsSet() {
		day, err := time.Parse(time.DateOnly, expires.Text())
		if err != nil {
			expires.Failf(`"expires" must be a date such as 2027-03-31`)
		}
		w.Expires = day
	}
	return w
}

func readWaivedRule(n document.Node) rules.ID {
	rule, ok := rules.Find(n.Text())
	switch {
	case !ok:
		n.Failf(`there is no rule %q; "sentinel rules" lists them`, n.Text())
	case rule.Severity != rules.Security && rule.Severity != rules.Compatibility:
		n.Failf("%s is %s, and only SECURITY and COMPATIBILITY findings can be waived", rule.ID, rule.Severity)
	case rule.ID == rules.Oversize:
		n.Failf("%s cannot be waived: a definition that is too large is never read", rule.ID)
	}
	return rule.ID
}

// WaiverOf returns the waiver in force for a finding.
func (s Settings) WaiverOf(f finding.Finding) (Waiver, bool) {
	for _, w := range s.Waivers {
		matches := w.Rule == f.Rule && w.Server == f.Server && w.Path == f.Path && w.Hash == f.Hash
		if matches && !w.Expired(time.Now()) {
			return w, true
		}
	}
	return Waiver{}, false
}
