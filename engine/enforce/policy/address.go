package policy

import (
	"errors"
	"net/mail"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

var (
	// Some mail servers route on a % or ! in the local part, or decode one that holds "=?".
	plainAddress  = lazyregexp.New(`[\w.+'&-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*`)
	errRecipients = errors.New("a recipient is not a plain email address")
)

// parseAddresses returns every address in a list of recipients. One inside a display
// name or a comment counts too, since a server that splits on commas would send to it.
func parseAddresses(text string) ([]string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errRecipients
	}
	list, err := mail.ParseAddressList(strings.ReplaceAll(text, ";", ","))
	if err != nil || len(list) == 0 {
		return nil, errRecipients
	}
	spellings := []string{text}
	for _, a := range list {
		if plainAddress.FindString(a.Address) != a.Address {
			return nil, errRecipients
		}
		spellings = append(spellings, a.Address, a.Name) // as decoded
	}
	text = strings.Join(spellings, " ")
	var found []string
	for _, a := range plainAddress.FindAllString(text, -1) {
		found = append(found, strings.ToLower(a))
	}
	if len(found) != strings.Count(text, "@") { // some @ is no part of a plain address
		return nil, errRecipients
	}
	return found, nil
}

// parseDomains returns the domain of every address in a list of recipients.
func parseDomains(text string) ([]string, error) {
	addresses, err := parseAddresses(text)
	if err != nil {
		return nil, err
	}
	return domainsOf(addresses), nil
}

func domainsOf(addresses []string) []string {
	domains := make([]string, len(addresses))
	for i, address := range addresses {
		_, domains[i], _ = strings.Cut(address, "@")
	}
	return domains
}
