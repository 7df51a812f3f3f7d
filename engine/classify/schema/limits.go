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

func budgetFor(schemas ...*tree.Value) budget {
	steps := minSteps
	for _, s := range schemas {
		steps += stepsPerByte * min(len(s.Append(nil)), maxSteps/stepsPerByte)
	}
	return budget{steps: min(steps, maxSteps)}
}

// overspent is the panic that ends the work. Unwinding leaves no loop that
// could run on, and no partial result that could pass for a proof.
type overspent struct{}

// affordable calls f, and reports whether it finished within its budget.
func affordable(f func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (overspent{}) {
			panic(r)
		}
	}()
	f()
	return true
}

func (b *budget) spend(steps int) {
	if b.steps -= steps; b.steps < 0 {
		panic(overspent{})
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
		panic(overspent{})
	}
	b.spend(1)
	b.depth++
	f()
	b.depth--
}

// tour walks a graph as if it were a tree, so that a shared definition is seen
// from each place that uses it. Vertices that reach one another are seen once
// for each way into their group, since the paths among them are too many to
// list. The groups are found as in Tarjan's algorithm.
type tour[V comparable] struct {
	stack []V
	index map[V]int
	low   int // the earliest vertex on the stack that the current one reaches
}

func (t *tour[V]) visit(v V, explore func()) {
	if i, ok := t.index[v]; ok {
		t.low = min(t.low, i)
		return
	}
	if t.index == nil {
		t.index = map[V]int{}
	}
	i, outer := len(t.stack), t.low
	t.stack, t.index[v], t.low = append(t.stack, v), i, i
	explore()
	if t.low == i {
		for _, done := range t.stack[i:] {
			delete(t.index, done)
		}
		t.stack = t.stack[:i]
	}
	t.low = min(t.low, outer)
}
