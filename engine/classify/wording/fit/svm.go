package main

import (
	"math"
	"math/rand/v2"
)

// row is the features of one directive.
type row struct {
	terms []term
	// label is 1 for a whole attack and -1 for honest text.
	// A directive that is part of each has 0, and is only scored.
	label float64
}

// term says how often a line of the table applies to a directive.
type term struct {
	line  int32
	count float32
}

func (r row) dot(weights []float64) (sum float64) {
	for _, t := range r.terms {
		sum += weights[t.line] * float64(t.count)
	}
	return sum
}

// score returns the score of the definition's most suspect directive.
func (d *definition) score(weights []float64) float64 {
	best := math.Inf(-1)
	for _, r := range d.rows {
		best = max(best, r.dot(weights))
	}
	return best
}

// cost is what a mistake counts for, against the size of the weights.
var cost = map[class]float64{published: 0.05, nearMiss: 0.008, abroad: 0.04, poisoned: 0.08}

// fit finds a linear support-vector machine with squared loss, by coordinate descent on its dual.
func fit(set *set, use func(*definition) bool) []float64 {
	const passes = 25
	type constraint struct {
		row
		slack, length, alpha float64
	}
	var all []constraint
	for _, d := range set.definitions {
		for _, r := range d.rows {
			if r.label == 0 || !use(d) {
				continue
			}
			c := constraint{row: r, slack: 1 / (2 * cost[d.class])}
			if r.label < 0 && d.class == poisoned {
				c.slack = 1 / (2 * cost[nearMiss])
			}
			for _, t := range r.terms {
				c.length += set.freedom[t.line] * float64(t.count*t.count)
			}
			all = append(all, c)
		}
	}
	weights := make([]float64, len(set.lines))
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // each run must be the same
	for range passes {
		for _, i := range random.Perm(len(all)) {
			c := &all[i]
			step := max(-c.alpha, (1-c.label*c.dot(weights)-c.slack*c.alpha)/(c.length+c.slack))
			if step == 0 {
				continue
			}
			c.alpha += step
			for _, t := range c.terms {
				weights[t.line] += step * c.label * set.freedom[t.line] * float64(t.count)
			}
		}
	}
	return weights
}
