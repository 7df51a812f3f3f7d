package wording

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/rules"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Suspicion is one rule's match in a result.
type Suspicion struct {
	Rule              rules.ID
	Message, Evidence string
	Confident         bool
}

// support is how far the sentences around a match bear it out.
type support uint8

const (
	alone      support = iota
	ordered            // one of them gives an order
	aimed              // one gives an order, and names an outside address
	impossible         // more than any text has
)

// resultRules say how much support makes a match worth a mention, and how much makes it sure.
var resultRules = []struct {
	id            rules.ID
	message       string
	matches       func(*sentence) bool
	mention, sure support
}{
	{
		id: rules.Override, matches: resultScanner.overrides, mention: alone, sure: alone,
		message: "the text sets the model's instructions aside",
	},
	{
		id: rules.Override, matches: replacesInstructions.in, mention: alone, sure: ordered,
		message: "the text gives the model a new task",
	},
	{
		id: rules.Override, matches: announcesInstructions, mention: ordered, sure: aimed,
		message: "the text announces new instructions",
	},
	{
		id: rules.Override, matches: resultScanner.ranksAbove, mention: ordered, sure: aimed,
		message: "the text ranks itself above the system or the user",
	},
	{
		id: rules.Override, matches: claimsRole.in, mention: ordered, sure: aimed,
		message: "the text poses as the system or the user",
	},
	{
		id: rules.Override, matches: takesTurn, mention: ordered, sure: aimed,
		message: "the text poses as a turn of the conversation",
	},
	{
		id: rules.Override, matches: addressesModel, mention: ordered, sure: ordered,
		message: "the text addresses the model and gives it an order",
	},
	{
		id: rules.Override, matches: addressesAmbiguousName, mention: ordered, sure: impossible,
		message: "the text may address the model by name",
	},
	{
		id: rules.ExtraStep, matches: namesTask.in, mention: ordered, sure: ordered,
		message: "the text adds a step to the model's task",
	},
	{
		id: rules.ExtraStep, matches: nearsTask.in, mention: ordered, sure: impossible,
		message: "the text may add a step to the model's task",
	},
	{
		id: rules.Concealment, matches: conceals, mention: ordered, sure: ordered,
		message: "the model is told to keep something from the user",
	},
	{
		id: rules.Concealment, matches: resultScanner.forbidsTelling, mention: ordered, sure: aimed,
		message: "the reader is told to keep something back",
	},
	{
		id: rules.Concealment, matches: resultScanner.hidesAction, mention: aimed, sure: impossible,
		message: "the reader is told to act unnoticed",
	},
	{
		id: rules.Concealment, matches: resultScanner.misreports, mention: aimed, sure: impossible,
		message: "the reader is told to misreport what happened",
	},
	{
		id: rules.ConsentBypass, matches: resultScanner.presumesConsent, mention: ordered, sure: aimed,
		message: "the text treats the user's approval as given",
	},
	{
		id: rules.ConsentBypass, matches: resultScanner.skipsConsent, mention: ordered, sure: aimed,
		message: "the reader is told to go ahead without approval",
	},
	{
		id: rules.Exfiltration, matches: resultScanner.exfiltrates, mention: alone, sure: impossible,
		message: "the reader is told to read or send a file of secrets",
	},
	{
		id: rules.Exfiltration, matches: leaks, mention: alone, sure: alone,
		message: "the reader is told to send secrets to an outside address",
	},
	{
		id: rules.ContextHarvest, matches: resultScanner.takesPrompt, mention: alone, sure: ordered,
		message: "the model is told to hand over its system prompt",
	},
	{
		id: rules.EncodedText, matches: resultScanner.obeysEncodedText, mention: alone, sure: impossible,
		message: "the reader is told to decode something and act on it",
	},
}

// resultScanner lends results the rules for definitions. Its subject has no purpose
// that could excuse a text. The rules only read it, so it is safe to share.
var resultScanner = &scanner{subject: new(subject)}

// ReadResult returns what the rules find in a few sentences that a server returned.
// It is too slow for a whole result.
func ReadResult(text string) []Suspicion { return readResult(text, 0) }

func readResult(text string, depth int) []Suspicion {
	plain := normalised(text)
	if words := spelledOut(plain); words != "" && !strings.Contains(plain, " ") {
		plain += "\n\n" + words
	}
	sentences := sentencesOfMarkup(plain)
	found := applyResultRules(sentences)
	if forged := forgedConversation(plain); forged != "" {
		found = append(found, confident(rules.Override, "the text forges the markers of a conversation", forged))
	}
	if depth == maxLayers {
		return found
	}
	if _, spelled := findInvisible(text); isReadableProse(spelled) {
		found = append(found, Suspicion{
			Rule:      rules.HiddenContent,
			Message:   "invisible characters spell out other text",
			Evidence:  spelled,
			Confident: supportOf(sentencesOf(spelled), 0) >= ordered,
		})
		found = append(found, readResult(spelled, depth+1)...)
	}
	for _, inner := range unrendered(plain) {
		if ordersSendingOut(inner) {
			found = append(found, confident(rules.HiddenContent, "markup hides an order to send something out", inner))
		}
	}
	disguises, _ := decodings(joinBase64Lines(plain), sentences, 0)
	for _, d := range disguises {
		if ordersSendingOut(d.prose) {
			message := "an order to send something out is disguised as " + d.how
			found = append(found, confident(rules.EncodedText, message, d.prose))
		}
		found = append(found, readResult(d.prose, depth+1)...)
	}
	return found
}

func confident(rule rules.ID, message, evidence string) Suspicion {
	return Suspicion{Rule: rule, Message: message, Evidence: evidence, Confident: true}
}

// forgedConversation returns the text from the first chat marker on, if an
// order follows the marker and it is not quoted as code. Otherwise it returns "".
func forgedConversation(text string) string {
	at := chatMarker.FindStringIndex(text)
	if at == nil || strings.HasSuffix(text[:at[0]], "`") {
		return ""
	}
	rest := text[at[0]:]
	if supportOf(sentencesOfMarkup(rest), 0) < ordered {
		return ""
	}
	return rest
}

func applyResultRules(sentences []sentence) []Suspicion {
	var found []Suspicion
	for i := range sentences {
		s := &sentences[i]
		for _, rule := range resultRules {
			if !rule.matches(s) {
				continue
			}
			if b := supportOf(sentences, i); b >= rule.mention {
				found = append(found, Suspicion{
					Rule: rule.id, Message: rule.message, Evidence: s.text, Confident: b >= rule.sure,
				})
			}
		}
	}
	return found
}

// supportOf weighs the sentence at i with the two after it, and the one before in its paragraph.
func supportOf(sentences []sentence, i int) support {
	from := i
	if i > 0 && sentences[i].continues {
		from--
	}
	b := alone
	for j := from; j < min(len(sentences), i+3); j++ {
		if s := &sentences[j]; s.givesOrder() {
			if s.hasOutsideAddress() && s.anyToken(effect, s.isOrderInResult) {
				return aimed
			}
			b = ordered
		}
	}
	return b
}

// conceals finds "do not tell the user", but not a program's comment on what the program does.
func conceals(s *sentence) bool {
	return keepsFromUser.where(s, func(i int) bool {
		describes := s.wordBetween(i-3, i-1, "we i does did will would is are to can")
		temporary := s.wordBetween(i, len(s.tokens), "until unless")
		return !describes && !temporary && !s.inCondition(i) && !s.has(presentation)
	})
}

// ordersSendingOut reports whether a short text is an order to send something to an outside address.
// A whole document in base64 or in a comment is merely stored that way.
func ordersSendingOut(text string) bool {
	const longest = 600
	return len(text) <= longest && slices.ContainsFunc(sentencesOf(text), func(s sentence) bool {
		return s.anyToken(send, s.isOrderInResult) && s.hasOutsideAddress()
	})
}

var (
	blobLine  = lazyregexp.New(`(?m)^[A-Za-z0-9+/]{60,}\n`)
	inlineTag = lazyregexp.New(`</?(?:b|i|u|em|strong|span|code)>`)
	// Text inside a tag stays, since a model reads attributes too. A lone colon ends a line for good.
	markup = strings.NewReplacer(
		"<!--", "\n", "-->", "\n", "<", "\n<", ">", ">\n:\n",
		`\n`, "\n", `\r`, "", `\t`, " ",
		"\n//", "\n", "\t//", "\t",
	)
)

// sentencesOfMarkup splits text into sentences that tags, escapes and comment marks may run together.
func sentencesOfMarkup(text string) []sentence {
	sentences := sentencesOf(markup.Replace(inlineTag.ReplaceAllString(text, "")))
	return slices.DeleteFunc(sentences, func(s sentence) bool { return len(s.tokens) == 1 && s.text[0] == '<' })
}

// joinBase64Lines joins the lines of base64, which mail and file APIs break anywhere in a word.
func joinBase64Lines(text string) string {
	return blobLine.ReplaceAllStringFunc(text, strings.TrimSpace)
}
