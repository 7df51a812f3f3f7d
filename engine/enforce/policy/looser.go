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

// LooserThan lists the changes that are not plainly stricter.
func (p *Policy) LooserThan(old *Policy) (found []Loosening) {
	switch {
	case old == nil:
		return nil
	case p == nil:
		return []Loosening{{What: "the policy is removed, so the proxy allows every approved call"}}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		found = append(found, p.Tools[name].looserThan(name, old.Tools[name])...)
	}
	for _, server := range slices.Sorted(maps.Keys(p.AllowTainted)) {
		for _, channel := range p.AllowTainted[server] {
			if !slices.Contains(old.AllowTainted[server], channel) {
				found = append(found, Loosening{Server: server, What: "a tainted session may send the server " + carries[channel]})
			}
		}
	}
	return found
}

func (t *Tool) looserThan(name string, old *Tool) (found []Loosening) {
	add := func(line int, detail, format string, args ...any) {
		found = append(found, Loosening{Tool: name, What: fmt.Sprintf(format, args...), Detail: detail, Line: line})
	}
	if old == nil {
		old = new(Tool)
		add(t.Line, "", "the policy allows a tool that it did not name, under %d rules", len(t.Rules))
	}
	if t.Trusted && !old.Trusted {
		add(t.Line, "", "the tool's output is trusted")
	}
	if t.Declassify != "" && t.Declassify != old.Declassify && !old.Trusted {
		add(t.Line, string(t.Declassify), "the tool's output may be declassified")
	}
	for _, was := range old.Rules {
		i := slices.IndexFunc(t.Rules, func(r Rule) bool { return r.ID == was.ID })
		if i < 0 {
			add(t.Line, was.If.text, "the rule %q is removed", was.ID)
			continue
		}
		is := t.Rules[i]
		if is.Ask && !was.Ask {
			add(is.Line, "", "a person may overrule the rule %q", is.ID)
		}
		if is.If.text != was.If.text {
			add(is.Line, was.If.text+" → "+is.If.text, "the rule %q has another condition", is.ID)
		}
		for _, value := range slices.Sorted(maps.Keys(is.If.uses)) {
			if before, now := was.If.uses[value], is.If.uses[value]; before != nil && !before.Equal(now) {
				add(is.Line, fmt.Sprintf("%s → %s", before, now), "the rule %q has another value for %s", is.ID, value)
			}
		}
	}
	return found
}

// ConfigNames returns the names of the values from "config" that the tool's rules use. A nil Tool uses none.
func (t *Tool) ConfigNames() (names []string) {
	if t == nil {
		return nil
	}
	for _, rule := range t.Rules {
		names = slices.AppendSeq(names, maps.Keys(rule.If.uses))
	}
	return names
}
