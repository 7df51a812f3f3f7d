//go:build ruleguard

// Package gorules holds the project's own checks, which gocritic runs.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

// hiddenEffect keeps writes out of conditions. The statement that opens an if or a switch may
// only declare variables, or assign the error that the condition tests.
func hiddenEffect(m dsl.Matcher) {
	m.Match(
		`if $init; $_ { $*_ }`,
		`if $init; $_ { $*_ } else { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $init; { $*_ }`,
		`switch $init; $_ { $*_ }`,
	).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `) && !m["init"].Text.Matches(`^([\w.]+, )*err = `)).
		At(m["init"]).
		Report(`this statement hides an effect in a condition: put it on a line of its own`)
}
