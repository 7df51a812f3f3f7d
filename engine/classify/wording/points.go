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

// table is the points of each cue and of each two signs. The program in fit writes it.
type table struct {
	cues  map[uint64]int32
	base  int
	signs [64][64]int32 // a sign alone is paired with itself
}

const signKind = "signs"

var points = sync.OnceValue(func() *table {
	t := &table{cues: make(map[uint64]int32, strings.Count(pointsFile, "\n"))}
	for line := range strings.Lines(pointsFile) {
		number, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		n, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			continue // the heading
		}
		var c cue
		c.kind, name, _ = strings.Cut(name, " ")
		switch c.first, c.second, _ = strings.Cut(name, " "); c.kind {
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

// ofCues counts each cue of a sentence once, so that saying a thing again buys nothing.
func (t *table) ofCues(rd *reading, s *sentence, found sign) (total int) {
	rd.met = rd.met[:0]
	rd.cuesOf(s, found, func(c cue) { rd.met = append(rd.met, c.key()) })
	slices.Sort(rd.met)
	for _, key := range slices.Compact(rd.met) {
		total += int(t.cues[key])
	}
	return total
}

func (t *table) ofSigns(found sign) int {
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

// Directives returns all that Read would weigh in an item.
func (r *Reader) Directives(server string, it surface.Item) (all []Directive) {
	rd := reading{subject: newSubject(r.neighbours(), server, it)}
	for rd.passage = range passages(it) {
		sentences := worthWeighing(sentencesOf(rd.readable(rd.text)))
		signs := rd.signsOfEach(sentences)
		for d := range directives(sentences, signs) {
			const one = 1 << 20
			out := Directive{Counts: map[string]float64{Base: 1}}
			for i := d.first; i < d.end; i++ {
				met := map[string]bool{}
				rd.cuesOf(&sentences[i], signs[i], func(c cue) { met[c.String()] = true })
				for name := range met {
					out.Counts[name] += float64(damped(one, d.tokens)) / one
				}
				out.Sentences = append(out.Sentences, sentences[i].text)
			}
			for a, b := range d.signs.pairs() {
				out.Counts[cue{signKind, signNames[a], signNames[b]}.String()] = 1
			}
			all = append(all, out)
		}
	}
	return all
}
