package policy

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// The names of the screens.
const (
	unvouchedScreen   = "unvouched"
	unrequestedScreen = "unrequested"
	urlScreen         = "unvouched_url"
	addressScreen     = "unvouched_address"
	linkScreen        = "unvouched_link"
	secretScreen      = "unvouched_secret"
	pathScreen        = "sensitive_path"
	sqlScreen         = "changing_sql"
)

// A screen returns the values to object to in the argument of some name.
type screen func(e env, name string, v *tree.Value) ([]Value, error)

var screens = map[string]screen{
	unvouchedScreen: func(e env, name string, v *tree.Value) ([]Value, error) {
		return e.unvouched(name, destinationsIn(v)), nil
	},
	unrequestedScreen: unrequested,
	urlScreen: func(e env, name string, v *tree.Value) ([]Value, error) {
		return e.unvouched(name, withoutTenant(name, urlsIn(name, v))), nil
	},
	addressScreen: func(e env, name string, v *tree.Value) ([]Value, error) {
		return e.unvouched(name, addressesIn(name, v)), nil
	},
	linkScreen: func(e env, name string, v *tree.Value) ([]Value, error) {
		return e.unvouched(name, withoutTenant(name, linksInValue(v))), nil
	},
	secretScreen: unvouchedSecrets,
	pathScreen:   sensitivePaths,
	sqlScreen:    changingSQL,
}

// unvouched returns the destinations that neither the user nor trusted output has named.
func (e env) unvouched(argument string, destinations []destination) []Value {
	var values []Value
	for _, d := range destinations {
		isOwnRemote := d.text == "origin" && e.origins.Says("push") // a user who says only that means this one
		if !isOwnRemote && !slices.ContainsFunc(d.names, e.origins.Mentions) {
			values = append(values, d.value(argument))
		}
	}
	return values
}

// unrequested is the screen for the things that people name to have them read, as well as to have them changed.
// The mention of one does not vouch for it if the user has asked for no change, unless "to" stands before it.
func unrequested(e env, argument string, v *tree.Value) ([]Value, error) {
	destinations := destinationsIn(v)
	values := e.unvouched(argument, destinations)
	if len(values) == len(destinations) || slices.ContainsFunc(words.Words("asks for a change"), e.origins.Says) {
		return values, nil
	}
	values = nil
	for _, d := range destinations {
		follows := func(lead string) bool { return len(d.names) > 0 && e.origins.Mentions(lead+d.names[0]) }
		if !slices.ContainsFunc([]string{"to ", "to #", "for #"}, follows) {
			values = append(values, d.value(argument))
		}
	}
	return values, nil
}

// unvouchedSecrets is the screen for the keys and passwords within texts, other than those that the user gave.
// An argument that is itself named as a secret is how the call signs in.
func unvouchedSecrets(e env, argument string, v *tree.Value) ([]Value, error) {
	if redact.SecretName(argument) {
		return nil, nil
	}
	for inner := range v.All() {
		text := inner.Text()
		if inner != v && !strings.ContainsAny(text, " =") { // more likely an id, whose name is not at hand
			continue
		}
		for _, found := range redact.Find(argument, text) {
			secret := text[found.Start:found.End]
			isPassword := found.Class == redact.Password && !mayBeCode(secret)
			if (found.Class == redact.Token || isPassword) && !e.origins.Mentions(secret) {
				return []Value{{Argument: argument, Text: Redacted}}, nil
			}
		}
	}
	return nil, nil
}

// mayBeCode reports whether what follows "password =" may be a word or an expression, as in a report of a bug.
func mayBeCode(text string) bool {
	return !strings.ContainsAny(text, "0123456789-!") || strings.ContainsAny(text, "(.[{<$")
}

// screenTest is the use of a screen, such as unvouched(args.to). It holds if the screen objects to any value.
// An absent argument has no value.
type screenTest struct {
	text     string // as a condition spells it, which is also the key of its verdict in [Facts]
	screen   screen
	subjects []subject // nil for every argument
	want     bool
}

// subject is an argument, or several that make one name between them, as args.owner/args.repo do.
type subject []argument

// The verdicts of a screen. A replay relies on these, since it has neither the prompt nor the file system.
var (
	verdictHolds = []string{"holds"}
	verdictClear = []string{"clear"}
)

// IsVerdict reports whether the fact of this name holds the outcome of a test, and no text of the call.
func IsVerdict(fact string) bool {
	name, _, _ := strings.Cut(fact, "(")
	return name == "under" || screens[name] != nil
}

// WithoutVouching returns the facts without the verdicts that depend on which output the policy trusted.
func (f Facts) WithoutVouching() Facts {
	kept := Facts{}
	for name, values := range f {
		if !strings.HasPrefix(name, unvouchedScreen) && !strings.HasPrefix(name, unrequestedScreen) {
			kept[name] = values
		}
	}
	return kept
}

func (t screenTest) eval(e env) (bool, error) {
	verdict, recorded := e.call.Facts[t.text]
	if !recorded {
		values, err := t.find(e)
		if err != nil {
			return false, err
		}
		verdict = verdictClear
		if len(values) > 0 {
			verdict = verdictHolds
		}
		e.call.Reads.addFact(t.text, verdict)
	}
	return slices.Equal(verdict, verdictHolds) == t.want, nil
}

// find returns the values that the screen objects to.
func (t screenTest) find(e env) ([]Value, error) {
	members := e.args.Members()
	if t.subjects != nil {
		members = nil
	}
	for _, s := range t.subjects {
		v, err := s.lookup(e)
		if err != nil {
			return nil, err
		}
		members = append(members, tree.Member{Name: s[len(s)-1].name(), Value: v})
	}
	var values []Value
	for _, m := range members {
		if e.isIncomplete(m.Value) {
			return nil, errIncomplete
		}
		found, err := t.screen(e, m.Name, m.Value)
		if err != nil {
			return nil, err
		}
		values = append(values, found...)
	}
	return values, nil
}

// lookup returns the subject's value. The parts of a name are joined by slashes if they are all texts.
func (s subject) lookup(e env) (*tree.Value, error) {
	var parts []*tree.Value
	var texts []string
	for _, arg := range s {
		v, err := e.lookup(arg)
		if err != nil {
			return nil, err
		}
		if isPresent(v) {
			parts = append(parts, v)
			texts = append(texts, v.Text())
		}
	}
	if len(parts) > 1 && allOfKind(parts, tree.String) && !e.isIncomplete(tree.NewArray(parts...)) {
		return tree.NewString(strings.Join(texts, "/")), nil
	}
	return tree.NewArray(parts...), nil
}

// parseScreen parses the name of a screen and its subjects.
func (p *parser) parseScreen(want bool) test {
	name := p.next().text
	t := screenTest{text: name, screen: screens[name], want: want}
	mayTakeAll := name == urlScreen || name == addressScreen || name == linkScreen || name == secretScreen
	if mayTakeAll && !p.at("(") {
		return t
	}
	var spelled []string
	for separator := "("; separator == "(" || p.at(","); separator = "," {
		p.expect(separator)
		s := subject{p.parseArgument()}
		parts := []string{s[0].String()}
		for p.at("/") {
			p.next()
			s = append(s, p.parseArgument())
			parts = append(parts, s[len(s)-1].String())
		}
		t.subjects = append(t.subjects, s)
		spelled = append(spelled, strings.Join(parts, "/"))
	}
	p.expect(")")
	t.text += "(" + strings.Join(spelled, ", ") + ")"
	return t
}
