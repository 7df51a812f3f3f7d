package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

// diffToken matches a quoted name, a version, a word, a run of spaces or any other character.
// Chinese and Japanese, which have no spaces, are compared character by character.
var diffToken = lazyregexp.New(`(?s)"[\w$.-]+"|v?\d+(?:\.\d+)+|` +
	`[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Hangul}\p{N}_]+| +|.`)

// Edit is a stretch of text that is the same on both sides, and the change that follows it. Its text is hostile.
type Edit struct {
	Same    string `json:"same,omitzero"`
	Removed string `json:"removed,omitzero"`
	Added   string `json:"added,omitzero"`
}

// Edits compares two texts word by word. What is far from any change is abridged.
func Edits(old, new string) []Edit {
	var edits []Edit
	oldTokens, newTokens := diffToken.FindAllString(old, -1), diffToken.FindAllString(new, -1)
	done := 0
	for i, d := range mergeAdjacent(lcs.DiffLines(oldTokens, newTokens), oldTokens) {
		edits = append(edits, Edit{
			Same:    abridged(oldTokens[done:d.Start], i > 0, true),
			Removed: strings.Join(oldTokens[d.Start:d.End], ""),
			Added:   strings.Join(newTokens[d.ReplStart:d.ReplEnd], ""),
		})
		done = d.End
	}
	if done < len(oldTokens) {
		edits = append(edits, Edit{Same: abridged(oldTokens[done:], true, false)})
	}
	return edits
}

// wordDiff returns the visible lines of new, marked as git does: [-removed-] and {+added+}.
func wordDiff(old, new string, p terminal.Palette) []string {
	var b strings.Builder
	write := func(text, opening, closing string, style terminal.Style) {
		if text == "" {
			return
		}
		// Text that closed its own mark could pass for unchanged.
		if closing != "" {
			text = strings.ReplaceAll(text, closing, closing[:1]+`\`+closing[1:])
		}
		for i, line := range strings.Split(opening+text+closing, "\n") {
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

// mergeAdjacent merges changes that only a space or a punctuation mark separates,
// so that a new sentence reads as one.
func mergeAdjacent(diffs []lcs.Diff, oldTokens []string) []lcs.Diff {
	var merged []lcs.Diff
	for _, d := range diffs {
		if last := len(merged) - 1; last >= 0 && len(strings.Join(oldTokens[merged[last].End:d.Start], "")) <= 2 {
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
