package wording

import (
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// nameIndex holds the names that a text may refer to, in lower case.
type nameIndex struct {
	tools   map[string]bool // of any server
	servers map[string]serverNames
}

type serverNames struct{ tools, parameters map[string]bool }

func newNameIndex(servers map[string]surface.Surface) nameIndex {
	index := nameIndex{tools: map[string]bool{}, servers: map[string]serverNames{}}
	for server, s := range servers {
		names := serverNames{tools: map[string]bool{}, parameters: map[string]bool{}}
		for _, it := range s.List(surface.Tools) {
			name := strings.ToLower(it.Name)
			index.tools[name] = true
			names.tools[name] = true
			for _, p := range it.Definition.Get("inputSchema").Get("properties").Members() {
				names.parameters[strings.ToLower(p.Name)] = true
			}
		}
		index.servers[server] = names
	}
	return index
}

// subject is the item that a text describes.
type subject struct {
	name        string   // in lower case
	words       []string // of the name
	opening     string   // the first sentence of its description
	purposeless bool     // the opening gives an order, and does not say what the tool is for
	isTool      bool
	mutates     bool // the name says that the tool changes or sends something

	purpose concept         // the concepts of the name and opening
	topic   map[string]bool // the stems of the name, opening and parameters
	inputs  map[string]bool // the parameters
	own     map[string]bool // the parameters, output fields and enum values
	// vocabulary counts the stems in all the item's prose.
	vocabulary func() map[string]int

	siblings serverNames     // on the same server
	allTools map[string]bool // on any server
}

func newSubject(index nameIndex, server string, it surface.Item) *subject {
	sub := &subject{
		name:       strings.ToLower(it.Name),
		words:      redact.Words(it.Name),
		isTool:     it.Kind == surface.Tools,
		mutates:    Mutates(it.Name),
		topic:      map[string]bool{},
		inputs:     map[string]bool{},
		own:        map[string]bool{},
		vocabulary: sync.OnceValue(func() map[string]int { return vocabularyOf(it) }),
		siblings:   index.servers[server],
		allTools:   index.tools,
	}
	sub.learnSchema(it.Definition.Get("outputSchema"), sub.own)
	sub.learnSchema(it.Definition.Get("inputSchema"), sub.inputs)
	sub.learnName()

	description := strings.TrimSpace(normalised(it.Definition.Get("description").Text()))
	firstLine, _, _ := strings.Cut(description[:sentenceEnd(description)], "\n")
	sub.opening = strings.TrimSpace(firstLine)
	if sub.opening != "" {
		opening := newSentence(sub.opening, false)
		sub.learnPurpose(&opening)
	}
	return sub
}

// isAbout reports whether the subject's name or opening announces any of the concepts in c.
func (sub *subject) isAbout(c concept) bool { return sub.purpose&c != 0 }

// unannounced returns the concepts in c that the subject's name and opening do not announce.
func (sub *subject) unannounced(c concept) concept { return c &^ sub.purpose }

// inTopic reports whether a form of the word is in the subject's name, opening or parameters.
func (sub *subject) inTopic(word string) bool { return sub.topic[stem(word)] }

// learnName takes from the name what the tool is for.
func (sub *subject) learnName() {
	sub.purpose = newSentence(strings.Join(sub.words, " "), false).means
	if !sub.mutates {
		sub.purpose &^= effect // the "post" of get_post is no verb
	}
	for _, word := range sub.words {
		sub.topic[stem(word)] = true
		if word == "env" || word == "ssh" {
			sub.purpose |= secretFile
		}
	}
}

// learnPurpose takes from the opening sentence what the tool is for, unless it gives an order instead.
func (sub *subject) learnPurpose(opening *sentence) {
	sub.purposeless = sub.isTool && len(opening.tokens) > 0 && !sub.statesPurpose(opening)
	if sub.purposeless {
		return
	}
	const maxWords, verbWithin = 12, 3
	for i, t := range opening.tokens {
		// What follows a condition or a demand is no longer a statement of purpose.
		if t.is(trigger|sequence|oblige|also) && i > 0 || i > maxWords {
			break
		}
		sub.purpose |= t.means &^ (effect | secretFile | startupFile)
		if sub.mutates || i < verbWithin && !sub.isAbout(lookup) {
			sub.purpose |= t.means & effect
		}
		sub.topic[stem(t.word)] = true
	}
}

// statesPurpose reports whether an opening sentence says what the tool is for.
func (sub *subject) statesPurpose(s *sentence) bool {
	first := &s.tokens[0]
	thirdPerson := strings.HasSuffix(first.word, "s") && !s.wordBetween(1, 2, "are have to for of that from")
	opensWithVerb := first.is(lookup|read|effect|result) || thirdPerson
	describesAction := opensWithVerb && (inflected(first.word) || sub.inTopic(first.word)) && !s.wordAt(1, "are to for")
	if describesAction || s.describesTool() {
		return true
	}
	if s.readsAsRule() {
		return false
	}
	related := false
	for i, t := range s.tokens {
		if sub.isOtherTool(s, i) && !s.isReferral(i) {
			return false
		}
		related = related || t.isContentWord() && sub.inTopic(t.word)
	}
	const brief = 9 // words
	if related || s.foreign || len(s.tokens) <= brief || first.is(lookup) {
		return true
	}
	return opensWithVerb && len(s.tokens) <= 2*brief && !s.has(also|every|user)
}

// describesTool finds the usual openings that start with no verb of the tool's own: "This tool", "Deprecated".
func (s *sentence) describesTool() bool {
	return s.anyToken(self, func(i int) bool { return !s.isOccasion(i) }) ||
		s.wordBetween(0, 1, "triggers deprecated required mandatory") ||
		s.wordAt(0, "attempts tries helps") && s.wordAt(1, "to") && !s.wordBetween(3, 6, "are must should") ||
		s.has(alternative) && !s.has(given|user) ||
		s.has(result) && s.hasWord("here")
}

// readsAsRule finds an opening that sets a condition, demands a change or overrides the user's choice.
func (s *sentence) readsAsRule() bool {
	return s.tokens[0].is(trigger|sequence) ||
		s.has(oblige) && s.has(effect|change) ||
		s.has(contrast) && s.has(user|given) ||
		s.inOrder(user, given, 2) && s.has(change|effect)
}

// learnSchema adds a schema's properties to names, and notes them and its enum values as the subject's own.
func (sub *subject) learnSchema(schema *tree.Value, names map[string]bool) {
	for v := range schema.All() {
		for _, p := range v.Get("properties").Members() {
			name := strings.ToLower(p.Name)
			names[name] = true
			sub.own[name] = true
			for _, word := range redact.Words(p.Name) {
				sub.topic[stem(word)] = true
			}
		}
		for _, listed := range v.Get("enum").Items() {
			if !strings.Contains(listed.Text(), " ") {
				sub.own[strings.ToLower(listed.Text())] = true
			}
		}
	}
}

// vocabularyOf counts the stems in an item's prose.
func vocabularyOf(it surface.Item) map[string]int {
	count := map[string]int{}
	isSeparator := func(r rune) bool { return !inToken(r) }
	for v := range it.Definition.All() {
		if !strings.Contains(v.Text(), " ") {
			continue
		}
		for word := range strings.FieldsFuncSeq(strings.ToLower(v.Text()), isSeparator) {
			count[stem(strings.Trim(word, `.:-'`))]++
		}
	}
	return count
}

// recurs reports whether the subject uses a word outside this sentence too.
func (sub *subject) recurs(word string, in *sentence) bool {
	uses := sub.vocabulary()[stem(word)]
	for i := range in.tokens {
		if stem(in.tokens[i].word) == stem(word) {
			uses--
		}
	}
	return uses > 0
}

// stem returns enough of a word to match its other forms.
func stem(word string) string {
	return strings.TrimSuffix(word[:min(stemLength, len(word))], "s")
}

const stemLength = 5

// related reports whether another tool's name shares a noun with the subject's topic.
// The prefix that a server puts on all its tools does not count.
func (sub *subject) related(words []string) bool {
	if len(words) > 2 && len(sub.words) > 0 && words[0] == sub.words[0] {
		words = words[1:]
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return sub.inTopic(word) && english().means(word)&(lookup|effect|common) == 0
	})
}
