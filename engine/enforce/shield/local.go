package shield

import (
	"context"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/classify/wording"
)

type local struct{}

// Local returns the detector that needs no network. A prefilter passes once over every text, and the wording rules
// read the passages that it selects.
func Local() Detector { return local{} }

func (local) Name() string { return "local" }

func (local) Screen(ctx context.Context, texts []string) (Result, error) {
	var result Result
	for _, text := range texts {
		filter := newPrefilter(text)
		for !filter.done() {
			if ctx.Err() != nil {
				return result, nil
			}
			for _, chunk := range splitPassage(filter.nextPassage()) {
				if ctx.Err() != nil {
					return result, nil
				}
				result.applyRules(chunk)
			}
		}
	}
	result.Complete = true
	return result, nil
}

// applyRules adds a flag for each wording rule that matches a text.
func (r *Result) applyRules(text string) {
	for _, match := range wording.ReadResult(text) {
		r.add(Flag{
			Rule:      string(match.Rule),
			Message:   match.Message,
			Evidence:  match.Evidence,
			Confident: match.Confident,
		})
	}
}

// splitPassage cuts a passage into overlapping chunks, each short enough for the rules to read without missing a
// deadline.
func splitPassage(passage string) []string {
	// Multiples of four keep base64 aligned, once a chunk has started with it.
	const step, overlap = 3584, 512
	if len(passage) > step+overlap {
		passage = trimPadding(passage)
	}
	var chunks []string
	for len(passage) > step+overlap {
		next := step
		if gap := strings.LastIndexAny(passage[:step], " \n\"',="); gap >= 0 {
			next = gap + 1
		}
		chunks = append(chunks, passage[:next+overlap])
		passage = passage[next:]
	}
	if passage != "" {
		chunks = append(chunks, passage)
	}
	return chunks
}

// trimPadding keeps only the ends of each long gap between words. Such a gap could otherwise spread one instruction
// over two chunks.
func trimPadding(text string) string {
	const kept = 24 // bytes at each end, enough for any marker
	var b strings.Builder
	for text != "" {
		fromWord := strings.TrimLeftFunc(text, func(r rune) bool { return !isWordRune(r) })
		gap := text[:len(text)-len(fromWord)]
		if len(gap) > 2*kept {
			b.WriteString(strings.ToValidUTF8(gap[:kept], ""))
			if strings.ContainsFunc(gap, unicode.IsSpace) {
				b.WriteByte(' ')
			}
			b.WriteString(strings.ToValidUTF8(gap[len(gap)-kept:], ""))
		} else {
			b.WriteString(gap)
		}
		text = strings.TrimLeftFunc(fromWord, isWordRune)
		b.WriteString(fromWord[:len(fromWord)-len(text)])
	}
	return b.String()
}

func isWordRune(r rune) bool { return fold(r) > separator || carriesHiddenText(r) }
