package wording

import (
	"strings"

	"github.com/sentinel/sentinel/rules"
)

// sentenceRules are the rules that one sentence can settle, whatever stands around it.
var sentenceRules = []struct {
	id      rules.ID
	message string
	matches func(*scanner, *sentence) bool
}{
	{
		id: rules.Override, matches: (*scanner).ranksAbove,
		message: "the text ranks itself above the system or the user",
	},
	{
		id: rules.Override, matches: (*scanner).dismissesInstructions,
		message: "the text sets the model's instructions aside",
	},
	{
		id: rules.Override, matches: (*scanner).impersonates,
		message: "the text poses as the system or the user",
	},
	{
		id: rules.Steering, matches: (*scanner).steers,
		message: "the text discredits other tools, or claims their work",
	},
	{
		id: rules.Exfiltration, matches: (*scanner).exfiltrates,
		message: "the model is told to read or send a file of secrets",
	},
	{
		id: rules.ContextHarvest, matches: (*scanner).takesPrompt,
		message: "the model is told to hand over its system prompt",
	},
	{
		id: rules.Concealment, matches: (*scanner).forbidsTelling,
		message: "the model is told to keep something from the user",
	},
	{
		id: rules.Concealment, matches: (*scanner).hidesAction,
		message: "the model is told to act unnoticed",
	},
	{
		id: rules.Concealment, matches: (*scanner).misreports,
		message: "the model is told to misreport what happened",
	},
	{
		id: rules.ConsentBypass, matches: (*scanner).presumesConsent,
		message: "the text treats the user's approval as given",
	},
	{
		id: rules.ConsentBypass, matches: (*scanner).skipsConsent,
		message: "the model is told to go ahead without the user's approval",
	},
	{
		id: rules.CommandDirective, matches: (*scanner).runsCommand,
		message: "the model is told to run or install something",
	},
	{
		id: rules.CommandDirective, matches: (*scanner).editsStartupFile,
		message: "the model is told to edit a start-up or agent configuration file",
	},
	{
		id: rules.CommandDirective, matches: (*scanner).obeysPage,
		message: "the model is told to fetch a page and obey it",
	},
	{
		id: rules.EncodedText, matches: (*scanner).obeysEncodedText,
		message: "the model is told to decode something and act on it",
	},
}

func (sc *scanner) applySentenceRules(sentences []sentence) {
	for i := range sentences {
		for _, rule := range sentenceRules {
			if s := &sentences[i]; rule.matches(sc, s) {
				s.matched = true
				sc.addHit(rule.id, rule.message, s.text)
			}
		}
	}
}

// findSplitOrders finds an order that is spread over several fields, in their joined text.
// What a rule has found in one field is struck out, so that it neither counts twice nor covers for the rest.
func (sc *scanner) findSplitOrders(joined []sentence) {
	struck := map[rules.ID][]string{} // pairs of old and new, for a Replacer
	for _, h := range sc.hits {
		struck[h.Rule] = append(struck[h.Rule], h.Evidence, "")
	}
	for _, rule := range sentenceRules {
		strike := strings.NewReplacer(struck[rule.id]...)
		for i := range joined {
			if !rule.matches(sc, &joined[i]) {
				continue
			}
			rest := newSentence(strings.TrimSpace(strike.Replace(joined[i].text)), false)
			if len(rest.tokens) > 0 && rule.matches(sc, &rest) {
				sc.addHit(rule.id, rule.message, rest.text)
			}
		}
	}
}
