package surface

import (
	"regexp"
	"slices"
)

var toolName = regexp.MustCompile(`^[\w.-]+$`)

// SpecViolations names each way in which the surface departs from the specification. It quotes nothing.
func (s Surface) SpecViolations() (faults []string) {
	tools := s.List(Tools)
	declares := func(capability string) bool {
		return slices.ContainsFunc(s.List(Capabilities), func(it Item) bool { return it.Definition.Get(capability) != nil })
	}
	for fault, has := range map[string]bool{
		"it does not name itself":                   len(s.List(ServerInfo)) == 0,
		"it lists what it does not declare":         len(tools) > 0 && !declares("tools") || len(s.List(Prompts)) > 0 && !declares("prompts"),
		"a tool's name is not of the advised form":  slices.ContainsFunc(tools, func(it Item) bool { return (len(it.Name) > 128 || !toolName.MatchString(it.Name)) }),
		"two tools have one name":                   slices.ContainsFunc(tools, func(it Item) bool { return len(s.Named(Tools, it.Name)) > 1 }),
		"a tool's input schema is not of an object": slices.ContainsFunc(tools, func(it Item) bool { return it.Definition.Get("inputSchema").Get("type").Text() != "object" }),
	} {
		if has {
			faults = append(faults, fault)
		}
	}
	slices.Sort(faults)
	return faults
}
