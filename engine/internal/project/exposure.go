package project

import (
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/config"
	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Exposure says which of a server's tools the proxy serves, and under what names.
type Exposure struct {
	Prefix           string // put before the name of each tool and prompt
	Include, Exclude []string
	DropLogs         bool // its log messages, which would taint a session, go no further
}

// Serves reports whether the filters let a tool through.
func (e Exposure) Serves(tool string) bool {
	return (e.Include == nil || slices.Contains(e.Include, tool)) && !slices.Contains(e.Exclude, tool)
}

// WiderThan reports whether e serves a tool that old does not.
func (e Exposure) WiderThan(old Exposure) bool {
	return e.Include == nil && old.Include != nil ||
		slices.ContainsFunc(slices.Concat(e.Include, old.Exclude), func(tool string) bool { return e.Serves(tool) && !old.Serves(tool) })
}

var prefixShape = regexp.MustCompile(`^[\w.-]*$`)

func readExposure(entry document.Node) Exposure {
	e := Exposure{Prefix: entry.Get("prefix").Text(), Include: entry.Get("include_tools").Texts(), Exclude: entry.Get("exclude_tools").Texts()}
	e.DropLogs = entry.Get("drop_logs").Flag(false)
	if !prefixShape.MatchString(e.Prefix) {
		entry.Get("prefix").Failf(`a "prefix" may hold only letters, digits and _.-`)
	}
	if e.Include == nil && entry.Get("include_tools").IsSet() {
		e.Include = []string{} // an empty list includes nothing
	}
	return e
}

// Filters reports whether there is any filter.
func (e Exposure) Filters() bool { return e.Include != nil || e.Exclude != nil }

// Keys returns the filters as sentinel.yaml has them.
func (e Exposure) Keys() []tree.Member {
	return tree.NewObject().With("include_tools", config.TextList(e.Include)).With("exclude_tools", config.TextList(e.Exclude)).Members()
}
