package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/rules"
)

// LooserThan lists the settings of the project that let pass what the old settings did not.
func (p *Project) LooserThan(old Settings) []policy.Loosening {
	s := p.Settings
	found := slices.Concat(s.looserOverall(old), s.looserPolicy(old), s.looserWaivers(old))
	// A server whose entry is deleted from sentinel.yaml loses its options, if a client still declares it.
	names := slices.Collect(maps.Keys(s.options))
	for _, server := range p.Servers {
		names = append(names, server.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		found = append(found, s.looserOptions(old, name)...)
	}
	return found
}

func (s Settings) looserOverall(old Settings) []policy.Loosening {
	var found []policy.Loosening
	add := func(key tree.Pointer, what, detail string) {
		found = append(found, policy.Loosening{
			Path: string(key), What: what, Detail: detail, Line: s.lines[key], Keys: []tree.Pointer{key},
		})
	}
	if was, is := cmp.Or(old.FailOn, rules.Security), cmp.Or(s.FailOn, rules.Security); is > was {
		add("/fail_on", "fewer findings fail the gate", fmt.Sprintf("from %s up → from %s up", was, is))
	}
	if s.Lenient && !old.Lenient {
		add("/catalogue_strict", "the proxy serves a server that has a SECURITY finding", "")
	}
	if s.ServeApproved && !old.ServeApproved {
		add("/on_safe_drift", "the proxy goes on calling a tool whose drift is SAFE", "")
	}
	if was, is := old.quarantineThreshold(), s.quarantineThreshold(); is < was {
		add("/quarantine_threshold", "an agent is quarantined later", fmt.Sprintf("below %d → below %d", was, is))
	}
	if s.Record == RecordFull && old.Record != RecordFull {
		add("/record", "journals keep the arguments and results of every call", "")
	}
	if isLower(s.Retention.MaxAge, old.Retention.MaxAge) || isLower(s.Retention.MaxSize, old.Retention.MaxSize) {
		add("/retention", "journals are deleted sooner", s.source.Get("retention").String())
	}
	return found
}

func (s Settings) quarantineThreshold() int {
	return cmp.Or(s.QuarantineThreshold, trust.DefaultThreshold)
}

// isLower reports whether a bound is lower than it was. Zero stands for no bound.
func isLower[T ~int64](is, was T) bool { return is != 0 && (was == 0 || is < was) }

// looserPolicy adds to each loosening of the policy where sentinel.yaml has it.
func (s Settings) looserPolicy(old Settings) []policy.Loosening {
	var found []policy.Loosening
	for _, loosening := range s.Policy.LooserThan(old.Policy) {
		switch {
		case loosening.Tool != "":
			loosening.Keys = toolKeys(loosening.Tool, old.Policy.Tools[loosening.Tool])
			loosening.Path = string(loosening.Keys[0])
		case loosening.Server != "":
			loosening.Keys = []tree.Pointer{optionKey(loosening.Server, "allow_tainted")}
			loosening.Path = "/allow_tainted"
			loosening.Line = s.options[loosening.Server].line
		default: // the whole policy is removed
			loosening.Path = "/tools"
			loosening.Keys = []tree.Pointer{"/tools", "/config"}
			for name := range s.options { // without a policy, allow_tainted was compared with nothing
				loosening.Keys = append(loosening.Keys, optionKey(name, "allow_tainted"))
			}
		}
		found = append(found, loosening)
	}
	return found
}

// toolKeys returns the key of a tool in the policy, and those of the values that its rules name.
func toolKeys(name string, tool *policy.Tool) []tree.Pointer {
	keys := []tree.Pointer{tree.Pointer("/tools").Child(name)}
	for _, value := range tool.ConfigNames() {
		keys = append(keys, tree.Pointer("/config").Child(value))
	}
	return keys
}

func optionKey(server, option string) tree.Pointer {
	return tree.Pointer("/servers").Child(server).Child(option)
}

func (s Settings) looserWaivers(old Settings) []policy.Loosening {
	var found []policy.Loosening
	for _, w := range s.Waivers {
		if slices.ContainsFunc(old.Waivers, w.isCoveredBy) {
			continue
		}
		until := "for good"
		if !w.Expires.IsZero() {
			until = "until " + w.Expires.Format(time.DateOnly)
		}
		found = append(found, policy.Loosening{
			Server: w.Server,
			Path:   w.Path,
			What:   fmt.Sprintf("%s (%s) is waived %s", w.Rule, w.Rule.Rule().Title, until),
			Detail: w.Reason,
			Line:   w.Line,
			Keys:   []tree.Pointer{"/waivers"},
		})
	}
	return found
}

// isCoveredBy reports whether other waives the same thing, for at least as long.
func (w Waiver) isCoveredBy(other Waiver) bool {
	sameFinding := w.Rule == other.Rule && w.Server == other.Server && w.Path == other.Path && w.Hash == other.Hash
	endsNoLater := other.Expires.IsZero() || !w.Expires.IsZero() && !w.Expires.After(other.Expires)
	return sameFinding && endsNoLater
}

// looserOptions compares the options of one server.
func (s Settings) looserOptions(old Settings, name string) []policy.Loosening {
	var found []policy.Loosening
	was, is := old.options[name], s.options[name]
	add := func(path, what, detail string, options ...string) {
		l := policy.Loosening{Server: name, Path: path, What: what, Detail: detail, Line: is.line}
		for _, option := range options {
			l.Keys = append(l.Keys, optionKey(name, option))
		}
		found = append(found, l)
	}
	if is.SkipWithout != "" && is.SkipWithout != was.SkipWithout {
		add("/skip_without", "the server is skipped while a variable is empty", is.SkipWithout, "skip_without")
	}
	if _, known := old.options[name]; known && is.disabledInSettings && !was.disabledInSettings {
		add("/disabled", "the server is disabled, and so no longer checked", "")
	}
	if is.Exposure.WiderThan(was.Exposure) {
		add("/tools", "the proxy serves tools that a filter kept out", "", "exclude_tools", "include_tools", "prefix")
	}
	if prefixMovesRules(was.Exposure.Prefix, is.Exposure.Prefix, old.Policy) {
		detail := fmt.Sprintf("%q → %q", was.Exposure.Prefix, is.Exposure.Prefix)
		add("/prefix", "another prefix may put the server's tools under the rules of other tools", detail, "prefix")
	}
	for _, part := range is.Varying {
		if !slices.ContainsFunc(was.Varying, part.equal) {
			add(cmp.Or(string(part.path), "/"), "a part of the text may vary", part.pattern.String(), "varying")
		}
	}
	return found
}

// prefixMovesRules reports whether a new prefix could give a tool a name that the old policy has for another.
// Names that are new to the policy are loosenings by themselves.
func prefixMovesRules(was, is string, old *policy.Policy) bool {
	if was == is || old == nil {
		return false
	}
	for name := range old.Tools {
		if strings.HasPrefix(name, is) {
			return true
		}
	}
	return false
}
