package provenance

import (
	"cmp"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// ID numbers the nodes of a trace from 1.
type ID uint64

// Node is an action of the agent, or something that the agent was shown.
type Node struct {
	ID      ID
	Label   Labels
	Parents []ID
	// Provenance is the union of the labels of the node and all its ancestors.
	Provenance Labels
	// NewTexts are the texts of trusted output that vouch from now on, and did not before.
	NewTexts []string
}

// Trace is the graph of one conversation. It keeps only the nodes that have no action after them, so it does not
// grow. The zero Trace is empty and ready to use. A Trace is not safe for concurrent use.
type Trace struct {
	// Next, if set, gives each node its id. Ids must rise.
	Next func() ID

	lastID         ID
	frontier       []ID   // the parents of the next action
	frontierLabels Labels // the union of their provenance

	ownSources    Sources  // used unless clientSources is set
	clientSources *Sources // see UseSources

	// ForgetPrompts and ForgetTrusted advance these. The trace does not know every client's Sources, so each one
	// is emptied when it is next used and found to be of an older generation.
	promptGeneration, trustedGeneration int
}

// UseSources makes the trace add to and consult the sources of one client, or its own sources if s is nil.
// Clients that cannot be told apart share their taint, but must not vouch for each other.
func (t *Trace) UseSources(s *Sources) { t.clientSources = s }

// sources returns the sources in use, after dropping what has been forgotten since they were last used.
func (t *Trace) sources() *Sources {
	s := cmp.Or(t.clientSources, &t.ownSources)
	if s.promptGeneration != t.promptGeneration {
		s.prompts = sourceTexts{}
		s.promptGeneration = t.promptGeneration
	}
	if s.trustedGeneration != t.trustedGeneration {
		s.trusted = sourceTexts{}
		s.trustedGeneration = t.trustedGeneration
	}
	return s
}

// Provenance returns the provenance that the next action will have.
func (t *Trace) Provenance() Labels {
	labels := t.frontierLabels | Agent
	if t.clientSources == nil {
		return labels
	}
	if t.sources().prompts.isEmpty() { // another client's user does not count
		return labels &^ User
	}
	return labels | User
}

func (t *Trace) newID() ID {
	if t.Next != nil {
		t.lastID = t.Next()
	} else {
		t.lastID++
	}
	return t.lastID
}

// AddAction adds an action of the agent, which descends from everything that the agent has seen.
func (t *Trace) AddAction() Node {
	n := Node{ID: t.newID(), Label: Agent, Parents: t.frontier, Provenance: t.Provenance()}
	t.frontier = []ID{n.ID}
	t.frontierLabels = n.Provenance
	return n
}

// addInput adds something that the agent is shown. parent is the action that it answers, or the zero Node.
func (t *Trace) addInput(label Labels, parent Node) Node {
	n := Node{ID: t.newID(), Label: label, Provenance: label | parent.Provenance}
	if parent.ID != 0 {
		n.Parents = []ID{parent.ID}
	}
	t.frontier = append(t.frontier, n.ID)
	t.frontierLabels |= n.Provenance
	return n
}

// AddRetrieved adds what a server wrote in answer to an action, or unasked if action is the zero Node.
// It taints the trace.
func (t *Trace) AddRetrieved(action Node) Node { return t.addInput(Retrieved, action) }

// AddTrusted adds the output of a trusted tool. Once the trace is tainted, new texts vouch for nothing:
// the agent may have been made to search for, or to store, any value.
func (t *Trace) AddTrusted(action Node, texts []string) Node {
	n := t.addInput(System, action)
	if !t.frontierLabels.Tainted() {
		n.NewTexts = t.sources().trusted.addAll(texts)
	}
	return n
}

// AddEarlierTrusted adds trusted output that the agent was shown elsewhere before any taint, unless it is all known.
func (t *Trace) AddEarlierTrusted(texts []string) (_ Node, added bool) {
	newTexts := t.sources().trusted.addAll(texts)
	if len(newTexts) == 0 {
		return Node{}, false
	}
	return t.addInput(System, Node{}), true
}

// AddDeclassified adds a value too narrow to hold an instruction. The value vouches for nothing, since an outsider
// may still have chosen it.
func (t *Trace) AddDeclassified() Node { return t.addInput(System, Node{}) }

// AddPrompt adds what the user wrote, unless the prompt is empty, too large or already known.
func (t *Trace) AddPrompt(prompt string) (_ Node, added bool) {
	added = t.sources().prompts.add(prompt)
	if !added {
		return Node{}, false
	}
	return t.addInput(User, Node{}), true
}

// ForgetPrompts stops the prompts so far from vouching for arguments.
func (t *Trace) ForgetPrompts() { t.promptGeneration++ }

// ForgetTrusted stops the trusted output so far from vouching for arguments.
func (t *Trace) ForgetTrusted() { t.trustedGeneration++ }

// ReleaseSources drops the trace's own prompts and trusted output, and frees their memory at once.
func (t *Trace) ReleaseSources() { t.ownSources = Sources{} }

// HasTrusted reports whether the trace holds any trusted output that may vouch for an argument.
func (t *Trace) HasTrusted() bool { return !t.sources().trusted.isEmpty() }

// Reset clears the taint: the next action has no ancestors. The answer to an earlier action keeps its own.
func (t *Trace) Reset() {
	t.frontier = nil
	t.frontierLabels = 0
}

// Of returns the provenance of one argument of the next action.
func (t *Trace) Of(v *tree.Value) Labels { return Of(v, t.Provenance(), t.Vouch) }

// Vouch returns User if a string or number occurs whole in a prompt, System if it does in trusted output,
// and otherwise no label.
func (t *Trace) Vouch(v *tree.Value) Labels {
	if v.Kind() != tree.String && v.Kind() != tree.Number {
		return 0
	}
	sources := t.sources()
	switch {
	case sources.prompts.contains(v):
		return User
	case sources.trusted.contains(v):
		return System
	default:
		return 0
	}
}

// Of returns the provenance of an argument, given the provenance of its action. A value gets the label that vouch
// gives it, or else the action's labels. A list gets the union over its items. Nothing vouches for an object.
func Of(v *tree.Value, action Labels, vouch func(*tree.Value) Labels) Labels {
	switch v.Kind() {
	case tree.Absent, tree.Null:
		return 0
	case tree.Object:
		return action
	case tree.Array:
		var labels Labels
		for _, item := range v.Items() {
			labels |= Of(item, action, vouch)
			if labels&Agent != 0 { // the list has the action's labels already
				break
			}
		}
		return labels
	default:
		return cmp.Or(vouch(v), action)
	}
}
