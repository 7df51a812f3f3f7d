package policy

import (
	"golang.org/x/net/publicsuffix"

	"errors"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Facts holds what was derived from a call, by the expression that names it, such as "url_host"
// or "link_host(args.body)". A record keeps them, so that a replay needs no text to derive them from.
type Facts map[string][]string

// The facts that say where a call sends something.
const (
	recipientFact = "recipient"
	domainFact    = "recipient_domain"
	hostFact      = "url_host"
)

// ReadSet collects what the rules read of one call. A nil Reading collects nothing.
type ReadSet struct {
	Facts Facts

	values  []*tree.Value // whose content a rule read
	lookups []argument    // that a rule looked for, whether or not it read their content
}

func (r *ReadSet) addValue(v *tree.Value) {
	if r != nil {
		r.values = append(r.values, each(v)...)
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
// derived them already. A list has Cut in it if some destination is left out.
func (r *ReadSet) AddDestinations(args *tree.Value) {
	hasAddress, hasURL := mayHoldDestinations(args)
	if hasAddress && r.Facts[recipientFact] == nil {
		found := facts[recipientFact].gatherReadable(args)
		for i, address := range found {
			if !endsInTopLevelDomain(address) { // P@ssw0rd.1 has the form of an address
				found[i] = Cut
			}
		}
		if len(found) > 0 {
			r.addFact(recipientFact, found)
		}
	}
	if hasURL && r.Facts[hostFact] == nil {
		if found := facts[hostFact].gatherReadable(args); len(found) > 0 {
			r.addFact(hostFact, found)
		}
	}
}

func endsInTopLevelDomain(address string) bool {
	_, domain, _ := strings.Cut(address, "@")
	dot := strings.LastIndexByte(domain, '.')
	ending := domain[dot+1:]
	_, public := publicsuffix.PublicSuffix("x." + ending)
	return dot > 0 && (public || slices.Contains(reservedDomains, ending))
}

// mayHoldDestinations spares most calls the patterns of the facts.
func mayHoldDestinations(args *tree.Value) (address, url bool) {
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

// gatherReadable is gather for a record: an argument that cannot be read hides no other.
func (f *fact) gatherReadable(args *tree.Value) []string {
	names, err := f.gather(args, false)
	if err == nil {
		return names
	}
	names = []string{Cut}
	for _, m := range args.Members() {
		found, _ := f.gather(tree.NewObject(m), false) // Cut stands for what fails
		names = append(names, found...)
	}
	return names
}

// IsRecipient reports whether a text is one of the recipients, and nothing more.
func (f Facts) IsRecipient(text string) bool {
	return slices.ContainsFunc(f[recipientFact], func(address string) bool { return strings.EqualFold(address, text) })
}

// errNotRecorded reports a fact that must be derived from the arguments.
var errNotRecorded = errors.New("the fact is not recorded")

// recorded returns the values that the record of a call gives a fact.
func (d derived) recorded(call *Call) ([]string, error) {
	names, ok := call.Facts[d.String()]
	isDestination := d.from == nil && d.needs != ""
	if !ok && (!call.Outline || !isDestination) {
		return nil, errNotRecorded
	}
	fromRecipients := !ok && d.name == domainFact
	if fromRecipients {
		names = slices.Clone(call.Facts[recipientFact])
	}
	if slices.ContainsFunc(names, lostText) {
		return nil, errLost
	}
	if fromRecipients {
		for i, address := range names {
			_, names[i], _ = strings.Cut(address, "@")
		}
	}
	return names, nil
}

// IsEmpty reports whether no value was read, and no fact derived.
func (r *ReadSet) IsEmpty() bool { return len(r.values) == 0 && len(r.Facts) == 0 }
