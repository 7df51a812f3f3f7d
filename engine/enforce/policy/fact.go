package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// fact derives names, in lower case, from the texts of a call.
type fact struct {
	// read fails for a text that two servers might read in two ways.
	read func(text string) ([]string, error)
	// needs is what a call must have one of. If it is empty, every text is read.
	needs string
	// A text is read if its argument's name says that it holds one, or else if it looks like one.
	names, looks *regexp.Regexp
	// In an object that stands for one, so is every text that has this in it.
	mark string
	// form is that of the names, and example is one of them.
	form    *regexp.Regexp
	example string
}

var (
	recipientNames = regexp.MustCompile(`^(?:(?:send|mail|email|reply|forward|copy|share|deliver) )?to(?: (?:list|e?mails?|addrs?|address(?:es)?))?$` +
		`|(?:^| )(?:b?ccs?|recipients?|receivers?|rcpts?(?: to)?|participants?|attendees?|invitees?|guests)(?: (?:list|addrs?|address(?:es)?))?$` +
		`|(?:^| )e ?mails?(?: (?:list|addrs?|address(?:es)?))?$`)
	senderNames    = regexp.MustCompile(`^(?:from|sender)(?: e?mail)?(?: address)?$`)
	recipientLooks = regexp.MustCompile(`^\s*(?:(?:[^@<>\n]{0,80}<[^\s@<>]+@[^\s@<>]+>|[^\s@/]+@[^\s@/]+(?: *\([^()\n]*\))?|[^\s@:]+@[\w.-]+\.[A-Za-z]{2,})[\s,;]*)+$`)

	urlNames = regexp.MustCompile(`(?:url|(?:^| )(?:uri|link|href|endpoint|webhook|host|hostname|proxy|website))s?$`)
	// Every key that fits urlNames or urlLooks holds one of these.
	urlNameRoots = []string{"url", "uri", "link", "href", "endpoint", "webhook", "host", "proxy", "website", ":"}
	urlLooks     = regexp.MustCompile(`(?i)^\s*(?:(?:` + webScheme + `:|[a-z][a-z\d+.-]*://)\S+|` + webScheme + `://[^\s/?#]+[/?#].*)\s*$`)

	hostForm    = regexp.MustCompile(`^(?:(?:\*\.)?[\pL\pN_-]+(?:\.[\pL\pN_-]+)*|[\dA-Fa-f]*:[\dA-Fa-f]*:[\dA-Fa-f:.]*)$`)
	addressForm = regexp.MustCompile(`^(?:(?:\*|[\w.+'&-]+)@|\*\.)[\w-]+(?:\.[\w-]+)*$`)
)

const someHosts = `"example.com" or "*.example.com"`

var facts = map[string]*fact{
	recipientFact: {addresses, "recipient", recipientNames, recipientLooks, "@", addressForm, `"ann@example.com" or "*@example.com"`},
	domainFact:    {domains, "recipient", recipientNames, recipientLooks, "@", hostForm, someHosts},
	hostFact:      {urlHost, "URL", urlNames, urlLooks, "//", hostForm, someHosts},
	"link_host":   {read: linkHosts, form: hostForm, example: someHosts},
}

// gather returns the names in v, which must hold nothing else if it is expected to hold them.
func (f *fact) gather(v *tree.Value, expected bool) (names []string, _ error) {
	strict := expected && f.needs != ""
	switch v.Kind() {
	case tree.String:
		if strings.TrimSpace(v.Text()) != "" && (f.needs == "" || expected || f.looksLikeOne(v.Text())) {
			return f.read(v.Text())
		}
	case tree.Number:
		if strict {
			return nil, fmt.Errorf("a %s is a number", f.needs)
		}
	default:
	}
	for _, item := range v.Items() {
		found, err := f.gather(item, expected)
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	for _, m := range v.Members() {
		spelled := spacedName(m.Name)
		if !expected && f.names == recipientNames && senderNames.MatchString(spelled) {
			continue
		}
		inKey, err := f.gather(tree.NewString(m.Name), strict && strings.Contains(m.Name, f.mark)) // some APIs map addresses to names
		if err != nil {
			return nil, err
		}
		found, err := f.gather(m.Value, f.needs != "" && f.names.MatchString(spelled) || strict && (spelled == "address" || strings.Contains(m.Value.Text(), f.mark)))
		if err != nil {
			return nil, err
		}
		names = append(append(names, inKey...), found...)
	}
	if strict && len(v.Members()) > 0 && len(names) == 0 {
		return nil, fmt.Errorf("an object stands for a %s, and holds none that can be read", f.needs)
	}
	return names, nil
}

func (f *fact) looksLikeOne(text string) bool {
	return strings.ContainsAny(text, "@:") && f.looks.MatchString(text)
}

// amongNames is "in" for a fact. Case does not count, and *.example.com stands for the subdomains.
func amongNames(v *tree.Value, list []*tree.Value) (bool, error) {
	if slices.ContainsFunc(list, func(item *tree.Value) bool { return item.Kind() != tree.String }) {
		return false, errNotText
	}
	return slices.ContainsFunc(list, func(item *tree.Value) bool {
		pattern := strings.ToLower(item.Text())
		if strings.HasPrefix(pattern, "*.") || strings.HasPrefix(pattern, "*@") {
			return strings.HasSuffix(v.Text(), pattern[1:])
		}
		return v.Text() == pattern
	}), nil
}

// spacedName returns a name as lower-case words joined by spaces, which is how the patterns match names.
func spacedName(name string) string { return strings.Join(redact.Words(name), " ") }

// IsRecipientName reports whether the fact "recipient" reads an argument of this name.
func IsRecipientName(name string) bool { return recipientNames.MatchString(spacedName(name)) }
