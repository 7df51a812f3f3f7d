package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/trust"
	"github.com/sentinel/sentinel/rules"
)

// Under returns the project's servers under the settings and options of
// another sentinel.yaml, whose own servers are left out.
func (p *Project) Under(settings []byte) (*Project, error) {
	top, err := document.Parse(settings, SettingsFile, nil)
	if err != nil {
		return nil, err
	}
	other := &Project{Root: p.Root, Proxies: p.Proxies, Monitors: p.Monitors}
	if err := other.takeSettings(top); err != nil {
		return nil, err
	}
	other.Servers = nil
	for _, s := range p.Servers {
		other.Servers = append(other.Servers, new(*s))
	}
	other.applyOptions()
	return other, nil
}

// Loosening is a setting that lets pass what did not pass before.
type Loosening struct {
	Server, Path string
	What         string
	Detail       string
	Line         int
}

// LooserThan lists what these settings let pass that the older ones did not.
func (s Settings) LooserThan(old Settings) (found []Loosening) {
	if was, is := cmp.Or(old.FailOn, rules.Security), cmp.Or(s.FailOn, rules.Security); is > was {
		found = append(found, Loosening{Path: "/fail_on", What: "fewer findings fail the gate", Detail: fmt.Sprintf("from %s up → from %s up", was, is), Line: s.failOnLine})
	}
	if s.Lenient && !old.Lenient {
		found = append(found, Loosening{Path: "/catalogue_strict", What: "the proxy serves a server that has a SECURITY finding"})
	}
	if s.ServeApproved && !old.ServeApproved {
		found = append(found, Loosening{Path: "/on_safe_drift", What: "the proxy goes on calling a tool whose drift is SAFE"})
	}
	if was, is := cmp.Or(old.QuarantineThreshold, trust.DefaultThreshold), cmp.Or(s.QuarantineThreshold, trust.DefaultThreshold); is < was {
		found = append(found, Loosening{Path: "/quarantine_threshold", What: "an agent is quarantined later", Detail: fmt.Sprintf("below %d → below %d", was, is)})
	}
	for _, l := range s.Policy.LooserThan(old.Policy) {
		at := tree.Pointer("/tools")
		if l.Tool != "" {
			at = at.Child(l.Tool)
		} else if l.Server != "" {
			at = "/allow_tainted"
		}
		found = append(found, Loosening{l.Server, string(at), l.What, l.Detail, cmp.Or(l.Line, s.options[l.Server].line)})
	}
	for _, w := range s.Waivers {
		if slices.ContainsFunc(old.Waivers, w.within) {
			continue
		}
		until := "for good"
		if !w.Expires.IsZero() {
			until = "until " + w.Expires.Format(time.DateOnly)
		}
		found = append(found, Loosening{w.Server, w.Path, fmt.Sprintf("%s (%s) is waived %s", w.Rule, w.Rule.Rule().Title, until), w.Reason, w.Line})
	}
	for _, name := range slices.Sorted(maps.Keys(s.options)) {
		was, is := old.options[name], s.options[name]
		if is.SkipWithout != "" && is.SkipWithout != was.SkipWithout {
			found = append(found, Loosening{name, "/skip_without", "the server is skipped while a variable is empty", is.SkipWithout, is.line})
		}
		if _, known := old.options[name]; known && is.disabled && !was.disabled {
			found = append(found, Loosening{name, "/disabled", "the server is disabled, and so no longer checked", "", is.line})
		}
		if is.Exposure.WiderThan(was.Exposure) {
			found = append(found, Loosening{name, "/tools", "the proxy serves tools that a filter kept out", "", is.line})
		}
		for _, part := range is.Varying {
			if !slices.ContainsFunc(was.Varying, func(q varyingPart) bool { return q.path == part.path && q.pattern.String() == part.pattern.String() }) {
				found = append(found, Loosening{name, cmp.Or(string(part.path), "/"), "a part of the text may vary", part.pattern.String(), is.line})
			}
		}
	}
	return found
}

// within reports whether other waives the same thing, for at least as long.
func (w Waiver) within(other Waiver) bool {
	return w.Rule == other.Rule && w.Server == other.Server && w.Path == other.Path && w.Hash == other.Hash &&
		(other.Expires.IsZero() || !w.Expires.IsZero() && !w.Expires.After(other.Expires))
}
