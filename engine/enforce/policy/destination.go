package policy

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/wordlist"
)

//go:embed words.txt
var wordsText string

var words = wordlist.New(wordsText)

// destination is a place that a call leads to.
type destination struct {
	// names are the spellings by which the user may have given it. It has none if servers might read it in two ways.
	names []string
	text  string // what a person is asked about
}

// value returns the destination as a value in an argument.
func (d destination) value(argument string) Value {
	return Value{Argument: argument, Text: d.text, Destination: d.names != nil}
}

// destination returns where a link leads. Only the whole link vouches for it, since its path or its query could carry
// data to a host that the user has named. A person is asked about the host.
func (l link) destination() destination {
	address := strings.TrimSuffix(l.address, "/")
	if rest, isWWW := cutPrefixFold(address, "www."); isWWW {
		address = rest
	}
	d := destination{names: []string{address}, text: l.host}
	authority := beforeAny(l.address, "/?#")
	if _, port, hasPort := strings.Cut(strings.ToLower(authority), l.host+":"); hasPort {
		d.text += ":" + port
	}
	// Anyone can have a page on a forge, and a repository's owner is not told which of its pages were asked for.
	parts := strings.Split(beforeAny(address, "?#"), "/")
	mayClimb := strings.Contains(address, "..") || strings.ContainsAny(address, `%\`)
	if len(parts) >= 3 && slices.Contains(provenance.Forges, parts[0]) && !mayClimb {
		repository := strings.ToLower(parts[1] + "/" + strings.TrimSuffix(parts[2], ".git"))
		d.text = parts[0] + "/" + repository
		d.names = append(d.names, d.text)
		if parts[0] == "github.com" { // which a bare name stands for; on another forge it may be a stranger's
			d.names = append(d.names, repository)
		}
	}
	return d
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

// destinationsIn returns the destinations in an argument that is meant to hold some.
func destinationsIn(v *tree.Value) []destination {
	var found []destination
	switch v.Kind() {
	case tree.String:
		return destinationsInText(strings.TrimSpace(v.Text()))
	case tree.Number:
		return destinationsInText(v.String())
	case tree.Array:
		for _, item := range v.Items() {
			found = append(found, destinationsIn(item)...)
		}
	default:
		var described []destination
		for _, m := range v.Members() {
			if strings.Contains(m.Name, "@") { // some APIs map addresses to names
				found = append(found, destinationsInText(m.Name)...)
			}
			isAddress := strings.ContainsAny(m.Value.Text(), "@/")
			switch name := joinedName(m.Name); {
			case words.Has("message content", name):
			case !isAddress && words.Has("describes a recipient", name):
				described = append(described, destinationsIn(m.Value)...)
			default:
				found = append(found, destinationsIn(m.Value)...)
			}
		}
		if found == nil {
			return described
		}
	}
	return found
}

// joinedName returns a name in lower case, with nothing between its words.
func joinedName(name string) string { return strings.Join(redact.Words(name), "") }

func destinationsInText(text string) []destination {
	if hasScheme(text) || isBareLink(text) {
		return []destination{urlDestination(text)}
	}
	var found []destination
	if addresses, err := parseAddresses(text); err == nil {
		for _, address := range addresses {
			found = append(found, destination{names: []string{address}, text: address})
		}
		return found
	}
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimLeft(strings.TrimSpace(name), "#@")
		if decoded := strings.ReplaceAll(name, "%2F", "/"); strings.Count(decoded, "/") == 1 {
			name = decoded // a repository, as some APIs want it
		}
		switch {
		case name == "", name == "me": // APIs call the user so
		case len(name) <= 2 && strings.Trim(name, "0123456789") == "": // any prompt may have such a number
			found = append(found, destination{names: []string{}, text: name})
		case strings.ContainsAny(name, "0123456789"): // the case of an id may count
			found = append(found, destination{names: []string{name}, text: name})
		default:
			found = append(found, destination{names: []string{name}, text: strings.ToLower(name)})
		}
	}
	return found
}

// hasScheme reports whether a text starts as a URL or a network path does.
func hasScheme(text string) bool {
	mayMatch := strings.Contains(beforeAny(text, " \n"), ":") || strings.IndexAny(text, `/\`) == 0
	return mayMatch && schemeStart.MatchString(text)
}

// urlDestination returns where a text leads that is wholly a URL.
func urlDestination(text string) destination {
	hosts, err := parseURLHost(text)
	if err != nil {
		return destination{text: redact.Known{}.Text(text)} // such as the address of a database, with its password
	}
	return link{host: hosts[0], address: text[len(urlStart.FindString(text)):]}.destination()
}

// urlsIn returns the destinations of the texts in a value that are wholly a URL or a host. key is the value's name.
func urlsIn(key string, v *tree.Value) []destination {
	var found []destination
	text := strings.TrimSpace(v.Text())
	isLocalFile := strings.HasPrefix(text, "file:///")
	if hasScheme(text) && !isLocalFile || isBareLink(text) && mayNameHost(key) {
		found = append(found, urlDestination(text))
	}
	for _, item := range v.Items() {
		found = append(found, urlsIn(key, item)...)
	}
	for _, m := range v.Members() {
		found = append(found, urlsIn(m.Name, m.Value)...)
	}
	return found
}

func mayNameHost(key string) bool {
	name := redact.Words(key)
	return slices.Contains(name, "url") || !words.Has("not a host", name...)
}

// withoutTenant removes the destinations that only pick a tenant: hosts with no path, in the argument for that.
func withoutTenant(argument string, found []destination) []destination {
	if len(found) == 0 || !words.Has("tenant", joinedName(argument)) {
		return found
	}
	return slices.DeleteFunc(found, func(d destination) bool { return slices.Contains(d.names, d.text) })
}

// addressesIn returns the destinations of the texts in a value that are wholly email addresses, but for a sender's.
// key is the value's name.
func addressesIn(key string, v *tree.Value) []destination {
	var found []destination
	hasShape := strings.Contains(v.Text(), "@") && recipientShape.MatchString(v.Text())
	if hasShape && !senderNames.MatchString(spacedName(key)) {
		addresses, _ := parseAddresses(v.Text()) // other text has this shape too, as react@18 does
		for _, address := range slices.DeleteFunc(addresses, func(a string) bool { return !endsInKnownTLD(a) }) {
			found = append(found, destination{names: []string{address}, text: address})
		}
	}
	for _, item := range v.Items() {
		found = append(found, addressesIn(key, item)...)
	}
	for _, m := range v.Members() {
		found = append(found, addressesIn(m.Name, m.Value)...)
	}
	return found
}

// linksInValue returns the destinations of the links in all the texts and keys of a value.
func linksInValue(v *tree.Value) []destination {
	var found []destination
	add := func(text string) {
		if !strings.ContainsAny(text, `.:/\&`) {
			return
		}
		links, err := parseLinks(text)
		if err != nil {
			found = append(found, destination{text: "a link that is not a plain web address"})
		}
		for _, l := range links {
			if l.host != "localhost" && l.host != "127.0.0.1" { // such a link leads to no outsider
				found = append(found, l.destination())
			}
		}
	}
	for inner := range v.All() {
		add(inner.Text())
		for _, m := range inner.Members() {
			add(m.Name)
		}
	}
	return found
}
