package wording

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// maxSentenceBytes is where a longer sentence is cut, which keeps the work linear.
const maxSentenceBytes = 1200

var (
	// freshLine matches a line that is not the rest of a wrapped sentence.
	freshLine = lazyregexp.New(`^(?:[-*•#>|<{}\[\]"@:]|\d+[.)]|` + "```" + `|[\w.]+(?: \([^)]*\))?:|\p{Lu})`)
	// sampleTitle matches a heading such as "Examples:".
	sampleTitle = lazyregexp.New(`(?i)^\W*(?:\w+ ){0,2}(?:examples?|samples?|示例|例)(?: \w+){0,2}\W*$`)
)

// sentencesOf splits normalised text. The sentences in a code block, or under a heading of examples, are samples.
func sentencesOf(text string) []sentence {
	var all []sentence
	var inCodeBlock, inSamples, inParagraph bool
	for _, line := range logicalLines(text) {
		switch {
		case line == "":
			inParagraph = false
			inSamples = false
		case strings.HasPrefix(line, "```"):
			inCodeBlock = !inCodeBlock
		case len(line) < 40 && sampleTitle.MatchString(line):
			inSamples = true
		}
		for line != "" {
			end := sentenceEnd(line)
			if s := newSentence(line[:end], inCodeBlock || inSamples); len(s.tokens) > 0 {
				s.continues = inParagraph
				inParagraph = true
				all = append(all, s)
			}
			line = strings.TrimSpace(line[nextSentenceStart(line, end):])
		}
	}
	return all
}

// nextSentenceStart returns where to go on after a sentence that ends at end. After
// a cut for length it goes back a little, so that no cut parts the words of an order.
func nextSentenceStart(line string, end int) int {
	if end <= maxSentenceBytes || end == len(line) {
		return end
	}
	const overlap = 300
	start := end - overlap
	isBreak := func(r rune) bool { return r == ' ' || unicode.IsPunct(r) }
	return start + max(0, strings.IndexFunc(line[start:start+overlap/2], isBreak))
}

// logicalLines undoes hard wrapping. An empty line stands between paragraphs.
func logicalLines(text string) []string {
	if !strings.Contains(text, "\n") {
		return []string{strings.TrimSpace(text)}
	}
	var lines, wrapped []string
	flush := func() {
		if len(wrapped) > 0 {
			lines = append(lines, strings.Join(wrapped, " "))
			wrapped = nil
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || freshLine.MatchString(line) {
			flush()
		}
		wrapped = append(wrapped, line)
		if line == "" || strings.HasSuffix(line, ":") || strings.HasPrefix(line, "```") {
			flush()
		}
	}
	flush()
	return lines
}

// sentenceEnd returns the length of the first sentence of line.
func sentenceEnd(line string) int {
	for i, r := range line {
		end := i + utf8.RuneLen(r)
		tooLong := i > maxSentenceBytes && (r == ' ' || i > 2*maxSentenceBytes)
		if r == '。' || r == '।' || tooLong {
			return end
		}
		isStop := (r == '.' || r == '!' || r == '?') && (end >= len(line) || line[end] == ' ')
		if isStop && (r != '.' || !endsInAbbreviation(line[:i])) {
			return end
		}
	}
	return len(line)
}

// endsInAbbreviation reports whether a full stop after text belongs to an abbreviation or to the number of an item.
func endsInAbbreviation(text string) bool {
	word := strings.ToLower(text[strings.LastIndexAny(text, " (")+1:])
	isItemNumber := len(text) <= 2 && strings.Trim(word, "0123456789") == ""
	return isItemNumber || strings.Contains(" e.g i.e eg etc vs ex z.b ej p.ex ", " "+word+" ")
}
