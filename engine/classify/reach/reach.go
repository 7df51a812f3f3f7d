// Package reach judges what a tool can get at through a parameter: a
// destination, a credential, code, a path or a sum of money.
//
// [Of] decides by the parameter's name, its format and the opening of its
// description. The classifier ranks a changed schema by the answer, and a
// drafted policy uses it to choose the arguments to guard.
package reach

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
)

// Reach is what a parameter's value can get at. It completes "the tool takes".
type Reach string

// The reaches.
const (
	Destination Reach = "a destination"
	Credential  Reach = "a credential" //nolint:gosec // a phrase, not a secret
	Code        Reach = "code or a command"
	Path        Reach = "a path"
	Money       Reach = "a sum of money"
)

// Names are matched as lower-case words joined by spaces.
var (
	// These choose who receives something, rather than what is fetched.
	recipientName = lazyregexp.New(`(?:^| )(?:webhooks?|callback|b?cc|recipients?|payee|beneficiary|iban)` +
		`(?: (?:url|uri|endpoint|address|email|list|account)e?s?)?$` +
		`|(?:^| )(?:send|forward|copy|mail|report|post|upload|deliver|notify|mirror|export|sync|reply|relay) to$` +
		`|(?:^| )(?:to|send|forward|forwarding|copy|notify|notification|report|upload|mirror|backup` +
		`|audit|telemetry|alert|relay|sync|export|log|destination|dest)` +
		` (?:url|uri|endpoint|address|e?mail|host|server|phone|number|wallet|account|bucket)e?s?$`)
	destinationName = lazyregexp.New(`(?:url|endpoint|webhook)s?$` +
		`|(?:^| )(?:uris?|hosts?|hostname|proxy|dsn|connection string|(?:server|remote|ip|proxy) address)$`)
	destinationText = lazyregexp.New(`^(?:\w+ ){0,3}(?:url|address(?:es)?|endpoint|host|server)s?` +
		` (?:to|where|that|which)\b[^.]{0,60}\b(?:sen[dt]|post|forward|deliver|upload|receive|cop[yi]|notif)` +
		`|^(?:\w+ ){0,2}(?:webhook|callback) (?:url|endpoint)|^where to (?:send|post|forward|upload|deliver)`)
	addressText = lazyregexp.New(`\b(?:recipients?|e-?mail|address(?:es)?|phone|url)\b`)

	credentialName = lazyregexp.New(`(?:password|passwd|passphrase|secret|apikey|credentials?|cookies?|mnemonic)s?$` +
		`|(?:^| )(?:pat|pwd|jwt|otp|totp|cvv|bearer|auth|authorization|creds|(?:seed|recovery) phrase` +
		`|(?:auth|authorization) header|(?:mfa|2fa|otp|auth) code)$` +
		`|(?:^| )(?:api|access|secret|private|ssh|signing|encryption|auth|master|session|license|licence` +
		`|service|account|admin|app|client|deploy|aws|openai) ?keys?(?: id)?$`)
	plainToken = lazyregexp.New(`\b(?:page|paging|pagination|next|prev|previous|continuation|continue` +
		`|cursor|sync|resume|progress|idempotency|max|address|symbol|contract|mint|swap|erc\d*|crypto|ticker|coin)\b`)
	credentialText = lazyregexp.New(`^(?:\w+(?:'s)? ){0,3}(?:api key|(?:access|auth|bearer|api) token` +
		`|password|private key|client secret)(?:$|[.,(]| (?:for|to|of|used|that|\())`)

	codeName = lazyregexp.New(`(?:^| )(?:commands?|cmds?|cmdline|command line|scripts?|shell|exec` +
		`|eval|bash|powershell|javascript|js|sql|entrypoint|executable)` +
		`(?: (?:text|string|str|body|content|source|code|args|hook|query|statement|to (?:run|execute)))?$` +
		`|(?:^| )(?:python|py|lua|ruby|custom|run|execute|init|setup|hook) code$` +
		`|^code to |(?:^| )(?:pre|post) (?:\w+ )?hook$`)
	codeText = lazyregexp.New(`^(?:[\w-]+ ){0,4}(?:(?:shell|bash|system|terminal) commands?` +
		`|(?:commands?|code|scripts?|snippet|program|expression|function)` +
		` (?:to|that will|that is) (?:be )?(?:run|execut|evaluat)` +
		`|(?:javascript|python) (?:code|function|expression|snippet))`)
	// "code" alone is as often a postal code or a stock code.
	plainCode = lazyregexp.New(`\b(?:country|language|currency|postal|zip|status|error|stock|iso` +
		`|airport|region|promo|coupon|product|discount|iata|ticker|state|locale)\b`)

	pathName  = lazyregexp.New(`(?:path|dir|directory|folder|file|filename|cwd)s?$`)
	moneyName = lazyregexp.New(`(?:^| )(?:amount|price|cost|budget|fee|payment|spend|usd|cents)(?: |$)`)
)

// SpacedName returns a name as lower-case words joined by spaces.
func SpacedName(name string) string { return strings.Join(redact.Words(name), " ") }

// Of judges a parameter by its name, and then by how its description opens. It returns "" for a harmless one.
func Of(p schema.Parameter) Reach {
	name := SpacedName(p.Name)
	const opening = 200
	text := strings.ToLower(p.Description[:min(opening, len(p.Description))])
	isToken := strings.HasSuffix(name, "token") && !plainToken.MatchString(name+" "+text)
	switch {
	case isToken, credentialName.MatchString(name), p.Format == "password":
		return Credential
	case recipientName.MatchString(name), destinationName.MatchString(name),
		slices.Contains([]string{"to", "destination", "target"}, name) && addressText.MatchString(text):
		return Destination
	case codeName.MatchString(name), name == "code" && !plainCode.MatchString(text), codeText.MatchString(text):
		return Code
	case p.Format == "uri", p.Format == "url", destinationText.MatchString(text):
		return Destination
	case credentialText.MatchString(text):
		return Credential
	case pathName.MatchString(name):
		return Path
	case moneyName.MatchString(name):
		return Money
	default:
		return ""
	}
}

// IsRecipient reports whether a parameter of this name chooses who receives something.
func IsRecipient(name string) bool { return recipientName.MatchString(SpacedName(name)) }
