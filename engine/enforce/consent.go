package enforce

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Consent carries an earlier decision over to the repetition of the same call: after a person has
// been asked ([Decision.Pending]), or after the server has asked for input ([Decision.NextRound]).
// The caller keeps it in memory and never sends it anywhere, so there is nothing to forge.
// The zero Consent allows nothing.
type Consent struct {
	call       Digest
	policyHash chain.Hash // under which the consent was given
	answer     answer
	overruled  []string // the rules that a person has been shown
	round      int      // how often the server of an allowed call has asked for input
}

// answer is what came of asking a person.
type answer uint8

const (
	noAnswer answer = iota // nobody was asked
	approved
	declined
	cannotAsk
	tooLongToShow
	invalidApproval
)

// words completes "a person", in a refusal and in the journal.
func (a answer) words() string {
	switch a {
	case approved:
		return "approved it"
	case declined:
		return "did not approve it"
	case cannotAsk:
		return "could approve it, but this client cannot ask"
	case tooLongToShow:
		return "could approve it, but its arguments are too long to show"
	case invalidApproval:
		return "has not approved it: the approval is unknown, used, expired or for another call"
	default:
		return ""
	}
}

// Digest identifies one call, with its arguments, to one definition.
type Digest [sha256.Size]byte

// Digest returns the digest of a call that has a target.
func (call *Call) Digest() Digest {
	arguments := call.Arguments
	if parsed, err := tree.Parse(arguments); err == nil { // a client may spell them anew for each round
		arguments = parsed.Append(nil)
	}
	t := call.Target
	text := fmt.Appendf(nil, "%q %q %q %q %s %s", call.Method, t.Server, t.Name, call.URI, t.Item.Hash, arguments)
	return sha256.Sum256(text)
}

// validConsent returns the call's consent, or none if that is for another call or another policy.
// After any change of policy the call is decided afresh, since a rule may have kept only its id.
func (call *Call) validConsent() Consent {
	c := call.Consent
	switch {
	case call.Method != MethodCallTool && !c.IsLaterRound(): // a person is only asked about tools
		return Consent{}
	case c.call == Digest{}: // it allows nothing, and at most says why
		return c
	case c.call == call.Digest() && c.policyHash == call.Settings.policyHash:
		return c
	default:
		return Consent{}
	}
}

// Call returns the digest of the call that the consent is for.
func (c Consent) Call() Digest { return c.call }

// IsLaterRound reports whether the consent comes from [Decision.NextRound].
func (c Consent) IsLaterRound() bool { return c.round > 0 }

// overrules reports whether a person has approved the call in spite of this match.
func (c Consent) overrules(m policy.Match) bool {
	return c.answer == approved && m.Ask && slices.Contains(c.overruled, m.Rule)
}

// Pending returns the consent that the question of an Ask seeks. It allows nothing until it is [Consent.Answered].
func (d *Decision) Pending() Consent {
	overruled := slices.Clone(d.call.Consent.overruled)
	for _, m := range d.matches {
		overruled = append(overruled, m.Rule)
	}
	return Consent{call: d.call.Digest(), policyHash: d.call.Settings.policyHash, overruled: overruled}
}

// Answered returns a pending consent with the person's answer. An answer to the zero Consent approves nothing.
func (c Consent) Answered(approve bool) Consent {
	switch {
	case c.overruled == nil:
		return Consent{answer: invalidApproval}
	case !approve:
		return Consent{answer: declined}
	}
	c.answer = approved
	return c
}

// MaxRounds is how often a server may ask for input under one decision.
const MaxRounds = 10

// NextRound returns the consent with which an allowed call may be repeated, now that its server has
// asked for input. It reports false if there is no policy to need one, or the call has had its rounds.
func (d *Decision) NextRound() (_ Consent, ok bool) {
	settings, round := d.call.Settings, d.call.Consent.round
	if settings.policy == nil || round >= MaxRounds {
		return Consent{}, false
	}
	return Consent{call: d.call.Digest(), policyHash: settings.policyHash, round: round + 1}, true
}

// maxShownArguments bounds a question. A person is shown the arguments whole, or is not asked.
const maxShownArguments = 32 << 10

// question returns the text with which a person is asked to approve a tool call.
func (d *Decision) question() string {
	t := d.call.Target
	lines := []string{
		fmt.Sprintf("Sentinel has stopped a call to the tool %q of %s.", t.Name, DescribeServer(t.Server)),
		"",
	}
	for _, m := range d.matches {
		lines = append(lines, fmt.Sprintf("Rule %s: %s.", m.Rule, m.Cause))
	}
	if d.taint.description != "" {
		lines = append(lines, "Untrusted content came from "+d.taint.forPerson()+".")
	}
	lines = append(lines, "", "Arguments, which the model wrote:")
	arguments, _ := tree.Parse(d.call.Arguments) // the policy has read them
	for _, m := range arguments.Members() {
		lines = append(lines, fmt.Sprintf("  %s: %s", m.Name, m.Value))
	}
	for i, line := range lines {
		lines[i] = visible.Line(line)
	}
	return strings.Join(lines, "\n")
}
