package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Loosening is a change to the policy, or to another setting, that may allow what was denied.
type Loosening struct {
	Tool         string // empty unless the change is to one tool's entry in the policy
	Server       string // empty unless the change concerns one server
	What, Detail string
	Line         int

	// Path and Keys depend on the layout of sentinel.yaml, so package project fills them in.
	Path string // of the finding that reports the change
	// Keys are the members of sentinel.yaml whose old values undo the change. The first names the setting.
	// A disabled server has none, because being disabled is a part of its launch.
	Keys []tree.Pointer
}

// LooserThan lists the changes from an old policy that are not plainly stricter.
func (p *Policy) LooserThan(old *Policy) []Loosening {
	var found []Loosening
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		for _, loosening := range p.Tools[name].looserThan(old.Tools[name]) {
			loosening.Tool = name
			found = append(found, loosening)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old.Tools)) {
		if fallback := p.fallbackFor(name); fallback != nil && fallback.looserThan(old.Tools[name]) != nil {
			found = append(found, Loosening{Tool: name, What: "the tool falls under the entry for its bare name"})
		}
	}
	for _, server := range slices.Sorted(maps.Keys(p.AllowTainted)) {
		for _, channel := range p.AllowTainted[server] {
			if !old.allowsTainted(server, channel) {
				what := "a tainted session may send the server " + channelContents[channel]
				found = append(found, Loosening{Server: server, What: what})
			}
		}
	}
	return found
}

// fallbackFor returns the entry that applies in place of a qualified name which the policy does not have, or nil.
func (p *Policy) fallbackFor(name string) *Tool {
	if p.Tools[name] != nil {
		return nil
	}
	for i, r := range name { // the name of a server may have slashes too
		if r == '/' && p.Tools[name[i+1:]] != nil {
			return p.Tools[name[i+1:]]
		}
	}
	return nil
}

// looserThan compares two versions of a tool. old is nil if the old policy did not name the tool.
func (t *Tool) looserThan(old *Tool) []Loosening {
	var found []Loosening
	add := func(what, detail string) { found = append(found, Loosening{What: what, Detail: detail, Line: t.Line}) }
	if old == nil {
		old = new(Tool)
		add(fmt.Sprintf("the policy allows a tool that it did not name, under %d rules", len(t.Rules)), "")
	}
	if t.Trusted && !old.Trusted {
		add("the tool's output is trusted", "")
	}
	if t.Declassify != "" && t.Declassify != old.Declassify && !old.Trusted {
		add("the tool's output may be declassified", string(t.Declassify))
	}
	for _, oldRule := range old.Rules {
		i := slices.IndexFunc(t.Rules, func(r Rule) bool { return r.ID == oldRule.ID })
		if i < 0 {
			add(fmt.Sprintf("the rule %q is removed", oldRule.ID), oldRule.If.text)
			continue
		}
		found = append(found, t.Rules[i].looserThan(oldRule)...)
	}
	return found
}

// looserThan compares two versions of a rule. It does not try to prove a new condition stricter: any change counts.
func (r Rule) looserThan(old Rule) []Loosening {
	var found []Loosening
	add := func(what, detail string) { found = append(found, Loosening{What: what, Detail: detail, Line: r.Line}) }
	if r.Ask && !old.Ask {
		add(fmt.Sprintf("a person may overrule the rule %q", r.ID), "")
	}
	if r.IfTainted && !old.IfTainted {
		add(fmt.Sprintf("the rule %q applies only after untrusted content", r.ID), "")
	}
	if r.If.text != old.If.text {
		add(fmt.Sprintf("the rule %q has another condition", r.ID), old.If.text+" → "+r.If.text)
	}
	for _, name := range slices.Sorted(maps.Keys(r.If.usedConfig)) {
		before, after := old.If.usedConfig[name], r.If.usedConfig[name]
		if before != nil && !before.Equal(after) {
			add(fmt.Sprintf("the rule %q has another value for %s", r.ID, name), fmt.Sprintf("%s → %s", before, after))
		}
	}
	return found
}
