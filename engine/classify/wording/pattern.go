package wording

import (
	"slices"
	"strconv"
	"strings"
)

// pattern is a turn of phrase, for what concepts are too coarse to tell apart.
type pattern []step

// step is one word of a pattern, which may come after up to gap others.
type step struct {
	words []string
	gap   int
}

// phrasing is a set of patterns that say the same thing.
type phrasing []pattern

// phrasingOf reads patterns such as "before|after ~2 your task", where "~2" is up to two words.
func phrasingOf(patterns ...string) phrasing {
	var all phrasing
	for _, text := range patterns {
		var p pattern
		gap := 0
		for field := range strings.FieldsSeq(text) {
			if count, isGap := strings.CutPrefix(field, "~"); isGap {
				gap, _ = strconv.Atoi(count)
				continue
			}
			p = append(p, step{words: strings.Split(field, "|"), gap: gap})
			gap = 0
		}
		all = append(all, p)
	}
	return all
}

// in reports whether the sentence uses one of the patterns, and does not just quote it.
func (all phrasing) in(s *sentence) bool {
	return all.where(s, func(int) bool { return true })
}

// where is like in, for the matches whose first token passes.
func (all phrasing) where(s *sentence, pass func(i int) bool) bool {
	for i := range s.tokens {
		for _, p := range all {
			if p.starts(s.tokens[i:]) && !s.cites(i) && pass(i) {
				return true
			}
		}
	}
	return false
}

// starts reports whether the tokens begin with a match of p.
func (p pattern) starts(tokens []token) bool {
	if len(p) == 0 {
		return true
	}
	for i := range min(p[0].gap+1, len(tokens)) {
		if slices.Contains(p[0].words, tokens[i].word) && p[1:].starts(tokens[i+1:]) {
			return true
		}
	}
	return false
}

// cites reports whether the token at i opens a quotation inside a clause, as in
// an article on injection. A value in YAML or code is quoted too, but opens its clause.
func (s *sentence) cites(i int) bool {
	t := &s.tokens[i]
	return t.quoted && !t.opensClause && !t.assigned
}
