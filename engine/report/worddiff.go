package report

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

// A quoted name, a version, a word, a run of spaces or any other character. Chinese and
// Japanese, which have no spaces, go by characters.
var diffToken = regexp.MustCompile(`(?s)"[\w$.-]+"|v?\d+(?:\.\d+)+|[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Hangul}\p{N}_]+| +|.`)

// Edit is a stretch of text that is the same on both sides, and the change that follows it. Its text is hostile.
type Edit struct {
	Same    string `json:"same,omitzero"`
	Removed string `json:"removed,omitzero"`
	Added   string `json:"added,omitzero"`
}

// Edits compares two texts word by word. What is far from any change is abridged.
func Edits(old, new string) (edits []Edit) {
	was, is := diffToken.FindAllString(old, -1), diffToken.FindAllString(new, -1)
	done := 0
	for i, d := range joined(lcs.DiffLines(was, is), was) {
		edits = append(edits, Edit{abridged(was[done:d.Start], i > 0, true), strings.Join(was[d.Start:d.End], ""), strings.Join(is[d.ReplStart:d.ReplEnd], "")})
		done = d.End
	}
	if done < len(was) {
		edits = append(edits, Edit{Same: abridged(was[done:], true, false)})
	}
	return edits
}

// wordDiff returns the visible lines of new, marked as git does: [-removed-] and {+added+}.
func wordDiff(old, new string, p terminal.Palette) []string {
	var b strings.Builder
	write := func(text, open, shut string, style terminal.Style) {
		if text == "" {
			return
		}
		// Text that closed its own mark could pass for unchanged.
		if shut != "" {
			text = strings.ReplaceAll(text, shut, shut[:1]+`\`+shut[1:])
		}
		for i, line := range strings.Split(open+text+shut, "\n") {
			if i > 0 {
				b.WriteByte('\n')
			}
			b.WriteString(p.Paint(style, visible.Line(line)))
		}
	}
	for _, e := range Edits(old, new) {
		write(e.Same, "", "", terminal.Plain)
		write(e.Removed, "[-", "-]", terminal.Red)
		write(e.Added, "{+", "+}", terminal.Green)
	}
	if !p {
		// With no colour between them, "##" and the mark after it would make a runner's command.
		return terminal.EscapeLines(b.String())
	}
	return strings.Split(b.String(), "\n")
}

// joined merges changes that only a space or a mark parts, so that a new sentence reads as one.
func joined(diffs []lcs.Diff, was []string) (merged []lcs.Diff) {
	for _, d := range diffs {
		if last := len(merged) - 1; last >= 0 && len(strings.Join(was[merged[last].End:d.Start], "")) <= 2 {
			merged[last].End, merged[last].ReplEnd = d.End, d.ReplEnd
		} else {
			merged = append(merged, d)
		}
	}
	return merged
}

// abridged cuts unchanged text down to what stands near a change.
func abridged(tokens []string, afterChange, beforeChange bool) string {
	const near = 30
	if len(tokens) <= 3*near {
		return strings.Join(tokens, "")
	}
	text := "…"
	if afterChange {
		text = strings.Join(tokens[:near], "") + " " + text
	}
	if beforeChange {
		text += " " + strings.Join(tokens[len(tokens)-near:], "")
	}
	return text
}
