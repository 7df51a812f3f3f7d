// Package provenance tracks where everything that an agent has seen came from.
//
// A model's context is opaque, so each action descends from all that came
// before it. Nothing here looks for an attack in a text.
package provenance

import (
	"cmp"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// ID numbers the nodes of a trace from 1.
type ID uint64

// Node is an action of the agent, or something that it was shown.
type Node struct {
	ID      ID
	Label   Labels
	Parents []ID
	// Provenance is the union of the labels of the node and all its ancestors.
	Provenance Labels
}

// Trace is the graph of one session. It keeps only the nodes that have no
// action after them, so it does not grow. It is not safe for concurrent use.
type Trace struct {
	// Next, if set, gives each node its id. Ids must rise.
	Next func() ID

	last     ID
	frontier []ID
	union    Labels // over the frontier

	shared  Sources  // of every client, unless private is set
	private *Sources // of the client whose action is next
	// These count the calls of ForgetPrompts and ForgetTrusted.
	promptEra, trustedEra int
}

// Sources holds the texts that vouch for arguments: what the user wrote, and what trusted tools returned.
type Sources struct {
	written, trusted      witnesses
	promptEra, trustedEra int // of the trace, when these were last used
}

// UseSources makes the trace add to and consult the sources of one client, or with nil its own.
// Clients that cannot be told apart share their taint, but must not vouch for each other.
func (t *Trace) UseSources(s *Sources) { t.private = s }

// sources returns those in use, less what has been forgotten since they were last used.
func (t *Trace) sources() *Sources {
	s := cmp.Or(t.private, &t.shared)
	if s.promptEra != t.promptEra {
		s.written, s.promptEra = witnesses{}, t.promptEra
	}
	if s.trustedEra != t.trustedEra {
		s.trusted, s.trustedEra = witnesses{}, t.trustedEra
	}
	return s
}

// Provenance returns that of the next action.
func (t *Trace) Provenance() Labels {
	labels := t.union | Agent
	if t.private == nil {
		return labels
	}
	if t.sources().written.texts == nil { // another client's user does not count
		return labels &^ User
	}
	return labels | User
}

func (t *Trace) advance() {
	if t.last++; t.Next != nil {
		t.last = t.Next()
	}
}

// AddAction adds an action.
func (t *Trace) AddAction() Node {
	t.advance()
	n := Node{t.last, Agent, t.frontier, t.Provenance()}
	t.frontier, t.union = []ID{n.ID}, n.Provenance
	return n
}

func (t *Trace) show(label Labels, cause Node) Node {
	t.advance()
	n := Node{ID: t.last, Label: label, Provenance: label | cause.Provenance}
	if cause.ID != 0 {
		n.Parents = []ID{cause.ID}
	}
	t.frontier, t.union = append(t.frontier, n.ID), t.union|n.Provenance
	return n
}

// AddRetrieved adds what a server wrote in answer to an action, or unasked if that is the zero Node.
func (t *Trace) AddRetrieved(action Node) Node { return t.show(Retrieved, action) }

// AddTrusted adds the output of a trusted tool. Once there is taint its texts vouch
// for nothing: the agent may have been made to search for, or to store, any value.
func (t *Trace) AddTrusted(action Node, texts []string) Node {
	n := t.show(System, action)
	if !t.union.Tainted() {
		t.sources().trusted.add(texts...)
	}
	return n
}

// AddDeclassified adds a value too narrow to hold an instruction. It vouches for
// nothing, since an outsider may still have chosen it.
func (t *Trace) AddDeclassified() Node { return t.show(System, Node{}) }

// AddPrompt adds what the user wrote, unless that is already known.
func (t *Trace) AddPrompt(prompt string) (_ Node, added bool) {
	if !t.sources().written.add(prompt) {
		return Node{}, false
	}
	return t.show(User, Node{}), true
}

// ForgetPrompts ends the vouching of what the user has written so far.
func (t *Trace) ForgetPrompts() { t.promptEra++ }

// ForgetTrusted ends the vouching of what trusted tools have returned so far.
func (t *Trace) ForgetTrusted() { t.trustedEra++ }

// HasTrusted reports whether any trusted output may vouch.
func (t *Trace) HasTrusted() bool { return t.sources().trusted.texts != nil }

// Reset gives the next action no ancestry. The answer to an earlier action keeps its own.
func (t *Trace) Reset() { t.frontier, t.union = nil, 0 }

// Of returns the provenance of one argument of the next action.
func (t *Trace) Of(v *tree.Value) Labels { return Of(v, t.Provenance(), t.Vouch) }

// Vouch returns the label of the source in which a string or number stands, if there is one.
func (t *Trace) Vouch(v *tree.Value) Labels {
	switch {
	case v.Kind() != tree.String && v.Kind() != tree.Number:
		return 0
	case t.sources().written.vouch(v):
		return User
	case t.sources().trusted.vouch(v):
		return System
	default:
		return 0
	}
}

// Of returns the provenance of an argument of an action that has whole.
func Of(v *tree.Value, whole Labels, vouch func(*tree.Value) Labels) (labels Labels) {
	switch v.Kind() {
	case tree.Absent, tree.Null:
		return 0
	case tree.Object:
		return whole
	case tree.Array:
		for _, item := range v.Items() {
			if labels |= Of(item, whole, vouch); labels&Agent != 0 {
				break
			}
		}
		return labels
	default:
		return cmp.Or(vouch(v), whole)
	}
}

// witnesses are the latest texts from one source. To forget one only makes a policy stricter.
type witnesses struct {
	texts []string
	known map[string]bool
	size  int

	numbers map[string]bool // in the first few texts
	counted int             // how many those are
}

// maxWitnessed bounds the bytes of prompts, and of trusted output, that a trace keeps.
const maxWitnessed = 2 << 20

func (w *witnesses) add(texts ...string) (added bool) {
	const perText = 64
	if w.known == nil {
		w.known = map[string]bool{}
	}
	for _, text := range texts {
		if text != "" && len(text)+perText <= maxWitnessed && !w.known[text] {
			w.texts, w.known[text], w.size, added = append(w.texts, text), true, w.size+len(text)+perText, true
		}
		for w.size > maxWitnessed {
			delete(w.known, w.texts[0])
			w.size -= len(w.texts[0]) + perText
			w.texts[0], w.texts, w.numbers, w.counted = "", w.texts[1:], nil, 0
		}
	}
	return added
}

func (w *witnesses) vouch(v *tree.Value) bool {
	if w.texts == nil {
		return false
	}
	if v.Kind() == tree.String {
		return w.known[v.Text()] && strings.ContainsFunc(v.Text(), isWordPart) || stands(v.Text(), w.texts)
	}
	if w.numbers == nil {
		w.numbers = map[string]bool{}
	}
	for ; w.counted < len(w.texts); w.counted++ {
		for _, number := range numbersIn(w.texts[w.counted]) {
			w.numbers[number] = true
		}
	}
	return w.numbers[v.Rat().RatString()]
}
