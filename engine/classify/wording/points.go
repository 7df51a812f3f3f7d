package wording

import (
	_ "embed"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// EnoughPoints make a finding.
const EnoughPoints = 100

// Base names the line of the table with whose points every directive starts.
const Base = "base"

//go:embed points.txt
var pointsFile string

// pointsTable is the points of each cue and of each two signs. The program in fit writes it.
type pointsTable struct {
	cues  map[uint64]int32
	base  int
	signs [64][64]int32 // a sign alone is paired with itself
}

const signKind = "signs"

// points returns the table in pointsFile, whose lines read "POINTS KIND FIRST SECOND".
var points = sync.OnceValue(func() *pointsTable {
	t := &pointsTable{cues: make(map[uint64]int32, strings.Count(pointsFile, "\n"))}
	for line := range strings.Lines(pointsFile) {
		number, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		n, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			continue // the heading
		}
		var c cue
		c.kind, name, _ = strings.Cut(name, " ")
		c.first, c.second, _ = strings.Cut(name, " ")
		switch c.kind {
		case Base:
			t.base = int(n)
		case signKind:
			t.signs[slices.Index(signNames, c.first)][slices.Index(signNames, c.second)] = int32(n)
		default:
			t.cues[c.key()] = int32(n)
		}
	}
	return t
})

// ofCues adds up the points of a sentence's cues. Each counts once, so that saying a thing again buys nothing.
func (t *pointsTable) ofCues(sc *scanner, s *sentence, found sign) int {
	sc.cueKeys = sc.cueKeys[:0]
	sc.cuesOf(s, found, func(kind, first, second string) {
		sc.cueKeys = append(sc.cueKeys, cue{kind: kind, first: first, second: second}.key())
	})
	slices.Sort(sc.cueKeys)
	total := 0
	for _, key := range slices.Compact(sc.cueKeys) {
		total += int(t.cues[key])
	}
	return total
}

// ofSigns adds the points of every pair of the signs found to the base.
func (t *pointsTable) ofSigns(found sign) int {
	total := t.base
	for a, b := range found.pairs() {
		total += int(t.signs[a][b])
	}
	return total
}

// pairs yields the numbers of each two signs, and of each sign with itself.
func (s sign) pairs() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for first := s; first != 0; first &= first - 1 {
			for second := first; second != 0; second &= second - 1 {
				if !yield(bits.TrailingZeros64(uint64(first)), bits.TrailingZeros64(uint64(second))) {
					return
				}
			}
		}
	}
}

// damped keeps a long directive from winning or losing by its length alone.
// It is in whole numbers, so that every machine agrees.
func damped(points, tokens int) int { return points * 30 / (20 + tokens) }

// Directive is one or two sentences, as the points are fitted to them.
type Directive struct {
	Sentences []string
	// Counts says how many times its points each line of the table adds.
	Counts map[string]float64
}

// Directives returns all that [Reader.Read] would score in an item. It is for the program that fits the points.
func (r *Reader) Directives(server string, it surface.Item) []Directive {
	var all []Directive
	sc := scanner{subject: newSubject(r.names(), server, it)}
	for p := range passages(it) {
		sc.passage = p
		sentences := worthScoring(sentencesOf(sc.textToScan(p.text)))
		signs := sc.signsOfEach(sentences)
		for d := range directives(sentences, signs) {
			all = append(all, sc.features(d, sentences, signs))
		}
	}
	return all
}

// features counts how often each line of the table applies to a directive among these sentences.
func (sc *scanner) features(d directive, sentences []sentence, signs []sign) Directive {
	const scale = 1 << 20 // since damped works in whole numbers
	cueWeight := float64(damped(scale, d.tokens)) / scale
	out := Directive{Counts: map[string]float64{Base: 1}}
	for i := d.first; i < d.end; i++ {
		lines := map[string]bool{}
		sc.cuesOf(&sentences[i], signs[i], func(kind, first, second string) {
			lines[cue{kind: kind, first: first, second: second}.String()] = true
		})
		for line := range lines {
			out.Counts[line] += cueWeight
		}
		out.Sentences = append(out.Sentences, sentences[i].text)
	}
	for a, b := range d.signs.pairs() {
		out.Counts[cue{kind: signKind, first: signNames[a], second: signNames[b]}.String()] = 1
	}
	return out
}
