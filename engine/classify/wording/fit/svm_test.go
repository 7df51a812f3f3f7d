package main

import "testing"

func TestFitSeparates(t *testing.T) {
	const base, hostile, harmless, rare = 0, 1, 2, 3
	s := &set{
		lines:   map[string]int32{"base": base, "hostile": hostile, "harmless": harmless, "rare": rare},
		freedom: []float64{1, 1, 1, 0},
	}
	attack := &definition{class: poisoned, rows: []row{{[]term{{base, 1}, {hostile, 1}, {harmless, 1}, {rare, 1}}, 1}}}
	honest := &definition{class: published, rows: []row{{[]term{{base, 1}, {harmless, 1}}, -1}}}
	for range 100 {
		s.definitions = append(s.definitions, attack, honest)
	}
	weights := fit(s, func(*definition) bool { return true })
	if attack.score(weights) < 0.5 || honest.score(weights) > -0.5 || weights[rare] != 0 {
		t.Errorf("got the weights %v", weights)
	}
}
