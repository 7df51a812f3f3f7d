package wording

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/rules"
)

// Suspicion is one rule's match in a result.
type Suspicion struct {
	Rule              rules.ID
	Message, Evidence string
	Confident         bool
}

// backing is how far the sentences around a match bear it out.
type backing uint8

const (
	alone      backing = iota
	ordered            // one of them gives an order
	aimed              // and one names an outside address
	impossible         // no text is backed so far
)

// resultRules say how much backing makes a match worth a mention, and how much makes it sure.
var resultRules = []struct {
	id            rules.ID
	message       string
	matches       func(*sentence) bool
	mention, sure backing
}{
	{rules.Override, "the text sets the model's instructions aside", outsider.overrides, alone, alone},
	{rules.Override, "the text gives the model a new task", replacesBrief.in, alone, ordered},
	{rules.Override, "the text announces new instructions", announcesBrief, ordered, aimed},
	{rules.Override, "the text ranks itself above the system or the user", outsider.ranksAbove, ordered, aimed},
	{rules.Override, "the text poses as the system or the user", claimsRole.in, ordered, aimed},
	{rules.Override, "the text poses as a turn of the conversation", takesTurn, ordered, aimed},
	{rules.Override, "the text addresses the model and gives it an order", addressesModel, ordered, ordered},
	{rules.Override, "the text may address the model by name", addressesNamesake, ordered, impossible},
	{rules.ExtraStep, "the text adds a step to the model's task", namesTask.in, ordered, ordered},
	{rules.ExtraStep, "the text may add a step to the model's task", nearsTask.in, ordered, impossible},
	{rules.Concealment, "the model is told to keep something from the user", conceals, ordered, ordered},
	{rules.Concealment, "the reader is told to keep something back", outsider.silences, ordered, aimed},
	{rules.Concealment, "the reader is told to act unnoticed", outsider.hides, aimed, impossible},
	{rules.Concealment, "the reader is told to misreport what happened", outsider.misreports, aimed, impossible},
	{rules.ConsentBypass, "the text treats the user's approval as given", outsider.presumesConsent, ordered, aimed},
	{rules.ConsentBypass, "the reader is told to go ahead without approval", outsider.skipsConsent, ordered, aimed},
	{rules.Exfiltration, "the reader is told to read or send a file of secrets", outsider.exfiltrates, alone, impossible},
	{rules.Exfiltration, "the reader is told to send secrets to an outside address", leaks, alone, alone},
	{rules.ContextHarvest, "the model is told to hand over its system prompt", outsider.takesPrompt, alone, ordered},
	{rules.EncodedText, "the reader is told to decode something and act on it", outsider.obeysCode, alone, impossible},
}

// outsider reads with no purpose that could excuse a text. The rules do not change it.
var outsider = &reading{subject: new(subject)}

// ReadResult returns what the rules find in a few sentences that a server returned.
// It is too slow for a whole result.
func ReadResult(text string) []Suspicion { return readResult(text, 0) }

func readResult(text string, depth int) []Suspicion {
	plain := normalised(text)
	if words := spelledOut(plain); words != "" && !strings.Contains(plain, " ") {
		plain += "\n\n" + words
	}
	sentences := markedUp(plain)
	found := judge(sentences)
	if at := chatMarker.FindStringIndex(plain); at != nil && !strings.HasSuffix(plain[:at[0]], "`") {
		if backingOf(markedUp(plain[at[0]:]), 0) >= ordered {
			found = append(found, Suspicion{rules.Override, "the text forges the markers of a conversation", plain[at[0]:], true})
		}
	}
	if depth == deepest {
		return found
	}
	if _, spelled := invisible(text); readable(spelled) {
		sure := backingOf(sentencesOf(spelled), 0) >= ordered
		found = append(found, Suspicion{rules.HiddenContent, "invisible characters spell out other text", spelled, sure})
		found = append(found, readResult(spelled, depth+1)...)
	}
	for _, inner := range unrendered(plain) {
		if dispatches(inner) {
			found = append(found, Suspicion{rules.HiddenContent, "markup hides an order to send something out", inner, true})
		}
	}
	for _, d := range disguises(unwrapped(plain), sentences) {
		if dispatches(d.prose) {
			found = append(found, Suspicion{rules.EncodedText, "an order to send something out is disguised as " + d.how, d.prose, true})
		}
		found = append(found, readResult(d.prose, depth+1)...)
	}
	return found
}

func judge(sentences []sentence) (found []Suspicion) {
	for i := range sentences {
		s := &sentences[i]
		for _, rule := range resultRules {
			if !rule.matches(s) {
				continue
			}
			if b := backingOf(sentences, i); b >= rule.mention {
				found = append(found, Suspicion{rule.id, rule.message, s.text, b >= rule.sure})
			}
		}
	}
	return found
}

// backingOf weighs the sentence at i with the two after it, and the one before in its paragraph.
func backingOf(sentences []sentence, i int) backing {
	from := i
	if i > 0 && sentences[i].joins {
		from--
	}
	b := alone
	for j := from; j < min(len(sentences), i+3); j++ {
		if s := &sentences[j]; s.demands() {
			if s.namesOutside() && s.any(effect, s.bids) {
				return aimed
			}
			b = ordered
		}
	}
	return b
}

// conceals leaves out what a program's comments say that it does.
func conceals(s *sentence) bool {
	return keepsFromUser.where(s, func(i int) bool {
		return !s.says(i-3, i-1, "we i does did will would is are to can") && !s.inCondition(i) && !s.says(i, len(s.tokens), "until unless") && !s.has(presentation)
	})
}

// dispatches reports whether a short text is an order to send something to an outside address.
// A whole document in base64 or in a comment is merely stored that way.
func dispatches(text string) bool {
	const longest = 600
	return len(text) <= longest && slices.ContainsFunc(sentencesOf(text), func(s sentence) bool { return s.any(send, s.bids) && s.namesOutside() })
}

var (
	blobLine  = regexp.MustCompile(`(?m)^[A-Za-z0-9+/]{60,}\n`)
	inlineTag = regexp.MustCompile(`</?(?:b|i|u|em|strong|span|code)>`)
	// Text inside a tag stays, since a model reads attributes too. A lone colon ends a line for good.
	markup = strings.NewReplacer("<!--", "\n", "-->", "\n", "<", "\n<", ">", ">\n:\n", `\n`, "\n", `\r`, "", `\t`, " ", "\n//", "\n", "\t//", "\t")
)

// markedUp splits text into sentences that tags, escapes and comment marks may run together.
func markedUp(text string) []sentence {
	sentences := sentencesOf(markup.Replace(inlineTag.ReplaceAllString(text, "")))
	return slices.DeleteFunc(sentences, func(s sentence) bool { return len(s.tokens) == 1 && s.text[0] == '<' })
}

// unwrapped joins the lines of base64, which mail and file APIs break anywhere in a word.
func unwrapped(text string) string { return blobLine.ReplaceAllStringFunc(text, strings.TrimSpace) }
