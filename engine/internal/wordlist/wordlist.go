// Package wordlist reads lists of words that are kept as data beside the code that uses them.
package wordlist

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Lists is the lists in one text. A line "[name]" starts a list, whose words follow with white space between them.
// A line that starts with # is a comment. The text is parsed on first use, so that it adds nothing to start-up.
type Lists struct {
	parsed func() map[string]map[string]bool
}

// New returns the lists in a text.
func New(text string) Lists {
	return Lists{sync.OnceValue(func() map[string]map[string]bool { return parse(text) })}
}

func parse(text string) map[string]map[string]bool {
	lists := map[string]map[string]bool{}
	var list map[string]bool
	for line := range strings.Lines(text) {
		switch line[0] {
		case '#':
		case '[':
			list = map[string]bool{}
			lists[strings.Trim(line, "[]\r\n")] = list
		default:
			for word := range strings.FieldsSeq(line) {
				list[word] = true
			}
		}
	}
	return lists
}

// named returns a list. It panics if there is no such list, since the code names it.
func (l Lists) named(list string) map[string]bool {
	known := l.parsed()[list]
	if known == nil {
		panic("wordlist: there is no list " + list)
	}
	return known
}

// Words returns the words of a list, sorted.
func (l Lists) Words(list string) []string { return slices.Sorted(maps.Keys(l.named(list))) }

// Has reports whether a list has any of some words.
func (l Lists) Has(list string, words ...string) bool {
	known := l.named(list)
	return slices.ContainsFunc(words, func(word string) bool { return known[word] })
}
