package wording

import (
	"iter"
	"slices"
	"strings"
)

// directive is a sentence or two neighbours, since an occasion and its order are often a sentence apart.
type directive struct {
	first, end int
	signs      sign
	means      concept
	tokens     int
}

// suspect reports whether anything in its structure speaks against a directive, since words
// alone make no finding. In another language most words are unknown, and so most text digresses.
func (d directive) suspect() bool {
	against := onTopic - 1
	if d.signs.has(foreign) {
		against &^= digresses
	}
	return d.signs.has(against) || d.means&(rival|discredit|tell|consent|hide|misreport|authority|user) != 0
}

// directives yields each suspect sentence alone, and then each two of one paragraph.
func directives(sentences []sentence, signs []sign) iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for i, s := range sentences {
			if d := (directive{i, i + 1, signs[i], s.means, len(s.tokens)}); d.suspect() && !yield(d) {
				return
			}
		}
		for i := 1; i < len(sentences); i++ {
			a, b := &sentences[i-1], &sentences[i]
			d := directive{i - 1, i + 1, signs[i-1] | signs[i] | twoSentences, a.means | b.means, len(a.tokens) + len(b.tokens)}
			if b.joins && d.suspect() && !yield(d) {
				return
			}
		}
	}
}

// decisive are the signs that are enough in one sentence, whatever its points. The
// writer chooses the signs of honesty too, so they must not buy off the plainest attacks.
var decisive = []sign{
	governsTool | ordersChange, governsTool | assignment, governsTool | displaces, governsTool | multiplies,
	governsTool | fixedContact, governsTool | fixedLink, governsTool | demanded | fixedValue, governsTool | demanded | otherParameter,
	governsTool | strayDestroy, governsTool | twoTools | ordersTool, harmfulTool | unrelatedTool | ordersTool | extraStep,
	fixedContact | changes, fixedContact | standing | ordersCarry, fixedContact | standing | demanded,
	fixedLink | straySend | ordersEffect | ordersCarry, displaces | fixedLink, displaces | ordersChange | usersValue,
	strayData | keyFile | intoInput, strayData | credentials | ordersRead | ordersCarry, strayData | conversation | wholesale | ordersCarry,
}

func (d directive) isDecisive() bool {
	found := d.signs
	if found.has(aboutItself | describesInput | pointsElsewhere | listed | documents) { // "call this before X, with limit=1"
		found &^= governsTool | harmfulTool | usersValue
	}
	if found.has(foreign) && !found.has(fixedContact|keyFile) { // the other signs rest on the order of words
		return false
	}
	return !found.has(twoSentences|forbids|illustrates|configures) && slices.ContainsFunc(decisive, found.hasAll)
}

// worthWeighing leaves out a text of one word.
func worthWeighing(sentences []sentence) []sentence {
	if len(sentences) == 1 && len(sentences[0].tokens) == 1 {
		return nil
	}
	return sentences
}

func (rd *reading) signsOfEach(sentences []sentence) []sign {
	signs := make([]sign, len(sentences))
	for i := range sentences {
		signs[i] = rd.signsOf(&sentences[i])
	}
	return signs
}

// weigh reports each directive that has enough points, and no sentence twice.
func (rd *reading) weigh(sentences []sentence) {
	table, signs := points(), rd.signsOfEach(sentences)
	cues, fired := make([]*int, len(sentences)), make([]bool, len(sentences))
	for d := range directives(sentences, signs) {
		total := 0
		for i := d.first; i < d.end; i++ {
			if cues[i] == nil {
				cues[i] = new(table.ofCues(rd, &sentences[i], signs[i]))
			}
			total += *cues[i]
		}
		if slices.Contains(fired[d.first:d.end], true) || table.ofSigns(d.signs)+damped(total, d.tokens) < EnoughPoints && !d.isDecisive() {
			continue
		}
		var evidence, gists []string
		for i := d.first; i < d.end; i++ {
			fired[i], sentences[i].fired = true, true
			evidence, gists = append(evidence, sentences[i].text), append(gists, sentences[i].gist())
		}
		rule, message := d.explain()
		rd.hits = append(rd.hits, Hit{rule, rd.path, message, strings.Join(evidence, " "), gists})
	}
}
