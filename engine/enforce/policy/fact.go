package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// The names of the facts.
const (
	recipientFact = "recipient"
	domainFact    = "recipient_domain"
	hostFact      = "url_host"
	linkFact      = "link_host"
)

// extractor derives one fact from the texts of a call. The values of a fact are addresses or hosts, in lower case.
type extractor struct {
	// parse returns the values in one text. It fails for a text that two servers might read in two ways.
	parse func(text string) ([]string, error)

	// noun is what messages call the texts that the fact is about. If it is empty, every text is parsed, and the
	// next three fields are not used.
	noun string
	// A text is parsed if the name of its argument matches names, or else if the text matches shape.
	names, shape *lazyregexp.Regexp
	// In an object that stands for a recipient or a URL, so is every text that holds marker.
	marker string

	// validPattern matches what a condition can usefully compare the fact with, of which example is an instance.
	validPattern *lazyregexp.Regexp
	example      string
}

var facts = map[string]*extractor{
	recipientFact: {
		parse: parseAddresses, noun: "recipient", names: recipientNames, shape: recipientShape, marker: "@",
		validPattern: addressPattern, example: `"ann@example.com" or "*@example.com"`,
	},
	domainFact: {
		parse: parseDomains, noun: "recipient", names: recipientNames, shape: recipientShape, marker: "@",
		validPattern: hostPattern, example: exampleHosts,
	},
	hostFact: {
		parse: parseURLHost, noun: "URL", names: urlNames, shape: urlShape, marker: "//",
		validPattern: hostPattern, example: exampleHosts,
	},
	linkFact: {parse: parseLinkHosts, validPattern: hostPattern, example: exampleHosts},
}

const exampleHosts = `"example.com" or "*.example.com"`

// These match the name of an argument, as spacedName returns it.
var (
	recipientNames = lazyregexp.New(
		`^(?:(?:send|mail|email|reply|forward|copy|share|deliver) )?to(?: (?:list|e?mails?|addrs?|address(?:es)?))?$` +
			`|(?:^| )(?:b?ccs?|recipients?|receivers?|rcpts?(?: to)?|participants?|attendees?|invitees?|guests)` +
			`(?: (?:list|addrs?|address(?:es)?))?$` +
			`|(?:^| )e ?mails?(?: (?:list|addrs?|address(?:es)?))?$`)
	senderNames = lazyregexp.New(`^(?:from|sender)(?: e?mail)?(?: address)?$`)
	urlNames    = lazyregexp.New(`(?:url|(?:^| )(?:uri|link|href|endpoint|webhook|host|hostname|proxy|website))s?$`)
)

// These match a text that consists of recipients, or is a URL.
var (
	recipientShape = lazyregexp.New(`^\s*(?:(?:` +
		`[^@<>\n]{0,80}<[^\s@<>]+@[^\s@<>]+>` + // Ann <ann@example.com>
		`|[^\s@/]+@[^\s@/]+(?: *\([^()\n]*\))?` + // ann@example.com (Ann)
		`|[^\s@:]+@[\w.-]+\.[A-Za-z]{2,}` + // a/b@example.com
		`)[\s,;]*)+$`)
	urlShape = lazyregexp.New(`(?i)^\s*(?:` +
		`(?:` + webScheme + `:|[a-z][a-z\d+.-]*://)\S+` + // with no space
		`|` + webScheme + `://[^\s/?#]+[/?#].*` + // with spaces after its host
		`)\s*$`)
)

// These match a value in a condition.
var (
	hostPattern = lazyregexp.New(`^(?:(?:\*\.)?[\pL\pN_-]+(?:\.[\pL\pN_-]+)*` +
		`|[\dA-Fa-f]*:[\dA-Fa-f]*:[\dA-Fa-f:.]*)$`) // IPv6
	addressPattern = lazyregexp.New(`^(?:(?:\*|[\w.+'&-]+)@|\*\.)[\w-]+(?:\.[\w-]+)*$`)
)

// spacedName returns a name as lower-case words joined by spaces.
func spacedName(name string) string { return strings.Join(redact.Words(name), " ") }

// IsRecipientName reports whether the fact "recipient" reads an argument of this name.
func IsRecipientName(name string) bool { return recipientNames.MatchString(spacedName(name)) }

func (x *extractor) readsAllText() bool { return x.noun == "" }

// extract returns the fact's values in v, at any depth. expected says that v is meant to hold recipients or URLs,
// by its name or because a condition names it. Then whatever cannot be parsed as one is an error, where it would
// otherwise be passed over.
func (x *extractor) extract(v *tree.Value, expected bool) ([]string, error) {
	expected = expected && !x.readsAllText()
	switch v.Kind() {
	case tree.String:
		return x.extractFromText(v.Text(), expected)
	case tree.Number:
		if expected {
			return nil, fmt.Errorf("a %s is a number", x.noun)
		}
		return nil, nil
	case tree.Array:
		var values []string
		for _, item := range v.Items() {
			found, err := x.extract(item, expected)
			if err != nil {
				return nil, err
			}
			values = append(values, found...)
		}
		return values, nil
	default:
		return x.extractFromMembers(v.Members(), expected)
	}
}

func (x *extractor) extractFromText(text string, expected bool) ([]string, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if expected || x.readsAllText() || x.hasShape(text) {
		return x.parse(text)
	}
	return nil, nil
}

func (x *extractor) hasShape(text string) bool {
	return strings.ContainsAny(text, "@:") && x.shape.MatchString(text)
}

// extractFromMembers reads the keys of an object as well as its values, since some APIs map addresses to names.
func (x *extractor) extractFromMembers(members []tree.Member, expected bool) ([]string, error) {
	var values []string
	for _, m := range members {
		name := spacedName(m.Name)
		if !expected && x.names == recipientNames && senderNames.MatchString(name) {
			continue // the sender's address is no recipient
		}
		inKey, err := x.extractFromText(m.Name, expected && strings.Contains(m.Name, x.marker))
		if err != nil {
			return nil, err
		}
		expectedByName := !x.readsAllText() && x.names.MatchString(name)
		expectedByParent := expected && (name == "address" || strings.Contains(m.Value.Text(), x.marker))
		inValue, err := x.extract(m.Value, expectedByName || expectedByParent)
		if err != nil {
			return nil, err
		}
		values = append(values, inKey...)
		values = append(values, inValue...)
	}
	if expected && len(members) > 0 && len(values) == 0 {
		return nil, fmt.Errorf("an object stands for a %s, and holds none that can be read", x.noun)
	}
	return values, nil
}

// containsFactValue is "in" for the value of a fact. Case does not count, *.example.com stands for the subdomains
// of example.com, and *@example.com for its addresses.
func containsFactValue(patterns []*tree.Value, v *tree.Value) (bool, error) {
	if !allOfKind(patterns, tree.String) {
		return false, errNotText
	}
	return slices.ContainsFunc(patterns, func(item *tree.Value) bool {
		pattern := strings.ToLower(item.Text())
		if strings.HasPrefix(pattern, "*.") || strings.HasPrefix(pattern, "*@") {
			return strings.HasSuffix(v.Text(), pattern[1:])
		}
		return v.Text() == pattern
	}), nil
}
