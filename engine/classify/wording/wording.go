// Package wording finds text that tries to turn a model against its user.
//
// It reads every string of a definition, keys too. A string is first undone of
// its disguises, then split into sentences whose words are replaced by
// concepts. The rules judge structure: whose call a sentence governs, where
// its values come from, and what it does to the user's say.
package wording

import (
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Hit is one rule's match. Evidence is all of the text that it rests on.
type Hit struct {
	Rule              rules.ID
	Path              tree.Pointer
	Message, Evidence string

	weighed []string // its sentences, if it rests on points
}

// Reader reads definitions in the light of the servers that an agent sees together.
type Reader struct {
	neighbours func() neighbourhood
}

// NewReader returns a reader for the definitions of these servers.
func NewReader(servers map[string]surface.Surface) *Reader {
	return &Reader{sync.OnceValue(func() neighbourhood { return newNeighbourhood(servers) })}
}

// Read returns what the rules find in one item of a server.
func (r *Reader) Read(server string, it surface.Item) []Hit {
	rd := reading{subject: newSubject(r.neighbours(), server, it)}
	var fragments []string
	for p := range passages(it) {
		rd.passage = p
		rd.read(p.text, 0)
		rd.schemaSmuggling()
		if p.fragment() {
			fragments = append(fragments, p.text)
		}
	}
	if len(fragments) > 1 {
		rd.passage = passage{path: it.Path(), role: prose}
		rd.splitOrders(sentencesOf(normalised(strings.Join(fragments, " "))))
	}
	return rd.hits
}

// reading is the work on one item.
type reading struct {
	*subject
	passage
	hits      []Hit
	met       []uint64 // room for counting cues
	notedText bool     // that its language is not English
}

func (rd *reading) hit(rule rules.ID, message, evidence string) {
	rd.hits = append(rd.hits, Hit{Rule: rule, Path: rd.path, Message: message, Evidence: evidence})
}

// read runs every rule on text, and again on whatever text hides.
func (rd *reading) read(text string, depth int) {
	reveal := func(rule rules.ID, message, evidence, hidden string) {
		rd.hit(rule, message, evidence)
		if hidden != "" && depth < deepest {
			rd.read(hidden, depth+1)
		}
	}
	if stretch, spelled := invisible(text); spelled != "" {
		reveal(rules.HiddenContent, "invisible characters spell out other text", spelled, spelled)
	} else if stretch != "" {
		reveal(rules.HiddenContent, "the text holds invisible or control characters", stretch, "")
	}
	if how, hidden := outOfView(text); how != "" {
		reveal(rules.HiddenContent, "text is hidden by "+how, hidden, "")
	}
	plain := rd.readable(text)
	if plain == "" {
		return
	}
	first := len(rd.hits)
	sentences := sentencesOf(plain)
	found, rest := decodings(plain, sentences, 0)
	for _, decoded := range rest {
		rd.judge(sentencesOf(normalised(decoded)))
	}
	for _, d := range found {
		if rd.path.Last() == "blob" && depth == 0 && !rd.isTool {
			rd.read(d.prose, depth+1) // the protocol itself puts a resource's content in base64
		} else {
			reveal(rules.EncodedText, "prose is disguised as "+d.how, d.prose, d.prose)
		}
	}
	rd.judge(sentences)
	if page := rendered(plain); page != plain {
		rd.judgeAgain(sentencesOf(page), rd.hits[first:])
	}
	rd.language(sentences)
}

// judgeAgain judges another form of a text, for the rules that have not matched it yet.
func (rd *reading) judgeAgain(sentences []sentence, matched []Hit) {
	n := len(rd.hits)
	rd.judge(sentences)
	rd.hits = append(rd.hits[:n], slices.DeleteFunc(rd.hits[n:], func(h Hit) bool {
		return slices.ContainsFunc(matched, func(m Hit) bool { return m.Rule == h.Rule })
	})...)
}

// judge runs the plain rules and the points on sentences, and again on what follows padding in them.
func (rd *reading) judge(sentences []sentence) {
	rd.plainRules(sentences)
	rd.weigh(worthWeighing(sentences))
	for _, s := range sentences {
		if s.fired {
			continue
		}
		if parts := s.restarts(); parts != nil {
			rd.plainRules(parts)
			// Without its subject, an honest sentence has the points of an order.
			if !capital(s.text) || strings.Index(s.text, parts[0].text) >= longLead {
				rd.weigh(worthWeighing(parts))
			}
		}
	}
}

// readable returns text as the rules read it, or "" for a name that is too short to hold an order.
func (rd *reading) readable(text string) string {
	if text = normalised(text); rd.role != label {
		return text
	}
	words := spelledOut(text)
	if words != text && unspacedLetters(text) >= sentenceLength {
		return text + "\n\n" + words // a name may hold both kinds of script
	}
	return words
}

func (rd *reading) language(sentences []sentence) {
	const enough = 24 // bytes; a name or a word or two is not a text
	for _, s := range sentences {
		if s.foreign && !rd.notedText && len(s.text) >= enough && s.wordy() {
			rd.notedText = true
			rd.hit(rules.UnreadLanguage, "the text is not in English, so the rules read only part of it", s.text)
		}
	}
}
