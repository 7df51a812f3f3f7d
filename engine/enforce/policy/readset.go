package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Facts holds what was derived from a call, by the expression that names it, such as "url_host"
// or "link_host(args.body)". A record keeps them, so that a replay needs no text to derive them from.
type Facts map[string][]string

// IsRecipient reports whether a text is one of the recipients, and nothing more.
func (f Facts) IsRecipient(text string) bool {
	return slices.ContainsFunc(f[recipientFact], func(address string) bool { return strings.EqualFold(address, text) })
}

// Describe returns a line for each fact that tells a person where a call led.
func (f Facts) Describe() []string {
	var lines []string
	for name, values := range f {
		values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == Cut })
		if len(values) > 0 && !IsVerdict(name) {
			lines = append(lines, name+": "+strings.Join(values, ", "))
		}
	}
	slices.Sort(lines)
	return lines
}

// ReadSet collects what the rules read of one call, which is what its record must keep for a replay.
// A nil ReadSet collects nothing.
type ReadSet struct {
	Facts Facts

	values  []*tree.Value // the values whose content a rule read
	lookups []argument    // the arguments that a rule looked for, whether or not it read their content
}

// IsEmpty reports whether the set holds nothing of the call's content.
func (r *ReadSet) IsEmpty() bool {
	for name := range r.Facts {
		if !IsVerdict(name) {
			return false
		}
	}
	return len(r.values) == 0
}

func (r *ReadSet) addValue(v *tree.Value) {
	if r != nil {
		r.values = append(r.values, asList(v)...)
	}
}

func (r *ReadSet) addLookup(a argument) {
	if r != nil {
		r.lookups = append(r.lookups, a)
	}
}

func (r *ReadSet) addFact(name string, values []string) {
	if r == nil {
		return
	}
	if r.Facts == nil {
		r.Facts = Facts{}
	}
	values = slices.Clone(values)
	slices.Sort(values)
	r.Facts[name] = slices.Compact(values)
}

// AddDestinations adds the recipients of a call and the hosts of its URLs, unless a rule has
// derived them already. A list has [Cut] in it if some destination is left out.
func (r *ReadSet) AddDestinations(args *tree.Value) {
	mayHaveAddress, mayHaveURL := mayHaveDestinations(args)
	if mayHaveAddress && r.Facts[recipientFact] == nil {
		addresses := facts[recipientFact].extractLeniently(args)
		for i, address := range addresses {
			if !endsInKnownTLD(address) { // P@ssw0rd.1 has the form of an address
				addresses[i] = Cut
			}
		}
		if len(addresses) > 0 {
			r.addFact(recipientFact, addresses)
		}
	}
	if mayHaveURL && r.Facts[hostFact] == nil {
		if hosts := facts[hostFact].extractLeniently(args); len(hosts) > 0 {
			r.addFact(hostFact, hosts)
		}
	}
}

// DestinationsIn returns the recipients of a call and the hosts of its URLs. An argument that should hold
// some and cannot be read is returned whole, as a value that is no Destination.
func DestinationsIn(args *tree.Value) []Value {
	var values []Value
	for _, m := range args.Members() {
		for _, fact := range []string{recipientFact, hostFact} {
			found, err := facts[fact].extract(tree.NewObject(m), false)
			if err != nil {
				values = append(values, Value{Argument: m.Name, Text: cmp.Or(m.Value.Text(), m.Value.String())})
			}
			slices.Sort(found)
			for _, text := range slices.Compact(found) {
				values = append(values, Value{Argument: m.Name, Text: text, Destination: true})
			}
		}
	}
	return values
}

func endsInKnownTLD(address string) bool {
	_, domain, _ := strings.Cut(address, "@")
	dot := strings.LastIndexByte(domain, '.')
	return dot > 0 && isKnownTLD(domain[dot+1:])
}

// Every key that matches urlNames or urlShape holds one of these.
var urlNameRoots = []string{"url", "uri", "link", "href", "endpoint", "webhook", "host", "proxy", "website", ":"}

// mayHaveDestinations is a cheap test that spares most calls the extractors' patterns.
func mayHaveDestinations(args *tree.Value) (address, url bool) {
	for v := range args.All() {
		address = address || strings.Contains(v.Text(), "@")
		url = url || strings.Contains(v.Text(), ":")
		for _, m := range v.Members() {
			name := strings.ToLower(m.Name)
			address = address || strings.Contains(name, "@")
			for _, root := range urlNameRoots {
				url = url || strings.Contains(name, root)
			}
		}
	}
	return address, url
}

// extractLeniently is extract for a record, in which an argument that cannot be parsed must not hide the others.
// Cut stands for what fails.
func (x *extractor) extractLeniently(args *tree.Value) []string {
	values, err := x.extract(args, false)
	if err == nil {
		return values
	}
	values = []string{Cut}
	for _, m := range args.Members() {
		if found, err := x.extract(tree.NewObject(m), false); err == nil {
			values = append(values, found...)
		}
	}
	return values
}
