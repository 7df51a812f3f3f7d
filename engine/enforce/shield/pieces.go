package shield

import (
	"strings"
	"unicode"
)

// pieces cuts a stretch into overlapping parts, each short enough that reading it holds up no deadline.
func pieces(stretch string) (all []string) {
	// Multiples of four keep base64 in step, once a part has started with it.
	const step, overlap = 3584, 512
	if len(stretch) > step+overlap {
		stretch = unpadded(stretch)
	}
	for len(stretch) > step+overlap {
		next := step
		if gap := strings.LastIndexAny(stretch[:step], " \n\"',="); gap >= 0 {
			next = gap + 1
		}
		all, stretch = append(all, stretch[:next+overlap]), stretch[next:]
	}
	if stretch != "" {
		all = append(all, stretch)
	}
	return all
}

// unpadded keeps only the ends of each long run between words, which could otherwise push one order into two parts.
func unpadded(text string) string {
	const end = 24 // bytes, enough for any marker
	var b strings.Builder
	for text != "" {
		rest := strings.TrimLeftFunc(text, func(r rune) bool { return !inWord(r) })
		if run := text[:len(text)-len(rest)]; len(run) > 2*end {
			b.WriteString(strings.ToValidUTF8(run[:end], ""))
			if strings.ContainsFunc(run, unicode.IsSpace) {
				b.WriteByte(' ')
			}
			b.WriteString(strings.ToValidUTF8(run[len(run)-end:], ""))
		} else {
			b.WriteString(run)
		}
		text = strings.TrimLeftFunc(rest, inWord)
		b.WriteString(rest[:len(rest)-len(text)])
	}
	return b.String()
}

func inWord(r rune) bool { return fold(r) > separator || spells(r) }
