package enforce

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// A person is shown the arguments whole, or is not asked.
const (
	maxFormArguments    = 32 << 10
	maxRequestArguments = 1 << 20
)

// Question is what a person is asked about a tool call. All of it is safe to show.
type Question struct {
	// Text starts with three short lines that name the tool and the values that the rules object to.
	Text string
	// Reason is one short line that says who asks, and why.
	Reason  string
	Choices []answers.Choice
}

// objection is an [answers.Objection] with the value as the call has it.
type objection struct {
	answers.Objection
	value policy.Value // zero for the call as a whole
}

// showableArguments returns the arguments of the call, or false if a person could not be shown all of them anywhere.
func (d *Decision) showableArguments() (_ *tree.Value, ok bool) {
	raw := d.call.Arguments
	if raw == nil || len(raw) > maxRequestArguments {
		return nil, raw == nil
	}
	arguments, err := tree.Parse(raw)
	return arguments, err == nil
}

// formQuestion returns the question for a client's form, or nil if a form may not show enough of it.
func (d *Decision) formQuestion(arguments *tree.Value) *Question {
	if len(d.call.Arguments) > maxFormArguments {
		return nil
	}
	lines, complete := newHeadline(d.call.Target.Name, d.leadingValues(arguments), arguments)
	if !complete {
		return nil
	}
	lines = append(lines, d.details(arguments, d.taint.forPerson())...)
	return &Question{
		Text:    strings.Join(lines, "\n"),
		Reason:  visible.Line(fmt.Sprintf("Sentinel's rule %s stopped this call.", d.open[0].Rule)),
		Choices: choices(d.open),
	}
}

// leadingValues returns the values that a person must see: those that the rules object to, destinations first.
// If a rule objects to the call as a whole, they include where the call leads.
func (d *Decision) leadingValues(arguments *tree.Value) []policy.Value {
	var destinations, others []policy.Value
	for _, o := range d.open {
		if o.value.Destination {
			destinations = append(destinations, o.value)
		} else if !o.isToWholeCall() {
			others = append(others, o.value)
		}
	}
	values := append(destinations, others...)
	if slices.ContainsFunc(d.open, objection.isToWholeCall) {
		values = append(values, policy.DestinationsIn(arguments)...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(v policy.Value) bool {
		repeated := seen[v.Text] || seen[strings.ToLower(v.Text)] // a destination's normal form is in lower case
		seen[v.Text] = true
		return repeated
	})
}

func (o objection) isToWholeCall() bool { return o.value == policy.Value{} }

// requestText returns the question for a terminal. It is stored, so it holds no secret.
func (rec *recorder) requestText(d *Decision, parsed *tree.Value) string {
	t := d.call.Target
	r := rec.newRedactor(d.secrets...)
	arguments := r.document(parsed, maxRequestArguments)
	if arguments == nil && parsed != nil { // a key holds a secret
		arguments = tree.NewString(r.text("", unescape(d.call.Arguments, maxRequestArguments), maxRequestArguments))
	}
	holdsSecret := r.changed
	lines := []string{"Allow " + literal(t.Name) + "?"}
	for _, v := range d.leadingValues(parsed) {
		v.Text = r.valueText(v)
		lines = append(lines, "  "+literal(r.text("", v.Argument, maxText))+": "+valueLiteral(v))
	}
	taint := d.taint
	taint.arguments = r.arguments(taint.arguments, parseArguments(taint.arguments))
	lines = append(lines, d.details(arguments, taint.forPerson())...)
	if holdsSecret {
		lines = append(lines, "", policy.Redacted+" stands for what looks like a secret. The call would send it.")
	}
	return strings.Join(lines, "\n")
}

// valueText redacts a value that a rule objects to. A destination is shown whole or not at
// all: the model could hide the end of a host by passing that as a password too.
func (r *redactor) valueText(v policy.Value) string {
	isPieceOfSecret := v.Text != "" && slices.ContainsFunc(r.found, func(secret string) bool {
		return strings.Contains(strings.ToLower(secret), strings.ToLower(v.Text))
	})
	text := r.text(v.Argument, v.Text, maxRequestArguments)
	if isPieceOfSecret || v.Destination && strings.Contains(text, policy.Redacted) {
		return policy.Redacted
	}
	return text
}

// details returns the lines that say why a person is asked, and all the arguments.
func (d *Decision) details(arguments *tree.Value, taint string) []string {
	t := d.call.Target
	var lines []string
	if taint != "" {
		lines = append(lines, "Untrusted content first came from "+taint+".")
	}
	for _, m := range d.span.Matches {
		if slices.ContainsFunc(d.open, func(o objection) bool { return o.Rule == m.Rule }) {
			lines = append(lines, fmt.Sprintf("Rule %s: %s.", m.Rule, m.Cause))
		}
	}
	if slices.ContainsFunc(d.matches, d.lacksPrompt) {
		lines = append(lines, noPrompt+".")
	}
	lines = append(lines, "", fmt.Sprintf("The model wrote this for the tool %q of %s:", t.Name, DescribeServer(t.Server)))
	if arguments != nil && arguments.Kind() != tree.Object {
		lines = append(lines, "  "+arguments.String())
	}
	for _, m := range arguments.Members() {
		lines = append(lines, fmt.Sprintf("  %s: %s", literal(m.Name), m.Value))
	}
	for i, line := range lines {
		lines[i] = visible.Line(line)
	}
	return lines
}

// choices returns the scopes with which a person may overrule some objections. Each label starts with
// another letter, by which Claude Code selects it, and fits the 48 columns that it gets there.
func choices(open []objection) []answers.Choice {
	const maxRemembered = 50
	offered := []answers.Choice{{Scope: answers.Once, Label: "Once"}}
	// A text that the policy has redacted may stand for many values. One that only the record
	// has redacted is not shown at a terminal, nor in the list of answers.
	isRedacted := func(o objection) bool { return strings.Contains(o.value.Text+o.Value, policy.Redacted) }
	if len(open) > maxRemembered || slices.ContainsFunc(open, isRedacted) {
		return offered
	}
	values := map[string]bool{}
	onlyDestinations := true
	for _, o := range open {
		onlyDestinations = onlyDestinations && o.value.Destination
		if !o.isToWholeCall() {
			values[o.value.Text] = true
		}
	}
	noun := "value"
	if onlyDestinations {
		noun = "destination"
	}
	reach := "for this " + noun
	switch {
	case len(values) == 0:
		reach = "for any call of this tool"
	case slices.ContainsFunc(open, objection.isToWholeCall):
		reach = "but ask for new values"
	case len(values) > 1:
		reach = fmt.Sprintf("for these %d %ss", len(values), noun)
	}
	offered = append(offered, answers.Choice{Scope: answers.Conversation, Label: "This conversation, " + reach})
	if onlyDestinations {
		label := "Always, for this tool and " + strings.TrimPrefix(reach, "for ")
		offered = append(offered, answers.Choice{Scope: answers.Always, Label: label})
	}
	return offered
}
