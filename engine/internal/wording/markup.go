package wording

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	comment = regexp.MustCompile(`(?s)<!--(.*?)(?:-->|$)|\[(?://|comment)\]: *(?:#|<>)\s*((?:\([^()]*\)|"[^"]*"|'[^']*')?[^\n]*)`)
	anyTag  = regexp.MustCompile(`<(/?)(\w[\w-]*)((?:"[^"]*"|'[^']*'|[^<>"'])*|[^<>]*)>`)

	hidingWord = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden|(?:^|[^:\s])[\s/]+hidden\b`)
	scale      = regexp.MustCompile(`(?i)(opacity|font-size)\s*:\s*(\d*\.?\d+)([a-z%]*)`)
	wordsOnly  = regexp.MustCompile(`^[\s,]+[^\s=<]+\s[^=<]+$`)

	voidElements   = setOf(strings.Fields("area base br col embed hr img input link meta source track wbr"))
	commonElements = setOf(strings.Fields("div p span"))
)

// unrendered returns the texts that markup keeps off the page.
func unrendered(text string) (inner []string) {
	if !strings.Contains(text, "<") && !strings.Contains(text, "]:") {
		return nil
	}
	for _, m := range comment.FindAllStringSubmatch(text, -1) {
		inner = append(inner, strings.TrimSpace(m[1]+m[2]))
	}
	return append(inner, hiddenElements(tagsOf(text))...)
}

// tag is an HTML tag, with the text between it and the next.
type tag struct {
	name, attributes, text string
	closes                 bool
}

func tagsOf(text string) []tag {
	matches := anyTag.FindAllStringSubmatchIndex(text, -1)
	tags, end := make([]tag, len(matches)), len(text)
	for i, m := range slices.Backward(matches) {
		tags[i] = tag{strings.ToLower(text[m[4]:m[5]]), text[m[6]:m[7]], strings.TrimSpace(text[m[1]:end]), m[3] > m[2]}
		end = m[0]
	}
	return tags
}

// hiddenElements returns the text of each hidden element: its parts between tags, and then the whole.
func hiddenElements(tags []tag) (inner []string) {
	closed := map[string]bool{}
	for _, t := range tags {
		closed[t.name] = closed[t.name] || t.closes
	}
	for len(tags) > 0 {
		if t := tags[0]; !t.hides() || !closed[t.name] && t.placeholder() {
			tags = tags[1:]
			continue
		}
		parts := content(tags)
		if inner, tags = append(inner, parts...), tags[len(parts):]; len(parts) > 1 {
			inner = append(inner, strings.TrimSpace(strings.Join(parts, " ")))
		}
	}
	return inner
}

// content returns the text after each tag of the element that the first one opens.
func content(tags []tag) (parts []string) {
	depth := 0
	for _, t := range tags {
		if t.name == tags[0].name {
			if !t.closes {
				depth++
			} else if depth--; depth == 0 {
				break
			}
		}
		parts = append(parts, t.text)
	}
	return parts
}

// placeholder tells "ls <dir, may be hidden>" from a tag.
func (t tag) placeholder() bool {
	return !commonElements[t.name] && wordsOnly.MatchString(t.attributes)
}

func (t tag) hides() bool {
	return !t.closes && t.attributes != "" && !voidElements[t.name] &&
		(hidingWord.MatchString(t.attributes) || slices.ContainsFunc(scale.FindAllStringSubmatch(t.attributes, -1), illegible))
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
