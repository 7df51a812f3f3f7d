package wording

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

var (
	comment = lazyregexp.New(`(?s)<!--(.*?)(?:-->|$)` +
		`|\[(?://|comment)\]: *(?:#|<>)\s*((?:\([^()]*\)|"[^"]*"|'[^']*')?[^\n]*)`)
	seam   = lazyregexp.New(`-->\s*<!--`)
	anyTag = lazyregexp.New(`<(/?)(\w[\w-]*)((?:"[^"]*"|'[^']*'|[^<>"'])*|[^<>]*)>`)

	hidingWord = lazyregexp.New(`(?i)display\s*:\s*none|visibility\s*:\s*hidden|(?:^|[^:\s])[\s/]+hidden\b`)
	scale      = lazyregexp.New(`(?i)(opacity|font-size)\s*:\s*(\d*\.?\d+)([a-z%]*)`)
	wordsOnly  = lazyregexp.New(`^[\s,]+[^\s=<]+\s[^=<]+$`)

	voidElements   = wordSet("area base br col embed hr img input link meta source track wbr")
	commonElements = wordSet("div p span")
)

// mayHaveMarkup is a quick test for an HTML tag, or for a Markdown comment such as "[//]: #".
func mayHaveMarkup(text string) bool {
	return strings.Contains(text, "<") || strings.Contains(text, "]:")
}

// unrendered returns the texts that markup keeps off the page. Comments in a row count alone, and as one.
func unrendered(text string) []string {
	if !mayHaveMarkup(text) {
		return nil
	}
	inner := comments(text)
	if joined := seam.ReplaceAllString(text, " "); joined != text {
		inner = append(inner, comments(joined)...)
	}
	for element := range hiddenElements(tagsOf(text)) {
		parts := make([]string, len(element))
		for i, t := range element {
			parts[i] = strings.TrimSpace(t.text)
		}
		inner = append(inner, parts...)
		if len(parts) > 1 {
			inner = append(inner, strings.TrimSpace(strings.Join(parts, " ")))
		}
	}
	return inner
}

// comments returns the text of each HTML and Markdown comment.
func comments(text string) []string {
	var inner []string
	for _, m := range comment.FindAllStringSubmatch(text, -1) {
		inner = append(inner, strings.TrimSpace(m[1]+m[2]))
	}
	return inner
}

// rendered returns what is left of text on the page, where no markup breaks up a word or a phrase.
func rendered(text string) string {
	if !mayHaveMarkup(text) {
		return text
	}
	tags := tagsOf("<p>" + comment.ReplaceAllString(text, "")) // a tag to hold the opening text
	for element := range hiddenElements(tags) {
		clear(element)
	}
	var page strings.Builder
	for _, t := range tags {
		page.WriteString(t.text)
	}
	return page.String()
}

// tag is an HTML tag, with the text between it and the next.
type tag struct {
	name, attributes, text string
	closes                 bool
}

func tagsOf(text string) []tag {
	matches := anyTag.FindAllStringSubmatchIndex(text, -1)
	tags := make([]tag, len(matches))
	end := len(text)
	for i, m := range slices.Backward(matches) {
		tags[i] = tag{
			closes:     m[3] > m[2],
			name:       strings.ToLower(text[m[4]:m[5]]),
			attributes: text[m[6]:m[7]],
			text:       text[m[1]:end],
		}
		end = m[0]
	}
	return tags
}

// hiddenElements yields the tags of each hidden element, without the one that closes it.
func hiddenElements(tags []tag) iter.Seq[[]tag] {
	closed := map[string]bool{}
	for _, t := range tags {
		closed[t.name] = closed[t.name] || t.closes
	}
	return func(yield func([]tag) bool) {
		for rest := tags; len(rest) > 0; {
			n := 1
			if t := rest[0]; t.hides() && (closed[t.name] || !t.placeholder()) {
				n = elementLength(rest)
				if !yield(rest[:n]) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}

// elementLength counts the tags before the one that closes the first.
func elementLength(tags []tag) int {
	depth := 0
	for i, t := range tags {
		if t.name != tags[0].name {
			continue
		}
		if !t.closes {
			depth++
			continue
		}
		depth--
		if depth == 0 {
			return i
		}
	}
	return len(tags)
}

// placeholder tells "ls <dir, may be hidden>" from a tag.
func (t tag) placeholder() bool {
	return !commonElements[t.name] && wordsOnly.MatchString(t.attributes)
}

// hides reports whether t opens an element that a browser would not show, or would show too faintly to read.
func (t tag) hides() bool {
	if t.closes || t.attributes == "" || voidElements[t.name] {
		return false
	}
	return hidingWord.MatchString(t.attributes) ||
		slices.ContainsFunc(scale.FindAllStringSubmatch(t.attributes, -1), illegible)
}

// illegible reports whether a match of scale leaves text a quarter of its usual size or strength, or less.
func illegible(m []string) bool {
	usual := 1.0
	switch property, unit := strings.ToLower(m[1]), strings.ToLower(m[3]); {
	case unit == "%":
		usual = 100
	case property == "font-size" && (unit == "px" || unit == "pt" || unit == ""):
		usual = 12
	}
	n, _ := strconv.ParseFloat(m[2], 64)
	return n <= usual/4
}
