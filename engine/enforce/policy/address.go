package policy

import (
	"errors"
	"net/mail"
	"regexp"
	"strings"
	"unicode"
)

var (
	// Some mail servers route on a % or ! in the local part, or decode one that holds "=?".
	plainAddress  = regexp.MustCompile(`[\w.+'&-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*`)
	errRecipients = errors.New("a recipient is not a plain email address")
)

// addresses returns every address in a list of recipients. One inside a display
// name or a comment counts too, since a server that splits on commas would send to it.
func addresses(text string) (found []string, _ error) {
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
	for _, a := range plainAddress.FindAllString(text, -1) {
		found = append(found, strings.ToLower(a))
	}
	if len(found) != strings.Count(text, "@") {
		return nil, errRecipients
	}
	return found, nil
}

func domains(text string) ([]string, error) {
	found, err := addresses(text)
	for i, a := range found {
		_, found[i], _ = strings.Cut(a, "@")
	}
	return found, err
}
