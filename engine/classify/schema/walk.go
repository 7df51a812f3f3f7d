package schema

// treeWalk walks a graph as if it were a tree, so that a shared definition is seen
// from each place that uses it. Vertices that reach one another are seen once
// for each way into their group, since the paths among them are too many to
// list. The groups are found as in Tarjan's algorithm.
type treeWalk[V comparable] struct {
	stack []V
	index map[V]int
	low   int // the earliest vertex on the stack that the current one reaches
}

// visit calls explore, unless the walk is already inside v's group and has seen v.
func (t *treeWalk[V]) visit(v V, explore func()) {
	if i, ok := t.index[v]; ok {
		t.low = min(t.low, i)
		return
	}
	if t.index == nil {
		t.index = map[V]int{}
	}
	outer := t.low
	i := len(t.stack)
	t.stack = append(t.stack, v)
	t.index[v] = i
	t.low = i
	explore()
	if t.low == i {
		for _, done := range t.stack[i:] {
			delete(t.index, done)
		}
		t.stack = t.stack[:i]
	}
	t.low = min(t.low, outer)
}
