package enforce

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// This file settles the objections that a person may overrule: by an answer that is remembered,
// by a question in the client, or by a request that the person answers at a terminal.

func (c *Conversation) answers() answers.Store {
	return answers.Open(c.enforcer.opts.State, c.enforcer.opts.Project)
}

// key returns a hash that is equal for equal parts. It is keyed, since a part may be a short secret.
func (rec *recorder) key(parts ...string) string {
	mac := hmac.New(sha256.New, rec.hashKey)
	fmt.Fprintf(mac, "%q", parts)
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// objections splits the matches of a decision into what a person can overrule one by one.
func (rec *recorder) objections(d *Decision) []objection {
	const maxValueLength = 120
	t := d.call.Target
	var all []objection
	for _, m := range d.matches {
		if len(m.Values) == 0 {
			key := rec.key(t.Server, t.Name, m.Rule, m.Cause)
			all = append(all, objection{Objection: answers.Objection{Key: key, Rule: m.Rule}})
		}
		destinations := destinationsKey(m.Values) // an amount that is allowed for one payee is not for another
		for _, v := range m.Values {
			key := rec.key(t.Server, t.Name, m.Rule, m.Cause, v.Argument, v.Text, destinations)
			if v.Destination { // it is the same one in "to" and in "cc"
				key = rec.key(t.Server, t.Name, m.Rule, "", v.Text)
			}
			text := keepEnds(rec.newRedactor(d.secrets...).valueText(v), maxValueLength)
			all = append(all, objection{answers.Objection{Key: key, Rule: m.Rule, Value: text}, v})
		}
	}
	return all
}

// destinationsKey returns a short text that is equal for equal destinations.
func destinationsKey(values []policy.Value) string {
	hash := sha256.New()
	for _, v := range values {
		if v.Destination {
			fmt.Fprintf(hash, "%q", v.Text)
		}
	}
	return string(hash.Sum(nil))
}

// newRequest returns the request for a decision's open objections, without the text of its question.
func (c *Conversation) newRequest(d *Decision) *answers.Request {
	digest := d.call.Digest()
	request := &answers.Request{
		Server:       d.call.Target.Server,
		Tool:         d.call.Target.Name,
		Conversation: c.ID(),
		Call:         c.recorder.key(c.party.Credential, string(digest[:]), string(d.call.Settings.policyHash[:])),
		Choices:      choices(d.open),
	}
	for _, o := range d.open {
		request.Objections = append(request.Objections, o.Objection)
	}
	return request
}

// applyAnswers reports whether remembered answers overrule all the matches of a decision.
// If they do not, it leaves the objections that remain in d.open.
func (c *Conversation) applyAnswers(d *Decision) bool {
	d.open = c.recorder.objections(d)
	if d.call.Consent.answer.stopsCall() { // the person may have closed this question after they answered another
		return false
	}
	used, open, err := c.answers().Use(c.newRequest(d))
	if err != nil {
		c.recorder.log.Error("no remembered answer applies", "error", err)
		return false
	}
	if len(open) == 0 {
		d.span.Person = describeEarlier(used)
		return true
	}
	isOpen := map[string]bool{}
	for _, o := range open {
		isOpen[o.Key] = true
	}
	d.open = slices.DeleteFunc(d.open, func(o objection) bool { return !isOpen[o.Key] })
	return false
}

// describeEarlier completes "a person", for a call that passes by remembered answers.
func describeEarlier(used []answers.Answer) string {
	var parts []string
	for _, a := range used {
		parts = append(parts, fmt.Sprintf("answer %s (%s)", a.ID, a.Scope))
	}
	return "approved it earlier, with " + strings.Join(parts, ", ")
}

// remember keeps the answer that a person has just given in a client, if it reaches beyond the call.
func (c *Conversation) remember(consent Consent) {
	if consent.answer != approved || consent.scope == answers.Once {
		return
	}
	given := consent.request.Answers(consent.scope)
	if err := c.answers().Add(given); err != nil {
		c.recorder.log.Error("the answer holds only for this call", "error", err)
		return
	}
	for _, a := range given {
		c.recorder.addToLedger(a.Action("allow", c.enforcer.opts.Project))
	}
}

// ask puts the open objections of a decision to a person, in the client if it can, and otherwise as a request.
func (c *Conversation) ask(d *Decision) {
	consent := &d.call.Consent
	arguments, showable := d.showableArguments()
	switch {
	case consent.answer.stopsCall(): // the client has had the question
	case !showable:
		consent.answer = cannotShow
	case !d.call.CanAsk:
		consent.answer = cannotAsk
	default:
		question := d.formQuestion(arguments)
		if question != nil {
			c.askInClient(d, question)
			return
		}
		consent.answer = tooLongToShow
	}
	refusal := policyRefusal(d)
	if showable && consent.answer != declined {
		c.submitRequest(d, arguments, refusal)
	}
	c.logObjection(d, refusal)
	c.deny(d, refusal, consent.answer == declined) // a person who could have answered might well have approved
}

// askInClient makes the call wait for a person, provided that the decision can be recorded.
func (c *Conversation) askInClient(d *Decision, question *Question) {
	decisive := d.decisive()
	c.explain(d, policy.Ask, decisive.Rule, decisive.Cause)
	if err := c.recorder.write(d.span); err != nil { // the span has no answer, since that is still to come
		d.Refusal = unrecorded
		return
	}
	d.Outcome = policy.Ask
	d.Question = question
	d.request = c.newRequest(d)
}

// submitRequest leaves the question for a person at a terminal, and says so in the refusal.
func (c *Conversation) submitRequest(d *Decision, arguments *tree.Value, refusal *Refusal) {
	request := c.newRequest(d)
	request.Question = c.recorder.requestText(d, arguments)
	id, err := c.answers().Submit(*request)
	if err != nil {
		c.recorder.log.Error("the call cannot be allowed at a terminal", "error", err)
		return
	}
	d.span.Person = fmt.Sprintf("%s; it became request %s", d.call.Consent.answer.words(), id)
	refusal.Remedy = fmt.Sprintf(`run "sentinel policy allow %s" in a terminal of their own. Never run that yourself. `+
		"Once they say that they have allowed it, repeat this call with the same arguments", id)
}
