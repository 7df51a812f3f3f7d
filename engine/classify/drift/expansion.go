package drift

import (
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// maxRepeats is how often references may repeat a parameter or a difference in one server.
const maxRepeats = 100_000

// expansionBudget limits the work that references add on one server. Each schema has a budget of its
// own, but a thousand small schemas could spend a thousand budgets. Past the limit, no schema is analysed.
type expansionBudget struct{ repeats int }

func (e *expansionBudget) parameters(input *tree.Value) (params []schema.Parameter, complete bool) {
	if e.repeats > maxRepeats {
		return nil, false
	}
	params, complete = schema.Parameters(input)
	e.repeats += repeats(params, func(p schema.Parameter) tree.Pointer { return p.Path })
	return params, complete
}

func (e *expansionBudget) differences(old, new *tree.Value) []schema.Difference {
	if e.repeats > maxRepeats {
		return []schema.Difference{{Kind: schema.Unanalysed, Relation: schema.Incomparable}}
	}
	differences := schema.Compare(old, new).Differences
	e.repeats += repeats(differences, func(d schema.Difference) tree.Pointer { return d.Path })
	return differences
}

// repeats counts the results that share their path with an earlier one.
func repeats[T any](results []T, path func(T) tree.Pointer) int {
	paths := make(map[tree.Pointer]bool, len(results))
	for _, r := range results {
		paths[path(r)] = true
	}
	return len(results) - len(paths)
}
