package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/rules"
)

// LooserThan lists the settings of the project that let pass what the old settings did not.
// A policy that takes the place of the default is compared with what the default says of the locked tools.
func (p *Project) LooserThan(old Settings, locked []draft.Tool) []policy.Loosening {
	s := p.Settings
	old = old.writtenOut(s, locked)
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
	if s.NoDefaultPolicy && !old.NoDefaultPolicy && (s.Policy == nil || s.InheritedFrom != "") {
		add("/"+defaultKey, "the default policy is switched off, so untrusted content stops no call", "")
	}
	if s.InheritedFrom != "" && old.Policy != nil && old.InheritedFrom == "" {
		add("/"+inheritedKey, "the policy is inherited, and so allows the servers that it is not written for", "")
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
	if s.Policy == nil && old.Policy != nil {
		return []policy.Loosening{s.policyRemoved()}
	}
	is, was := s.PolicyFor(nil), old.PolicyFor(nil)
	if is == nil || was == nil {
		return nil
	}
	found := is.LooserThan(was)
	if s.InheritedFrom != "" {
		for _, name := range slices.Sorted(maps.Keys(was.Tools)) {
			if is.Tools[name] == nil {
				const what = "the inherited policy no longer names the tool, which may leave its server to the default"
				found = append(found, policy.Loosening{Tool: name, What: what})
			}
		}
	}
	for i := range found {
		l := &found[i]
		switch {
		case l.Tool != "":
			l.Keys = toolKeys(l.Tool, was.Tools[l.Tool])
			l.Path = string(l.Keys[0])
		case l.Server != policy.EveryServer:
			l.Keys = []tree.Pointer{optionKey(l.Server, channelsKey)}
			l.Path = "/" + channelsKey
			l.Line = s.options[l.Server].line
		default:
			l.Path = "/" + channelsKey
			l.Keys = []tree.Pointer{tree.Pointer(l.Path)}
			l.Line = s.lines[l.Keys[0]]
		}
	}
	return found
}

// policyRemoved returns the loosening of settings that no longer have a written policy.
func (s Settings) policyRemoved() policy.Loosening {
	l := policy.Loosening{
		What: "the policy is removed, so the proxy applies the default",
		Path: "/tools",
		Keys: []tree.Pointer{"/tools", "/config", "/" + channelsKey, "/" + inheritedKey},
	}
	if s.NoDefaultPolicy {
		l.What = "the policy is removed, so the proxy allows every approved call"
	}
	for name := range s.options { // these have not been compared
		l.Keys = append(l.Keys, optionKey(name, channelsKey))
	}
	return l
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
