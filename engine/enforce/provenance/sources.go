package provenance

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Sources holds the texts that vouch for arguments: what the user wrote, and what trusted tools returned.
type Sources struct {
	prompts, trusted sourceTexts
	// The trace's generations when these sources were last used.
	promptGeneration, trustedGeneration int
}

const (
	// maxSourceBytes bounds the prompts that a trace keeps, and separately the trusted output.
	maxSourceBytes = 2 << 20
	// textOverhead is what keeping a text costs besides its own bytes.
	textOverhead = 64
)

// sourceTexts holds the latest texts from one source. To forget a text only makes a policy stricter.
type sourceTexts struct {
	texts []string // oldest first
	known map[string]bool
	size  int

	// numbers indexes the numbers in texts[:indexed]. It is filled when a number is looked up.
	numbers map[string]bool
	indexed int
}

func (s *sourceTexts) isEmpty() bool { return len(s.texts) == 0 }

// add keeps a text, dropping the oldest ones to make room. It reports whether the text is new and was kept.
func (s *sourceTexts) add(text string) bool {
	cost := len(text) + textOverhead
	if text == "" || cost > maxSourceBytes || s.known[text] {
		return false
	}
	if s.known == nil {
		s.known = map[string]bool{}
	}
	s.texts = append(s.texts, text)
	s.known[text] = true
	s.size += cost
	for s.size > maxSourceBytes {
		s.dropOldest()
	}
	return true
}

// addAll keeps some texts, and returns those that are new and were kept.
func (s *sourceTexts) addAll(texts []string) (added []string) {
	for _, text := range texts {
		isNew := s.add(text)
		if isNew {
			added = append(added, text)
		}
	}
	return added
}

func (s *sourceTexts) dropOldest() {
	delete(s.known, s.texts[0])
	s.size -= len(s.texts[0]) + textOverhead
	s.texts[0] = "" // lets the text be collected
	s.texts = s.texts[1:]
	s.numbers = nil
	s.indexed = 0
}

// contains reports whether a string or a number occurs whole in one of the texts.
func (s *sourceTexts) contains(v *tree.Value) bool {
	if s.isEmpty() {
		return false
	}
	if v.Kind() == tree.Number {
		s.indexNumbers()
		return s.numbers[v.Rat().RatString()]
	}
	value := v.Text()
	if !strings.ContainsFunc(value, isAlphanumeric) { // bare punctuation occurs in any text
		return false
	}
	return s.known[value] || occursWhole(value, s.texts)
}

func (s *sourceTexts) indexNumbers() {
	if s.numbers == nil {
		s.numbers = map[string]bool{}
	}
	for _, text := range s.texts[s.indexed:] {
		for _, number := range numbersIn(text) {
			s.numbers[number] = true
		}
	}
	s.indexed = len(s.texts)
}
