package schema

import "github.com/sentinel/sentinel/engine/internal/tree"

const (
	// A step is about one subschema, enum value or property name looked at. A
	// call earns its steps by the size of its schemas, so that the work on a
	// server is in proportion to it.
	stepsPerByte = 64
	minSteps     = 2000
	maxSteps     = 2_000_000
	// stepsPerResult prices what the caller will do with a parameter or a difference.
	stepsPerResult = 32
	// maxDepth bounds recursion, which references take past the depth of the JSON.
	maxDepth = 2000
	// bytesPerStep prices text, so that long names buy no extra work.
	bytesPerStep = 32
)

// budget is the work that one call has left.
type budget struct{ steps, depth int }

// budgetFor returns the budget that schemas of this size earn.
func budgetFor(schemas ...*tree.Value) budget {
	steps := minSteps
	for _, s := range schemas {
		steps += stepsPerByte * min(len(s.Append(nil)), maxSteps/stepsPerByte)
	}
	return budget{steps: min(steps, maxSteps)}
}

// budgetExceeded is the panic that ends the work. Unwinding leaves no loop that
// could run on, and no partial result that could pass for a proof.
type budgetExceeded struct{}

// runWithinBudget calls f, and reports whether it finished within its budget.
func runWithinBudget(f func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (budgetExceeded{}) {
			panic(r)
		}
	}()
	f()
	return true
}

// spend takes steps from the budget, and ends the work if too few are left.
func (b *budget) spend(steps int) {
	b.steps -= steps
	if b.steps < 0 {
		panic(budgetExceeded{})
	}
}

func (b *budget) spendOn(text string) { b.spend(1 + len(text)/bytesPerStep) }

// spendOnPlace pays for one copy of where a result is.
func (b *budget) spendOnPlace(path tree.Pointer, trail []string) {
	b.spendOn(string(path))
	for _, name := range trail {
		b.spendOn(name)
	}
}

// descend calls f one level deeper.
func (b *budget) descend(f func()) {
	if b.depth == maxDepth {
		panic(budgetExceeded{})
	}
	b.spend(1)
	b.depth++
	f()
	b.depth--
}
