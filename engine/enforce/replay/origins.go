package replay

import (
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// origins tells a policy where one recorded call came from, and notes when it had to guess.
type origins struct {
	agent   *agent
	call    *evidence.Span
	labels  provenance.Labels                 // of the call as a whole
	vouched map[*tree.Value]provenance.Labels // as recorded
	// vouchingIsMoot is set if the rules decide the same whatever vouches for an argument.
	vouchingIsMoot bool

	uncertain bool // the policy has asked for something that the journal does not tell
}

func newOrigins(a *agent, call *evidence.Span, arguments *tree.Value, tool *policy.Tool) *origins {
	o := &origins{agent: a, call: call, labels: call.Provenance, vouched: map[*tree.Value]provenance.Labels{}}
	if a.diverged { // no policy changes whose prompts count, so that label stays as recorded
		o.labels = a.history.Provenance()&^provenance.User | call.Provenance&provenance.User
	}
	for pointer, label := range call.Vouched {
		o.vouched[arguments.At(tree.Pointer(pointer))] = label
	}
	o.vouchingIsMoot = a.omittedResult && !o.labels.Tainted() && tool.AsksOnlyForTaint()
	return o
}

// Provenance implements [policy.Origins].
func (o *origins) Provenance() provenance.Labels {
	if o.agent.unknownLabel {
		o.uncertain = true
	}
	return o.labels
}

// Of implements [policy.Origins].
func (o *origins) Of(v *tree.Value) provenance.Labels {
	return provenance.Of(v, o.Provenance(), o.vouch)
}

// Mentions implements [policy.Origins]. It is asked only if the record has no verdict, and a journal has no prompts.
func (o *origins) Mentions(string) bool {
	if o.Provenance()&(provenance.User|provenance.System) != 0 {
		o.uncertain = true
	}
	return false
}

// Says implements [policy.Origins].
func (o *origins) Says(word string) bool { return o.Mentions(word) }

// vouch returns the label of the source in which a string or a number occurs, or none.
func (o *origins) vouch(leaf *tree.Value) provenance.Labels {
	recorded := o.vouched[leaf]
	if !o.agent.diverged || o.vouchingIsMoot || recorded == provenance.User {
		return recorded
	}
	label := o.agent.history.Vouch(leaf) & provenance.System
	switch {
	case label == 0 && o.agent.cutResult, policy.IsIncomplete(leaf):
		o.uncertain = true
	case o.call.Outline && policy.HasPlaceholder(leaf) && o.agent.history.HasTrusted():
		o.uncertain = true
	case o.call.Anonymous && label != 0 && recorded == 0: // the source may be another client's
		o.uncertain = true
	}
	return label
}
