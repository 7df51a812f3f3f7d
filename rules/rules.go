// Package rules lists what Sentinel reports.
//
// The YAML files here give each rule its severity, explanation and example, and
// ids.go names the ids for the code that reports them. [All] and [Find] look
// rules up. To add one, extend both, and generate docs/rules.md again.
//
// An id keeps its meaning and its severity in every release, because waivers,
// lockfiles and code scanning alerts refer to it.
package rules

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// ID names a rule, such as INJ-004.
type ID string

// Rule describes one kind of finding.
type Rule struct {
	ID       ID       `json:"id"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	Why      string   `json:"why"`
	Remedy   string   `json:"remedy"`
	OWASP    []string `json:"owasp,omitempty"` // of the OWASP MCP Top 10 (2025)
	CWE      []int    `json:"cwe,omitempty"`

	// Before and After are surface files. The change between them fires the rule.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
	// Example describes a case of a rule that is not about a surface.
	Example string `json:"example,omitzero"`
}

//go:embed *.yaml
var files embed.FS

// load parses the embedded files once. Neither listing nor reading them can fail.
var load = sync.OnceValue(func() []Rule {
	var all []Rule
	names, _ := fs.Glob(files, "*.yaml")
	for _, name := range names {
		var some []Rule
		text, _ := files.ReadFile(name)
		if err := yaml.Unmarshal(text, &some); err != nil {
			panic("rules: " + name + ": " + err.Error())
		}
		all = append(all, some...)
	}
	slices.SortStableFunc(all, func(a, b Rule) int { return int(b.Severity) - int(a.Severity) })
	return all
})

// All returns every rule, the most severe first.
func All() []Rule { return slices.Clone(load()) }

// Find returns the rule with this id, in any case.
func Find(id string) (Rule, bool) {
	i := slices.IndexFunc(load(), func(r Rule) bool { return strings.EqualFold(string(r.ID), id) })
	if i < 0 {
		return Rule{}, false
	}
	return load()[i], true
}

// Rule returns the rule for an id that this package declares, and panics for any other.
func (id ID) Rule() Rule {
	r, ok := Find(string(id))
	if !ok {
		panic("rules: " + string(id) + " is in no YAML file")
	}
	return r
}
