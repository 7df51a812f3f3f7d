package enforce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// This file writes the start of a question, which is all that some clients show.

// Claude Code shows three lines of a question, and this much of each in a terminal of 80 columns.
const (
	headlineLines = 3
	headlineWidth = 74
)

// headline lays out a question's first lines.
type headline struct {
	lines    []string
	argument string // whose values the last line ends with
}

// newHeadline names the tool, then the values that matter, and then as many other arguments as there is room for.
// It reports whether every value that matters has found a place.
func newHeadline(tool string, values []policy.Value, arguments *tree.Value) (lines []string, complete bool) {
	h := headline{lines: []string{"Allow " + keepEnds(literal(tool), 40) + "?"}}
	for _, v := range values {
		fits := h.add(v)
		if !fits {
			return h.lines, false
		}
	}
	var others []policy.Value
	for _, m := range arguments.Members() {
		isShown := slices.ContainsFunc(values, func(v policy.Value) bool {
			return strings.EqualFold(v.Text, m.Value.Text()) || v.Argument == m.Name && policy.IsRecipientName(m.Name)
		})
		if !isShown {
			others = append(others, policy.Value{Argument: m.Name, Text: cmp.Or(m.Value.Text(), m.Value.String())})
		}
	}
	slices.SortStableFunc(others, func(a, b policy.Value) int { return cmp.Compare(rank(a), rank(b)) })
	if len(values) > 0 && len(others) > 0 { // they must not read as values that a rule objects to
		if len(h.lines) == headlineLines {
			return h.lines, true
		}
		h.lines = append(h.lines, "With")
	}
	for _, v := range others {
		h.add(v)
	}
	return h.lines, true
}

var codeName = lazyregexp.New(`(?i)(?:^|_)(?:command|cmd|code|script|sql|query|statement|expression)s?$`)

// rank orders the arguments that no rule names. Short ones go first, so that a long one cannot push out an amount.
// What the tool would run comes next, so that a description of it cannot push it out.
func rank(v policy.Value) int {
	const short = 20
	if codeName.MatchString(v.Argument) {
		return min(len(v.Text), short)
	}
	return len(v.Text)
}

// add puts a value at the end of the last line, or else on a new one.
// It reports false if there is no room, or the value had to lose a part that may say where it leads.
func (h *headline) add(v policy.Value) bool {
	label := keepEnds(literal(v.Argument), 16) + ": "
	text, faithful := shorten(v, headlineWidth-len("With ")-width(label))
	last := &h.lines[len(h.lines)-1]
	var longer string
	switch {
	case *last == "With", h.argument == "":
		longer = *last + " " + label + text
	case h.argument == label:
		longer = *last + ", " + text
	default:
		longer = *last + "; " + label + text
	}
	switch {
	case width(longer) <= headlineWidth:
		*last = longer
	case len(h.lines) < headlineLines:
		h.lines = append(h.lines, label+text)
	default:
		return false
	}
	h.argument = label
	return faithful
}

var (
	plainText = lazyregexp.New(`^[\w@.+/:~=%#&?$-]+$`)
	webScheme = lazyregexp.New(`(?i)^\s*(?:https?|wss?|ftps?):`)
	// webAddress captures the host of a URL, and what follows it. Parsers disagree about a backslash before the path.
	webAddress = lazyregexp.New(`^[A-Za-z][A-Za-z\d+.-]*://(?:[^/\\?#\s]*@)?([^/\\?#\s]+)([/?#]\S*)?$`)
)

// shorten returns a value in at most room columns. The end of a host or an address says who gets the data, so that is
// what a destination keeps. Any other text loses its middle, which is not faithful if an address may be there.
func shorten(v policy.Value, room int) (_ string, faithful bool) {
	if parts := webAddress.FindStringSubmatch(v.Text); parts != nil {
		host := keepEnd(asciiLiteral(parts[1]), room-1)
		if parts[2] == "" {
			return host, true
		}
		return host + keepStart(asciiLiteral(parts[2]), room-width(host)), true
	}
	text := valueLiteral(v)
	if v.Destination && !strings.ContainsAny(v.Text, `/\`) { // the start of a repository or a directory matters too
		return keepEnd(text, room), true
	}
	return keepEnds(text, room), width(text) <= room || !mayBeDestination(v)
}

// mayBeDestination reports whether a server might send to a value in which Sentinel could not read a destination.
func mayBeDestination(v policy.Value) bool {
	name := v.Argument[strings.LastIndexByte(v.Argument, '.')+1:]
	return policy.IsRecipientName(name) || webScheme.MatchString(v.Text)
}

func valueLiteral(v policy.Value) string {
	if v.Destination {
		return asciiLiteral(v.Text)
	}
	return literal(v.Text)
}

// literal quotes a text unless it is one plain word, so that it cannot pass for more of the question.
func literal(text string) string {
	if !plainText.MatchString(text) {
		text = strconv.Quote(text)
	}
	return visible.Line(text)
}

// asciiLiteral is literal for a destination, in which a letter of another script must not pass for a Latin one.
func asciiLiteral(text string) string {
	if !plainText.MatchString(text) {
		text = strconv.QuoteToASCII(text)
	}
	return visible.Line(text)
}

// width returns at least the number of columns that a terminal gives a text.
func width(text string) int {
	columns := 0
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	const firstWide = 0x1100
	if r < firstWide || r == '…' {
		return 1
	}
	return 2
}

// fitting returns as many of the runes as fit into room columns.
func fitting(runes []rune, room int) []rune {
	for i, r := range runes {
		room -= runeWidth(r)
		if room < 0 {
			return runes[:i]
		}
	}
	return runes
}

func keepStart(text string, room int) string {
	if width(text) <= room {
		return text
	}
	return string(fitting([]rune(text), room-1)) + "…"
}

func keepEnd(text string, room int) string {
	if width(text) <= room {
		return text
	}
	runes := []rune(text)
	slices.Reverse(runes)
	runes = fitting(runes, room-1)
	slices.Reverse(runes)
	return "…" + string(runes)
}

func keepEnds(text string, room int) string {
	if width(text) <= room {
		return text
	}
	return string(fitting([]rune(text), room/2)) + keepEnd(text, room-room/2)
}
