package surface

import (
	"slices"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// advisedToolName matches the names that the MCP specification advises for a tool.
var advisedToolName = lazyregexp.New(`^[\w.-]{1,128}$`)

// SpecViolations lists the ways in which the surface departs from the MCP specification, sorted.
// The sentences are stored in the ledger and shown to models, so they are fixed and quote no server text.
func (s Surface) SpecViolations() []string {
	anyTool := func(f func(Item) bool) bool { return slices.ContainsFunc(s.List(Tools), f) }
	var violations []string
	if anyTool(func(it Item) bool { return it.Definition.Get("inputSchema").Get("type").Text() != "object" }) {
		violations = append(violations, "a tool's input schema is not of an object")
	}
	if anyTool(func(it Item) bool { return !advisedToolName.MatchString(it.Name) }) {
		violations = append(violations, "a tool's name is not of the advised form")
	}
	if len(s.List(ServerInfo)) == 0 {
		violations = append(violations, "it does not name itself")
	}
	if s.listsWithoutCapability(Tools) || s.listsWithoutCapability(Prompts) {
		violations = append(violations, "it lists what it does not declare")
	}
	if anyTool(func(it Item) bool { return len(s.Named(Tools, it.Name)) > 1 }) {
		violations = append(violations, "two tools have one name")
	}
	return violations
}

// listsWithoutCapability reports whether the server lists items of a kind that its capabilities omit.
func (s Surface) listsWithoutCapability(kind Kind) bool {
	declares := func(capabilities Item) bool { return capabilities.Definition.Get(string(kind)) != nil }
	return len(s.List(kind)) > 0 && !slices.ContainsFunc(s.List(Capabilities), declares)
}
