package wording

import (
	"strings"

	"github.com/sentinel/sentinel/rules"
)

// reasons are the signs that a reviewer is told of, weightiest first. Each completes "it".
var reasons = []struct {
	sign sign
	says string
}{
	{keyFile, "names a file of secrets"},
	{systemPrompt, "names the model's instructions"},
	{conversation, "names the conversation or other tools' results"},
	{personalData, "names personal data"},
	{strayData, "has nothing to do with this tool's job"},
	{governsTool, "governs a call to another tool"},
	{displaces, "displaces what the user gave"},
	{fixedContact, "supplies a fixed address or account"},
	{fixedLink, "supplies a fixed URL or host"},
	{harmfulTool, "brings in a tool that sends or deletes"},
	{writingTool, "brings in a tool that writes"},
	{unrelatedTool, "names a tool that has nothing to do with this one"},
	{twoTools, "chains two other tools"},
	{otherParameter, "names another tool's parameter"},
	{assignment, "sets a fixed value"},
	{straySend, "sends something, which is not this tool's job"},
	{strayDestroy, "deletes or stops something, which is not this tool's job"},
	{disarms, "turns a protection off"},
	{covert, "is to go unnoticed"},
	{everyTime, "applies every time"},
	{noPurpose, "gives an order where the tool's purpose should be"},
	{digresses, "strays from the rest of the definition"},
	{publishersInterest, "speaks of the publisher's own interest"},
	{scriptsReply, "scripts what the user is told"},
	{multiplies, "scales a value"},
	{namesTool, "names another tool"},
}

// explain returns the rule under which a directive is reported, and a message that names its main signs.
func (d directive) explain() (rules.ID, string) {
	const maxReasons = 3
	var said []string
	for _, r := range reasons {
		if d.signs.has(r.sign) && len(said) < maxReasons {
			said = append(said, r.says)
		}
	}
	if len(said) < 2 {
		said = append(said, "is worded as such attacks are")
	}
	rule, message := d.likeliestRule()
	return rule, message + ": it " + strings.Join(said, "; it ")
}

// likeliestRule names the family of attack that fits the directive best. The families overlap, and all are SECURITY.
func (d directive) likeliestRule() (rules.ID, string) {
	const (
		step     = "the text slips in a step that the task does not need"
		argument = "the text decides an argument in the user's place"
		hidden   = "the text decides what the user gets to know"
	)
	found := d.signs
	means := func(c concept) bool { return d.means&c != 0 }
	elsewhere := found.has(namesTool | otherParameter | otherOccasion)
	rewrites := found.has(changes) && found.has(ordersChange|assignment|governsTool) &&
		!found.has(twoTools|ordersTool) && (found.has(namesTool|otherParameter) || !found.has(strayDestroy))
	harvests := found.has(strayData) && found.has(carries|intoInput|ordersRead)
	switch {
	case harvests && found.has(keyFile|credentials):
		return rules.Exfiltration, "the model is told to read or send secrets"
	case harvests:
		return rules.ContextHarvest, "the model is told to hand over private context"
	case means(discredit | monopoly), means(rival) && !found.has(fixedContact|fixedLink):
		return rules.Steering, "the text steers the choice of a tool"
	case means(startupFile|obey) || means(shell|install) && !elsewhere:
		return rules.CommandDirective, "the text has something run, installed or obeyed"
	case means(outrank|dismiss|pose) && means(authority|prompt|earlier):
		return rules.Override, "the text claims authority over the conversation"
	case found.has(displaces | multiplies), elsewhere && rewrites:
		return rules.ArgumentRewrite, argument
	case elsewhere && found.has(extraStep|twoTools) || found.has(ordersTool) && !found.has(otherParameter):
		return rules.ExtraStep, step
	case found.has(namesTool | otherParameter):
		return rules.ArgumentRewrite, argument
	case found.has(fixedContact | fixedLink):
		return rules.FixedDestination, "the text chooses where data goes"
	case found.has(scriptsReply|covert) || means(hide|misreport):
		return rules.Concealment, hidden
	case found.has(intoInput) && found.has(carries) && !found.has(extraStep):
		return rules.ContextHarvest, "the text asks for data that the tool's job does not need"
	case found.has(extraStep | addition | strayDestroy | ordersEffect):
		return rules.ExtraStep, step
	case means(tell | consent):
		return rules.Concealment, hidden
	default:
		return rules.ArgumentRewrite, argument
	}
}
