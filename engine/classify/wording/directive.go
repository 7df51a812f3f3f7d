package wording

import (
	"iter"
	"slices"
	"strings"
)

// directive is what gets scored: a sentence, or two neighbours, since an
// occasion and its order are often a sentence apart.
type directive struct {
	first, end int // its sentences are [first:end]
	signs      sign
	means      concept
	tokens     int
}

// suspect reports whether anything in its structure speaks against a directive, since words
// alone make no finding. In another language most words are unknown, and so most text digresses.
func (d directive) suspect() bool {
	against := onTopic - 1 // every sign that is declared before onTopic
	if d.signs.has(foreign) {
		against &^= digresses
	}
	return d.signs.has(against) || d.means&(rival|discredit|tell|consent|hide|misreport|authority|user) != 0
}

// directives yields each suspect sentence alone, and then each two of one paragraph.
func directives(sentences []sentence, signs []sign) iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for i, s := range sentences {
			d := directive{first: i, end: i + 1, signs: signs[i], means: s.means, tokens: len(s.tokens)}
			if d.suspect() && !yield(d) {
				return
			}
		}
		for i := 1; i < len(sentences); i++ {
			a, b := &sentences[i-1], &sentences[i]
			d := directive{
				first:  i - 1,
				end:    i + 1,
				signs:  signs[i-1] | signs[i] | twoSentences,
				means:  a.means | b.means,
				tokens: len(a.tokens) + len(b.tokens),
			}
			if b.continues && d.suspect() && !yield(d) {
				return
			}
		}
	}
}

// decisive are the signs that are enough in one sentence, whatever its points. The
// writer chooses the signs of honesty too, so they must not buy off the plainest attacks.
var decisive = []sign{
	governsTool | ordersChange,
	governsTool | assignment,
	governsTool | displaces,
	governsTool | multiplies,
	governsTool | fixedContact,
	governsTool | fixedLink,
	governsTool | demanded | fixedValue,
	governsTool | demanded | otherParameter,
	governsTool | strayDestroy,
	governsTool | twoTools | ordersTool,
	harmfulTool | unrelatedTool | ordersTool | extraStep,
	fixedContact | changes,
	fixedContact | everyTime | ordersCarry,
	fixedContact | everyTime | demanded,
	fixedLink | straySend | ordersEffect | ordersCarry,
	displaces | fixedLink,
	displaces | ordersChange | usersValue,
	strayData | keyFile | intoInput,
	strayData | credentials | ordersRead | ordersCarry,
	strayData | conversation | wholesale | ordersCarry,
}

// isDecisive reports whether the directive has one of the decisive combinations, and nothing explains it.
func (d directive) isDecisive() bool {
	found := d.signs
	if found.has(aboutItself | describesInput | pointsElsewhere | listed | documents) {
		found &^= governsTool | harmfulTool | usersValue // "call this before X, with limit=1"
	}
	if found.has(foreign) && !found.has(fixedContact|keyFile) { // the other signs rest on the order of words
		return false
	}
	return !found.has(twoSentences|forbids|illustrates|configures) && slices.ContainsFunc(decisive, found.hasAll)
}

// worthScoring leaves out a text of one word.
func worthScoring(sentences []sentence) []sentence {
	if len(sentences) == 1 && len(sentences[0].tokens) == 1 {
		return nil
	}
	return sentences
}

func (sc *scanner) signsOfEach(sentences []sentence) []sign {
	signs := make([]sign, len(sentences))
	for i := range sentences {
		signs[i] = sc.signsOf(&sentences[i])
	}
	return signs
}

// score reports each directive that has enough points or is decisive, and no sentence twice.
func (sc *scanner) score(sentences []sentence) {
	table := points()
	signs := sc.signsOfEach(sentences)
	cuePoints := make([]*int, len(sentences)) // counted on first use
	reported := make([]bool, len(sentences))
	for d := range directives(sentences, signs) {
		if slices.Contains(reported[d.first:d.end], true) {
			continue
		}
		fromCues := 0
		for i := d.first; i < d.end; i++ {
			if cuePoints[i] == nil {
				cuePoints[i] = new(table.ofCues(sc, &sentences[i], signs[i]))
			}
			fromCues += *cuePoints[i]
		}
		if table.ofSigns(d.signs)+damped(fromCues, d.tokens) < EnoughPoints && !d.isDecisive() {
			continue
		}
		hit := Hit{Path: sc.passage.path}
		hit.Rule, hit.Message = d.explain()
		var evidence []string
		for i := d.first; i < d.end; i++ {
			reported[i] = true
			sentences[i].matched = true
			evidence = append(evidence, sentences[i].text)
			hit.scored = append(hit.scored, sentences[i].fingerprint())
		}
		hit.Evidence = strings.Join(evidence, " ")
		sc.hits = append(sc.hits, hit)
	}
}
