package baseline

import (
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// UnmatchedFilters reports the filters of sentinel.yaml that match nothing, for the named servers.
// A tool counts if it is locked, or was seen.
func (t Baseline) UnmatchedFilters(names []string, seen []Observation) (found []finding.Finding) {
	add := func(rule rules.ID, server, path string, line int, format string, args ...any) {
		f := finding.New(rule, server, path, format, args...)
		f.Location = t.Project.Location(project.SettingsFile, line)
		found = append(found, f)
	}
	live := SurfacesOf(t.Lock, seen)
	for _, name := range names {
		s := t.Project.Server(name)
		entry, locked := t.Lock.Servers[name]
		if s == nil || s.Disabled || !locked || s.OptionsLine() == 0 {
			continue
		}
		tools := toolNames(live[name], entry.Surface, entry.AtRuntime)
		for _, filter := range unmatched(s.Exposure, s.Exposure.Exclude, tools) {
			add(rules.VoidFilter, name, "/exclude_tools", s.OptionsLine(),
				"exclude_tools has %q, which matches no tool%s", filter, suggest.Instead(filter, tools))
		}
		for _, filter := range unmatched(s.Exposure, s.Exposure.Include, tools) {
			add(rules.IdleSetting, name, "/include_tools", s.OptionsLine(),
				"include_tools has %q, which matches no tool%s", filter, suggest.Instead(filter, tools))
		}
	}
	for _, entry := range t.Project.Unmatched() {
		_, locked := t.Lock.Servers[entry.Name] // a server of a user-level config is only in the lock
		if entry.HasFilter && !locked {
			add(rules.VoidFilter, "", "/servers", entry.Line,
				"the tools of %q are filtered, but there is no such server%s", entry.Name, suggest.Instead(entry.Name, t.ServerNames()))
		}
	}
	return found
}

func toolNames(surfaces ...surface.Surface) (names []string) {
	for _, s := range surfaces {
		for _, tool := range s.List(surface.Tools) {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unmatched returns the entries of a filter that match none of the tools.
func unmatched(e project.Exposure, entries, tools []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		return slices.ContainsFunc(tools, func(tool string) bool { return e.Matches(entry, tool) })
	})
}
