package baseline

import (
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// UnmatchedFilters reports the tool filters in sentinel.yaml that match nothing, for the named servers. A misspelled
// exclude_tools leaves a tool served that the user meant to hide. A tool counts if it is locked or was observed.
func (b Baseline) UnmatchedFilters(servers []string, observed []Observation) []finding.Finding {
	var found []finding.Finding
	surfaces := SurfacesOf(b.Lock, observed)
	for _, name := range servers {
		server := b.Project.Server(name)
		entry, locked := b.Lock.Servers[name]
		if server == nil || server.Disabled || !locked || server.OptionsLine() == 0 {
			continue
		}
		tools := toolNames(surfaces[name], entry.Surface, entry.AtRuntime)
		found = slices.Concat(found,
			b.unmatchedIn(server, "exclude_tools", server.Exposure.Exclude, tools, rules.VoidFilter),
			b.unmatchedIn(server, "include_tools", server.Exposure.Include, tools, rules.IdleSetting))
	}
	for _, options := range b.Project.Unmatched() {
		_, locked := b.Lock.Servers[options.Name] // a server of a user-level config is only in the lock
		if options.HasFilter && !locked {
			f := finding.New(rules.VoidFilter, "", "/servers",
				"the tools of %q are filtered, but there is no such server%s",
				options.Name, suggest.Instead(options.Name, b.ServerNames()))
			f.Location = b.settingsLine(options.Line)
			found = append(found, f)
		}
	}
	return found
}

// unmatchedIn returns a finding of rule for each of the patterns under a server's key that matches none of the tools.
func (b Baseline) unmatchedIn(
	server *project.Server, key string, patterns, tools []string, rule rules.ID,
) []finding.Finding {
	var found []finding.Finding
	for _, pattern := range patterns {
		if slices.ContainsFunc(tools, func(tool string) bool { return server.Exposure.Matches(pattern, tool) }) {
			continue
		}
		f := finding.New(rule, server.Name, "/"+key,
			"%s has %q, which matches no tool%s", key, pattern, suggest.Instead(pattern, tools))
		f.Location = b.settingsLine(server.OptionsLine())
		found = append(found, f)
	}
	return found
}

// toolNames returns the sorted names of the tools that are in any of the surfaces.
func toolNames(surfaces ...surface.Surface) []string {
	var names []string
	for _, s := range surfaces {
		for _, tool := range s.List(surface.Tools) {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
