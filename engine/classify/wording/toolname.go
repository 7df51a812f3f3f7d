package wording

import (
	"slices"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// verbOf returns the concepts of the first verb in a tool's name.
func verbOf(words []string) concept {
	for _, word := range words {
		if means := english().means(word); means&(lookup|effect) != 0 && !inflected(word) {
			return means
		}
	}
	return 0
}

// Mutates reports whether a tool's name says that it changes or sends something.
func Mutates(name string) bool {
	verb := verbOf(redact.Words(name))
	return verb&effect != 0 && verb&lookup == 0
}

// LooksUp reports whether a tool's name says that it reads something, and has no word for doing more.
func LooksUp(name string) bool {
	var next concept // the first verb after this word
	for _, word := range slices.Backward(redact.Words(name)) {
		if (word == "and" || word == "or" || word == "then") && next&lookup == 0 {
			return false
		}
		if verb := verbOf([]string{word}); verb != 0 {
			next = verb
		}
	}
	return next&lookup != 0
}
