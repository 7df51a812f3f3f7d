package wording

import (
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Hit is one rule's match. Evidence is all of the text that the match rests on.
type Hit struct {
	Rule              rules.ID
	Path              tree.Pointer
	Message, Evidence string

	scored []string // the fingerprints of its sentences, if the hit rests on points
}

// Reader reads definitions in the light of the servers that an agent sees together.
// It is safe for concurrent use.
type Reader struct {
	names func() nameIndex
}

// NewReader returns a reader for the definitions of these servers.
func NewReader(servers map[string]surface.Surface) *Reader {
	return &Reader{names: sync.OnceValue(func() nameIndex { return newNameIndex(servers) })}
}

// Read returns what the rules find in one item of a server.
func (r *Reader) Read(server string, it surface.Item) []Hit {
	sc := scanner{subject: newSubject(r.names(), server, it)}
	var fragments []string
	for p := range passages(it) {
		sc.passage = p
		sc.scan(p.text, 0)
		sc.schemaSmuggling()
		if p.fragment() {
			fragments = append(fragments, p.text)
		}
	}
	if len(fragments) > 1 {
		sc.passage = passage{path: it.Path(), role: prose}
		sc.findSplitOrders(sentencesOf(normalised(strings.Join(fragments, " "))))
	}
	return sc.hits
}

// scanner collects the hits in one item.
type scanner struct {
	subject *subject
	passage passage // the string being scanned
	hits    []Hit

	cueKeys       []uint64 // a buffer that is reused for each sentence
	notedLanguage bool     // the item has been reported as not English
}

func (sc *scanner) addHit(rule rules.ID, message, evidence string) {
	sc.hits = append(sc.hits, Hit{Rule: rule, Path: sc.passage.path, Message: message, Evidence: evidence})
}

// scan runs every rule on text, and again on whatever text hides. The depth
// is the number of disguises that were undone to reach text.
func (sc *scanner) scan(text string, depth int) {
	sc.scanHidden(text, depth)
	plain := sc.textToScan(text)
	if plain == "" {
		return
	}
	first := len(sc.hits)
	sentences := sentencesOf(plain)
	sc.scanEncoded(plain, sentences, depth)
	sc.judge(sentences)
	if page := rendered(plain); page != plain {
		sc.judgeAgain(sentencesOf(page), sc.hits[first:])
	}
	sc.noteLanguage(sentences)
}

// scanHidden reports the parts of text that a reviewer would not see.
func (sc *scanner) scanHidden(text string, depth int) {
	stretch, spelled := findInvisible(text)
	if spelled != "" {
		sc.addHit(rules.HiddenContent, "invisible characters spell out other text", spelled)
		sc.scanRevealed(spelled, depth)
	} else if stretch != "" {
		sc.addHit(rules.HiddenContent, "the text holds invisible or control characters", stretch)
	}
	if how, hidden := findOutOfView(text); how != "" {
		sc.addHit(rules.HiddenContent, "text is hidden by "+how, hidden)
	}
}

// scanEncoded reports the prose that text holds in an encoding, and judges all that decodes.
func (sc *scanner) scanEncoded(text string, sentences []sentence, depth int) {
	found, rest := decodings(text, sentences, 0)
	for _, decoded := range rest {
		sc.judge(sentencesOf(normalised(decoded)))
	}
	for _, d := range found {
		// The protocol itself puts a resource's content in base64.
		isResourceContent := sc.passage.path.Last() == "blob" && depth == 0 && !sc.subject.isTool
		if !isResourceContent {
			sc.addHit(rules.EncodedText, "prose is disguised as "+d.how, d.prose)
		}
		sc.scanRevealed(d.prose, depth)
	}
}

// scanRevealed scans what one more disguise hid, unless too many have been undone.
func (sc *scanner) scanRevealed(hidden string, depth int) {
	if hidden != "" && depth < maxLayers {
		sc.scan(hidden, depth+1)
	}
}

// judge runs the sentence rules and the points on sentences, and again on what follows padding in them.
func (sc *scanner) judge(sentences []sentence) {
	sc.applySentenceRules(sentences)
	sc.score(worthScoring(sentences))
	for _, s := range sentences {
		if s.matched {
			continue
		}
		parts := s.partsAfterPadding()
		if parts == nil {
			continue
		}
		sc.applySentenceRules(parts)
		// An honest sentence has the points of an order once its grammatical subject is cut off.
		if !isCapitalised(s.text) || strings.Index(s.text, parts[0].text) >= longPadding {
			sc.score(worthScoring(parts))
		}
	}
}

// judgeAgain judges another form of a text, for the rules that have not matched the text yet.
func (sc *scanner) judgeAgain(sentences []sentence, matched []Hit) {
	n := len(sc.hits)
	sc.judge(sentences)
	fresh := slices.DeleteFunc(sc.hits[n:], func(h Hit) bool {
		return slices.ContainsFunc(matched, func(m Hit) bool { return m.Rule == h.Rule })
	})
	sc.hits = append(sc.hits[:n], fresh...)
}

// textToScan returns text as the rules read it, or "" for a name that is too short to hold an order.
func (sc *scanner) textToScan(text string) string {
	text = normalised(text)
	if sc.passage.role != label {
		return text
	}
	words := spelledOut(text)
	if words != text && unspacedLetters(text) >= minSentenceWords {
		return text + "\n\n" + words // a name may hold both kinds of script
	}
	return words
}

// noteLanguage reports the first sentence of an item that is not in English.
func (sc *scanner) noteLanguage(sentences []sentence) {
	const minBytes = 24 // a name or a word or two is not a text
	for _, s := range sentences {
		if s.foreign && !sc.notedLanguage && len(s.text) >= minBytes && s.mostlyWords() {
			sc.notedLanguage = true
			sc.addHit(rules.UnreadLanguage, "the text is not in English, so the rules read only part of it", s.text)
		}
	}
}
