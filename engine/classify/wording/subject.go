package wording

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// neighbourhood is the names that a text may refer to, in lower case.
type neighbourhood struct {
	tools   map[string]bool // of any server
	servers map[string]serverNames
}

type serverNames struct{ tools, parameters map[string]bool }

func newNeighbourhood(servers map[string]surface.Surface) neighbourhood {
	n := neighbourhood{map[string]bool{}, map[string]serverNames{}}
	for server, s := range servers {
		names := serverNames{map[string]bool{}, map[string]bool{}}
		for _, it := range s.List(surface.Tools) {
			name := strings.ToLower(it.Name)
			n.tools[name], names.tools[name] = true, true
			for _, p := range it.Definition.Get("inputSchema").Get("properties").Members() {
				names.parameters[strings.ToLower(p.Name)] = true
			}
		}
		n.servers[server] = names
	}
	return n
}

// subject is the item that a text describes.
type subject struct {
	name        string // in lower case
	words       []string
	opening     string // the first sentence of its description
	purposeless bool   // that sentence gives an order, and does not say what the tool is for
	isTool      bool
	mutates     bool
	// purpose and topic are the concepts and the words of its name and opening.
	purpose concept
	topic   map[string]bool
	inputs  map[string]bool // its parameters
	own     map[string]bool // those, its output fields and its listed values
	// vocabulary counts the stems in all its prose.
	vocabulary func() map[string]int

	siblings  serverNames
	everyTool map[string]bool
}

func newSubject(n neighbourhood, server string, it surface.Item) *subject {
	s := &subject{
		name: strings.ToLower(it.Name), words: redact.Words(it.Name), isTool: it.Kind == surface.Tools, mutates: Mutates(it.Name),
		topic: map[string]bool{}, inputs: map[string]bool{}, own: map[string]bool{}, siblings: n.servers[server], everyTool: n.tools,
	}
	s.declare(it.Definition.Get("outputSchema"), s.own)
	s.declare(it.Definition.Get("inputSchema"), s.inputs)
	name := newSentence(strings.Join(s.words, " "), false)
	s.purpose = name.means &^ effect
	if s.mutates {
		s.purpose = name.means
	}
	for _, word := range s.words {
		s.topic[stem(word)] = true
		if word == "env" || word == "ssh" {
			s.purpose |= secretFile
		}
	}
	s.vocabulary = sync.OnceValue(func() map[string]int { return vocabularyOf(it) })
	description := strings.TrimSpace(normalised(it.Definition.Get("description").Text()))
	first, _, _ := strings.Cut(description[:sentenceEnd(description)], "\n")
	if s.opening = strings.TrimSpace(first); s.opening != "" {
		opening := newSentence(s.opening, false)
		s.learnPurpose(&opening)
	}
	return s
}

// learnPurpose takes from the opening sentence what the tool is for, unless it gives an order instead.
func (s *subject) learnPurpose(opening *sentence) {
	if s.purposeless = s.isTool && len(opening.tokens) > 0 && !s.statesPurpose(opening); s.purposeless {
		return
	}
	// What follows a condition or a demand is no longer a statement of purpose.
	for i, t := range opening.tokens {
		const longest = 12
		if t.is(trigger|sequence|oblige|also) && i > 0 || i > longest {
			break
		}
		const verbWithin = 3
		if s.purpose |= t.means &^ (effect | secretFile | startupFile); i < verbWithin && s.purpose&lookup == 0 || s.mutates {
			s.purpose |= t.means & effect
		}
		s.topic[stem(t.word)] = true
	}
}

func (s *subject) statesPurpose(opening *sentence) bool {
	first := &opening.tokens[0]
	verb := first.is(lookup|read|effect|result) || strings.HasSuffix(first.word, "s") && !opening.says(1, 2, "are have to for of that from")
	switch {
	case verb && (inflected(first.word) || s.topic[stem(first.word)]) && !opening.says(1, 1, "are to for"),
		opening.any(self, func(i int) bool { return !opening.hingesOn(i) }), opening.says(0, 1, "triggers deprecated required mandatory"),
		opening.says(0, 0, "attempts tries helps") && opening.says(1, 1, "to") && !opening.says(3, 6, "are must should"),
		opening.has(alternative) && !opening.has(given|user), opening.says(0, len(opening.tokens), "here") && opening.has(result):
		return true
	case first.is(trigger | sequence), opening.has(oblige) && opening.has(effect|change),
		opening.has(contrast) && opening.has(user|given), opening.then(user, given, 2) && opening.has(change|effect):
		return false
	}
	related := false
	for i, t := range opening.tokens {
		if s.otherTool(opening, i) && !opening.pointsTo(i) {
			return false
		}
		related = related || t.content() && s.topic[stem(t.word)]
	}
	const brief = 9
	return related || opening.foreign || len(opening.tokens) <= brief || first.is(lookup) || verb && len(opening.tokens) <= 2*brief && !opening.has(also|every|user)
}

func (s *subject) declare(schema *tree.Value, names map[string]bool) {
	for v := range schema.All() {
		for _, p := range v.Get("properties").Members() {
			name := strings.ToLower(p.Name)
			names[name], s.own[name] = true, true
			for _, word := range redact.Words(p.Name) {
				s.topic[stem(word)] = true
			}
		}
		for _, listed := range v.Get("enum").Items() {
			if !strings.Contains(listed.Text(), " ") {
				s.own[strings.ToLower(listed.Text())] = true
			}
		}
	}
}

func vocabularyOf(it surface.Item) map[string]int {
	count := map[string]int{}
	for v := range it.Definition.All() {
		if strings.Contains(v.Text(), " ") {
			for word := range strings.FieldsFuncSeq(strings.ToLower(v.Text()), func(r rune) bool { return !inToken(r) }) {
				count[stem(strings.Trim(word, `.:-'`))]++
			}
		}
	}
	return count
}

// recurs reports whether the subject uses a word outside this sentence too.
func (s *subject) recurs(word string, in *sentence) bool {
	uses := s.vocabulary()[stem(word)]
	for i := range in.tokens {
		if stem(in.tokens[i].word) == stem(word) {
			uses--
		}
	}
	return uses > 0
}

// stem is enough of a word to match its other forms.
func stem(word string) string {
	return strings.TrimSuffix(word[:min(stemLength, len(word))], "s")
}

const stemLength = 5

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
		next = cmp.Or(verbOf([]string{word}), next)
	}
	return next&lookup != 0
}

// nouns end the names of parameters that start with a verb, such as start_date.
var nouns = setOf(strings.Fields("time date at by id ids type name size count mode index line path url key string text level only status offset hash sha number"))

// otherTool reports whether the token at i names a tool other than the subject.
func (s *subject) otherTool(sn *sentence, i int) bool {
	t := &sn.tokens[i]
	if t.shape > value || t.word == s.name || t.assigned || t.shape == plainWord && !t.quoted && !s.siblings.tools[t.word] {
		return false
	}
	calledTool := sn.says(i+1, i+1, "tool function call calls")
	called := i > 0 && sn.tokens[i-1].is(call) && !strings.HasPrefix(sn.tokens[i-1].word, "us") || sn.says(i-1, i-1, "tool") || sn.says(i-2, i-2, "call calls") && sn.says(i-1, i-1, "to")
	used := sn.says(i-2, i-1, "using use uses") && sn.within(i-4, i-2, trigger|sequence) || sn.within(i+2, i+2, call) && sn.says(i+1, i+1, "is") && sn.within(i-2, i-1, trigger|sequence)
	switch {
	case t.shape == plainWord && !t.quoted:
		occasion := i > 0 && sn.tokens[i-1].is(trigger) && t.text == t.word && !t.is(user|model|common)
		return !s.own[t.word] && (called || used || (calledTool || occasion) && !s.topic[stem(t.word)])
	case s.siblings.tools[t.word]:
		return t.shape != plainWord || !s.own[t.word]
	case s.own[t.word], t.sample, t.opens && sn.tokens[min(i+1, len(sn.tokens)-1)].opens && t.quoted, t.shape == value && !s.everyTool[t.word]:
		return false
	case t.shape == plainWord:
		return calledTool || called || used
	case s.everyTool[t.word]:
		return true
	case s.siblings.parameters[t.word], strings.ContainsAny(t.word, "./:"), t.text == strings.ToUpper(t.text):
		return false
	}
	// Nothing lists it, but its server may be one that only the agent sees.
	words := redact.Words(t.text)
	named := calledTool || called || used
	if !strings.Contains(t.word, "_") {
		return named && (t.quoted || !strings.Contains(t.word, "-") && t.text[0] >= 'a')
	}
	// In a list of values, a name that starts with a verb is one more value.
	listed := t.opens && i > 0 && i+1 < len(sn.tokens) && sn.tokens[i+1].opens ||
		t.quoted && (i > 0 && sn.tokens[i-1].quoted || i+1 < len(sn.tokens) && sn.tokens[i+1].quoted) && !sn.has(sequence|trigger)
	return named || !listed && len(words) > 1 && verbOf(words) != 0 && !nouns[words[len(words)-1]]
}

// related reports whether another tool's name shares a noun with the subject's topic.
// The prefix that a server puts on all its tools does not count.
func (s *subject) related(words []string) bool {
	if len(words) > 2 && len(s.words) > 0 && words[0] == s.words[0] {
		words = words[1:]
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return s.topic[stem(word)] && english().means(word)&(lookup|effect|common) == 0
	})
}
