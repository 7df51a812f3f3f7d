package project

import (
	"path"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Exposure says which of a server's tools the proxy serves, and under what names.
type Exposure struct {
	Prefix           string   // put before the name of each tool and prompt
	Include, Exclude []string // names or globs, with or without the prefix; a nil Include includes all
	DropLogs         bool     // the server's log messages, which would taint a conversation, go no further
}

// Serves reports whether the filters let a tool through. The name is the server's own, without the prefix.
func (e Exposure) Serves(tool string) bool {
	matches := func(entry string) bool { return e.Matches(entry, tool) }
	included := e.Include == nil || slices.ContainsFunc(e.Include, matches)
	return included && !slices.ContainsFunc(e.Exclude, matches)
}

// Matches reports whether one entry of a filter names a tool.
func (e Exposure) Matches(entry, tool string) bool {
	return matchGlob(entry, tool) || matchGlob(entry, e.Prefix+tool)
}

// A tool's name is no path, so "*" must match a slash in it too.
var hideSlashes = strings.NewReplacer("/", "\x00")

func matchGlob(pattern, name string) bool {
	// The error is ignored, since a malformed glob is a plain name.
	matched, _ := path.Match(hideSlashes.Replace(pattern), hideSlashes.Replace(name))
	return matched || pattern == name
}

func isGlob(entry string) bool { return strings.ContainsAny(entry, "*?[") }

// WiderThan reports whether e may serve a tool that old does not.
func (e Exposure) WiderThan(old Exposure) bool {
	if !old.HasFilter() {
		return false
	}
	if e.Include == nil && old.Include != nil {
		return true
	}
	entries := slices.Concat(e.Include, e.Exclude, old.Include, old.Exclude)
	if slices.ContainsFunc(entries, isGlob) {
		// Globs are not compared by meaning. Only more exclusions and fewer inclusions are known to be narrower.
		keepsInclude := old.Include == nil || containsAll(old.Include, e.Include)
		return e.Prefix != old.Prefix || !keepsInclude || !containsAll(e.Exclude, old.Exclude)
	}
	// Without globs, the two can differ only about a tool that an entry names, with or without a prefix.
	for _, entry := range entries {
		tools := []string{entry, strings.TrimPrefix(entry, e.Prefix), strings.TrimPrefix(entry, old.Prefix)}
		for _, tool := range tools {
			if e.Serves(tool) && !old.Serves(tool) {
				return true
			}
		}
	}
	return false
}

func containsAll(list, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(list, item) })
}

var prefixShape = lazyregexp.New(`^[\w.-]*$`)

func readExposure(entry document.Node) Exposure {
	e := Exposure{
		Prefix:   entry.Get("prefix").Text(),
		Include:  entry.Get("include_tools").Texts(),
		Exclude:  entry.Get("exclude_tools").Texts(),
		DropLogs: entry.Get("drop_logs").Bool(false),
	}
	if !prefixShape.MatchString(e.Prefix) {
		entry.Get("prefix").Failf(`a "prefix" may hold only letters, digits and _.-`)
	}
	if e.Include == nil && entry.Get("include_tools").Value != nil {
		e.Include = []string{} // an empty list includes nothing, and so does the bare key
	}
	return e
}

// HasFilter reports whether there is any filter.
func (e Exposure) HasFilter() bool { return e.Include != nil || e.Exclude != nil }

// Keys returns the filters as sentinel.yaml has them.
func (e Exposure) Keys() []tree.Member {
	return tree.NewObject().
		With("include_tools", clients.TextList(e.Include)).
		With("exclude_tools", clients.TextList(e.Exclude)).
		Members()
}
