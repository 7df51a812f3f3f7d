package clients

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Literal is a piece of text in a launch that a lock holds only as a hash.
type Literal struct {
	Field string // as in [Template]
	Name  string // the variable, header or flag that it is a value of, if any
	Text  string
	// Secret is set if the text holds a recovery phrase or a database login. Other text only might be a secret.
	Secret bool

	// context is the text in which the secret was recognised.
	context string
}

// placeholder returns the name of the variable that stands for the literal in a lock.
func (lit Literal) placeholder() string {
	if lit.Secret {
		return redact.PasswordHash.Placeholder(lit.Text)
	}
	return redact.LiteralHash.Placeholder(lit.Text)
}

// AddSecretsTo records the secrets in the literal, in the forms in which a server may repeat them.
func (lit Literal) AddSecretsTo(known redact.Known) {
	known.AddCredentials(lit.Name, lit.context)
}

// HashLiterals returns the launch with a hash in the place of each literal, and those literals. A literal is a value
// in the environment or a header that is not evidently harmless, or a credential anywhere.
//
// The secrets that redact.Find reports must be masked already. That is all that some locks had done to them, so
// HashLiterals is also applied to the launches of a lock: it needs nothing but the launch, and changes nothing the
// second time.
func (l Launch) HashLiterals() (Launch, []Literal) {
	literals := l.Literals()
	if len(literals) == 0 {
		return l, nil
	}
	// The hashes are slow and are cached, so work them out in parallel first.
	var hashing errgroup.Group
	hashing.SetLimit(runtime.GOMAXPROCS(0))
	for _, lit := range literals {
		hashing.Go(func() error {
			lit.placeholder()
			return nil
		})
	}
	_ = hashing.Wait() // none fails

	// A placeholder can change how the text beside it reads, so go on until nothing is left.
	replaced := l.replaceLiterals(func(lit Literal) string { return mark(lit.placeholder()) })
	hashed, more := replaced.HashLiterals()
	return hashed, append(literals, more...)
}

// Literals returns what HashLiterals would hash.
func (l Launch) Literals() []Literal {
	var literals []Literal
	l.replaceLiterals(func(lit Literal) string {
		literals = append(literals, lit)
		return lit.Text
	})
	return literals
}

// MaskCredentials returns the launch with only its credentials masked, for its owner to read.
func (l Launch) MaskCredentials() Launch {
	return l.replaceLiterals(func(lit Literal) string {
		if !lit.Secret {
			return lit.Text
		}
		known := redact.Known{}
		lit.AddSecretsTo(known)
		if masked := known.Replacer().Replace(lit.Text); masked != lit.Text {
			return strings.ReplaceAll(masked, redact.SecretStandIn, mark("<secret>"))
		}
		return mark("<secret>")
	})
}

// While a template is taken apart, its placeholders have these marks for brackets. A placeholder may be inside the
// default of a variable, which the first "}" would end.
const openMark, closeMark = "\x01", "\x02"

func mark(placeholder string) string { return openMark + placeholder + closeMark }

var (
	placeholderPattern = lazyregexp.New(`\$\{(<(?:token|(?:password|sha256|literal):[0-9a-f]{32})>)\}`)
	// holePattern matches what is no literal text: the gap that a variable leaves, or a marked placeholder.
	holePattern = lazyregexp.New(`\x00|\x01[^\x02]*\x02`)
	unmark      = strings.NewReplacer(openMark, "${", closeMark, "}")
)

// replaceLiterals returns the launch with each literal replaced by the result of with.
func (l Launch) replaceLiterals(with func(Literal) string) Launch {
	replaced := l.MapTemplates(func(field, name, template string) string {
		return replacer{field, with}.template(name, template)
	})
	// The values of an envFile come as fast digests, which could be guessed, so those are hashed again.
	replaced.EnvFileValues = maps.Clone(l.EnvFileValues)
	for _, name := range slices.Sorted(maps.Keys(l.EnvFileValues)) {
		if digest := l.EnvFileValues[name]; strings.HasPrefix(digest, "${<sha256:") {
			lit := Literal{Field: "envFileValues/" + name, Name: name, Text: digest}
			replaced.EnvFileValues[name] = unmark.Replace(with(lit))
		}
	}
	return replaced
}

// replacer replaces the literals in one field of a launch.
type replacer struct {
	field string
	with  func(Literal) string
}

// template replaces the literals in a template, and in the defaults of its variables.
func (r replacer) template(name, template string) string {
	if strings.ContainsAny(template, redact.Gap+openMark+closeMark) {
		return template // only in a lock that was edited by hand, where it matches no config
	}
	texts, refs := vars.Split(placeholderPattern.ReplaceAllString(template, mark("$1")))
	whole := strings.Join(texts, redact.Gap)
	// In a template that sets a variable or a header, a default may be that value, so all of it counts as one.
	inDefault := func(string, string) []assignment { return nil }
	if len(r.assignments(name, holePattern.ReplaceAllString(whole, redact.Gap))) > 0 {
		inDefault = wholeText
	}
	for i, ref := range refs {
		owner := ref.Name
		if whole == redact.Gap && name != "" { // the template is this one variable
			owner = name
		}
		refs[i].Default = r.text(owner, ref.Default, inDefault)
	}
	texts = strings.Split(r.text(name, whole, r.assignments), redact.Gap)
	return unmark.Replace(vars.Join(texts, refs))
}

// text replaces the literals in a text that has gaps for its variables, and marked placeholders.
// It replaces the values that findAssignments returns, and credentials anywhere else.
func (r replacer) text(name, text string, findAssignments func(name, text string) []assignment) string {
	holes := holePattern.FindAllString(text, -1)
	text = holePattern.ReplaceAllString(text, redact.Gap)
	var out strings.Builder
	done := 0
	for _, a := range findAssignments(name, text) {
		out.WriteString(r.credentials(name, text[done:a.start]))
		out.WriteString(r.value(a.name, text[a.start:a.end]))
		done = a.end
	}
	out.WriteString(r.credentials(name, text[done:]))

	pieces := strings.Split(out.String(), redact.Gap)
	for i, hole := range holes {
		pieces[i] += hole
	}
	return strings.Join(pieces, "")
}

// value replaces all the text of a variable's or header's value, unless it is harmless.
func (r replacer) value(name, value string) string {
	if redact.Harmless(name, value) {
		return value
	}
	credentials := redact.Credentials(name, value)
	pieces := strings.Split(value, redact.Gap)
	start := 0
	for i, piece := range pieces {
		end := start + len(piece)
		secret := slices.ContainsFunc(credentials, func(s redact.Secret) bool {
			return start <= s.Start && s.End <= end
		})
		if secret || !redact.Punctuation(piece) {
			pieces[i] = r.with(Literal{Field: r.field, Name: name, Text: piece, Secret: secret, context: value})
		}
		start = end + len(redact.Gap)
	}
	return strings.Join(pieces, redact.Gap)
}

// credentials replaces only the credentials in text.
func (r replacer) credentials(name, text string) string {
	var out strings.Builder
	done := 0
	for _, s := range redact.Credentials(name, text) {
		out.WriteString(text[done:s.Start])
		lit := Literal{Field: r.field, Name: name, Text: text[s.Start:s.End], Secret: true, context: text}
		out.WriteString(r.with(lit))
		done = s.End
	}
	return out.String() + text[done:]
}

// assignment is the place in a text of the value of an environment variable or a header.
type assignment struct {
	name       string
	start, end int
}

// wholeText takes all of a text for the value of name.
func wholeText(name, text string) []assignment { return []assignment{{name: name, end: len(text)}} }

// Each of these patterns has one group for the name, and ends in the group or groups for the value.
var (
	envArgument    = lazyregexp.New(`(?s)^(?:-e=?|--env=|--env |-e )([A-Za-z_][\w.]*)=(.*)`)
	bareAssignment = lazyregexp.New(`(?s)^([A-Z][A-Z\d_]*)=(.*)`)
	headerArgument = lazyregexp.New(`(?s)^(?:-H ?|--headers?[ =])([\w-]+): *(.*)`)
	// In a shell line, a value that starts with $ is a variable or a command.
	assignmentInLine = lazyregexp.New(
		`(?:^|\s)(?:(?:-e|--env)[ =]([A-Za-z_]\w*)|([A-Z][A-Z\d_]*))=(?:"([^"$][^"]*)"|'([^']*)'|([^\s"'$\x60;&|]+))` +
			`|\s(?:-e|--env|-H|--header)[ =]["']([\w-]+)(?:=|: *)([^"'$][^"']*)`)
)

// assignments returns the values of variables and headers in the text of a field. A command line can give them too.
func (r replacer) assignments(name, text string) []assignment {
	kind, _, _ := strings.Cut(r.field, "/")
	switch kind {
	case "env", "headers", "inputs":
		return wholeText(name, text)
	case "args":
		return assignmentsInArgument(name, text)
	case "command", "headersHelper":
		return assignmentsInLine(text)
	default:
		return nil
	}
}

// assignmentsInArgument reads one argument. name is the flag before it, or the NAME that mapArgs split from NAME=value.
func assignmentsInArgument(name, text string) []assignment {
	if name != "" && !strings.HasPrefix(name, "-") {
		return wholeText(name, text)
	}
	if name == "-c" { // a shell line follows, where a space ends a value
		return assignmentsInLine(text)
	}
	withFlag := text
	if slices.Contains([]string{"-e", "--env", "-H", "--header", "--headers"}, name) {
		withFlag = name + " " + text
	}
	for _, pattern := range []*lazyregexp.Regexp{envArgument, headerArgument, bareAssignment} {
		if match := pattern.FindStringSubmatch(withFlag); match != nil {
			return []assignment{{name: match[1], start: len(text) - len(match[2]), end: len(text)}}
		}
	}
	return assignmentsInLine(text)
}

// assignmentsInLine reads a shell line.
func assignmentsInLine(text string) []assignment {
	var found []assignment
	for _, match := range assignmentInLine.FindAllStringSubmatchIndex(text, -1) {
		// Two groups take part in each match: one for the name, and one for the value.
		groups := slices.DeleteFunc(match[2:], func(offset int) bool { return offset < 0 })
		found = append(found, assignment{name: text[groups[0]:groups[1]], start: groups[2], end: groups[3]})
	}
	return found
}
