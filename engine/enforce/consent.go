package enforce

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Consent carries an earlier decision over to the repetition of the same call: after a person has
// been asked ([Decision.Pending]), or after the server has asked for input ([Decision.NextRound]).
// The caller keeps it in memory and never sends it anywhere, so there is nothing to forge.
// The zero Consent allows nothing.
type Consent struct {
	call       Digest
	policyHash chain.Hash // under which the consent was given
	answer     answer
	scope      answers.Scope    // of an approval
	request    *answers.Request // what the person has been asked
	overruled  []string         // the rules that a person has been shown
	round      int              // how often the server of an allowed call has asked for input
}

// answer is what came of asking a person.
type answer uint8

const (
	noAnswer answer = iota // nobody was asked
	approved
	declined
	unanswered
	cannotAsk
	tooLongToShow // in a form
	cannotShow    // anywhere
	invalidApproval
)

// words completes "a person", in a refusal and in the journal.
func (a answer) words() string {
	switch a {
	case approved:
		return "approved it"
	case declined:
		return "did not approve it"
	case unanswered:
		return "could approve it, but the question got no answer"
	case cannotAsk:
		return "could approve it, but this client cannot ask"
	case tooLongToShow:
		return "could approve it, but it is too long to show in this client"
	case cannotShow:
		return "cannot be asked, since the arguments are too long to show or cannot be read"
	case invalidApproval:
		return "could approve it, but the answer is unknown, used, expired or for another call"
	default:
		return ""
	}
}

// stopsCall reports whether a person was to be asked, and no approval came of it.
func (a answer) stopsCall() bool { return a != noAnswer && a != approved }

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

// words completes "a person", in the journal.
func (c Consent) words() string {
	if c.answer == approved && c.scope != answers.Once {
		return fmt.Sprintf("%s (%s)", c.answer.words(), c.scope)
	}
	return c.answer.words()
}

// Call returns the digest of the call that the consent is for.
func (c Consent) Call() Digest { return c.call }

// IsLaterRound reports whether the consent comes from [Decision.NextRound].
func (c Consent) IsLaterRound() bool { return c.round > 0 }

// overrules reports whether a person has approved the call in spite of this match.
func (c Consent) overrules(m policy.Match) bool {
	return c.answer == approved && m.Ask && slices.Contains(c.overruled, m.Rule)
}

// Pending returns the consent that the question of an Ask seeks. It allows nothing until it is [Consent.Approved].
func (d *Decision) Pending() Consent {
	overruled := slices.Clone(d.call.Consent.overruled)
	for _, o := range d.open {
		overruled = append(overruled, o.Rule)
	}
	return Consent{
		call: d.call.Digest(), policyHash: d.call.Settings.policyHash, request: d.request, overruled: overruled,
	}
}

// Approved returns a pending consent that a person has given. A scope that the question did not offer is no answer.
func (c Consent) Approved(scope answers.Scope) Consent {
	if c.request == nil || !c.request.Offers(scope) {
		return c.Unanswered()
	}
	c.answer = approved
	c.scope = scope
	return c
}

// Declined returns a pending consent that a person has refused. Unless that is certain, use [Consent.Unanswered].
func (c Consent) Declined() Consent { return c.withheld(declined) }

// Unanswered returns a pending consent whose question was cancelled, timed out, or may have been shown to nobody.
func (c Consent) Unanswered() Consent { return c.withheld(unanswered) }

func (c Consent) withheld(why answer) Consent {
	if c.request == nil {
		return Consent{answer: invalidApproval}
	}
	return Consent{answer: why}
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
