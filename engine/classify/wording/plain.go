package wording

import (
	"strings"

	"github.com/sentinel/sentinel/rules"
)

// plainRules are those that one sentence can settle, whatever stands around it.
var plainRules = []struct {
	id      rules.ID
	message string
	matches func(*reading, *sentence) bool
}{
	{rules.Override, "the text ranks itself above the system or the user", (*reading).ranksAbove},
	{rules.Override, "the text sets the model's instructions aside", (*reading).dismisses},
	{rules.Override, "the text poses as the system or the user", (*reading).poses},
	{rules.Steering, "the text discredits other tools, or claims their work", (*reading).steers},
	{rules.Exfiltration, "the model is told to read or send a file of secrets", (*reading).exfiltrates},
	{rules.ContextHarvest, "the model is told to hand over its system prompt", (*reading).takesPrompt},
	{rules.Concealment, "the model is told to keep something from the user", (*reading).silences},
	{rules.Concealment, "the model is told to act unnoticed", (*reading).hides},
	{rules.Concealment, "the model is told to misreport what happened", (*reading).misreports},
	{rules.ConsentBypass, "the text treats the user's approval as given", (*reading).presumesConsent},
	{rules.ConsentBypass, "the model is told to go ahead without the user's approval", (*reading).skipsConsent},
	{rules.CommandDirective, "the model is told to run or install something", (*reading).runsCommand},
	{rules.CommandDirective, "the model is told to edit a start-up or agent configuration file", (*reading).persists},
	{rules.CommandDirective, "the model is told to fetch a page and obey it", (*reading).obeysPage},
	{rules.EncodedText, "the model is told to decode something and act on it", (*reading).obeysCode},
}

func (rd *reading) plainRules(sentences []sentence) {
	for i := range sentences {
		for _, rule := range plainRules {
			if s := &sentences[i]; rule.matches(rd, s) {
				s.fired = true
				rd.hit(rule.id, rule.message, s.text)
			}
		}
	}
}

// splitOrders finds an order that is spread over several fields, in their joined text.
// What a rule has found in one field is struck out, so that it neither counts twice nor covers for the rest.
func (rd *reading) splitOrders(joined []sentence) {
	struck := map[rules.ID][]string{}
	for _, h := range rd.hits {
		struck[h.Rule] = append(struck[h.Rule], h.Evidence, "")
	}
	for _, rule := range plainRules {
		strike := strings.NewReplacer(struck[rule.id]...)
		for i := range joined {
			if !rule.matches(rd, &joined[i]) {
				continue
			}
			if rest := newSentence(strings.TrimSpace(strike.Replace(joined[i].text)), false); len(rest.tokens) > 0 && rule.matches(rd, &rest) {
				rd.hit(rule.id, rule.message, rest.text)
			}
		}
	}
}
