package clients

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Launch is everything in a config that decides which code runs or who is sent
// credentials. Its strings are templates, in the form that package vars describes.
//
// A new field must be added to [Launch.Fields], by which launches are compared, and
// to [Launch.MapTemplates], by which secrets are masked. A test fails until it is.
type Launch struct {
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitempty"`
	Dir     string            `json:"cwd,omitzero"`
	Env     map[string]string `json:"env,omitempty"`
	Unset   []string          `json:"unset,omitempty"`
	EnvFile string            `json:"envFile,omitzero"`
	// EnvFileValues stands for the content of EnvFile, by hashes and placeholders.
	EnvFileValues map[string]string `json:"envFileValues,omitempty"`

	URL           string            `json:"url,omitzero"`
	Transport     string            `json:"transport,omitzero"` // "sse", or empty to detect it
	Headers       map[string]string `json:"headers,omitempty"`
	HeadersHelper string            `json:"headersHelper,omitzero"`
	OAuth         OAuth             `json:"oauth,omitzero"`

	// Inputs holds the defaults of the ${input:id} variables.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Surface is a recorded surface file that stands in for a live server.
	Surface string `json:"surface,omitzero"`
}

// Fields yields each part of the launch that is set, under a name such as
// "args" or "env/TOKEN", in a form that two different values never share.
func (l Launch) Fields() iter.Seq2[string, string] {
	type field struct{ name, value string }
	var fields []field
	add := func(name, value string) { fields = append(fields, field{name, value}) }
	addMap := func(name string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			add(name+"/"+key, quote(values[key]))
		}
	}
	add("command", l.Command)
	add("args", quote(l.Args...))
	add("cwd", l.Dir)
	addMap("env", l.Env)
	add("unset", quote(l.Unset...))
	add("envFile", l.EnvFile)
	addMap("envFileValues", l.EnvFileValues)
	add("url", l.URL)
	add("transport", l.Transport)
	addMap("headers", l.Headers)
	add("headersHelper", l.HeadersHelper)
	add("oauth/issuer", l.OAuth.Issuer)
	add("oauth/grant", string(l.OAuth.Grant))
	add("oauth/client_id", l.OAuth.ClientID)
	add("oauth/client_secret", l.OAuth.ClientSecret)
	add("oauth/private_key", l.OAuth.PrivateKey)
	add("oauth/scopes", quote(l.OAuth.Scopes...))
	add("oauth/redirect_uri", l.OAuth.RedirectURI)
	addMap("inputs", l.Inputs)
	add("surface", l.Surface)

	return func(yield func(string, string) bool) {
		for _, f := range fields {
			if f.value == "" {
				continue
			}
			if !yield(f.name, f.value) {
				return
			}
		}
	}
}

// Equal reports whether two launches are the same.
func (l Launch) Equal(other Launch) bool {
	return maps.Equal(maps.Collect(l.Fields()), maps.Collect(other.Fields()))
}

// WithoutOAuth returns the part of a launch that a client's entry can hold.
func (l Launch) WithoutOAuth() Launch {
	l.OAuth = OAuth{}
	return l
}

// String describes the launch, with one field on each line.
func (l Launch) String() string {
	var lines []string
	for name, value := range l.Fields() {
		lines = append(lines, fmt.Sprintf("%s: %s", name, strings.ReplaceAll(value, "\n", `\n`)))
	}
	return strings.Join(lines, "\n")
}

// quote joins words with spaces, and quotes those that would be ambiguous.
func quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// MapTemplates returns l with f applied to each of its templates. f is given the parts of a [Template].
func (l Launch) MapTemplates(f func(field, name, template string) string) Launch {
	mapValues := func(field string, values map[string]string) map[string]string {
		var mapped map[string]string
		for _, key := range slices.Sorted(maps.Keys(values)) {
			put(&mapped, key, f(field+"/"+key, key, values[key]))
		}
		return mapped
	}
	l.Args = mapArgs(l.Args, f)
	l.Command = f("command", "", l.Command)
	l.Dir = f("cwd", "", l.Dir)
	l.Env = mapValues("env", l.Env)
	l.EnvFile = f("envFile", "", l.EnvFile)
	l.URL = f("url", "", l.URL)
	l.Headers = mapValues("headers", l.Headers)
	l.HeadersHelper = f("headersHelper", "", l.HeadersHelper)
	// The rest of OAuth is public, and a placeholder there would let one issuer pass for another.
	l.OAuth.ClientSecret = f("oauth/client_secret", "client_secret", l.OAuth.ClientSecret)
	l.OAuth.PrivateKey = f("oauth/private_key", "private_key", l.OAuth.PrivateKey)
	l.Inputs = mapValues("inputs", l.Inputs)
	l.Surface = f("surface", "", l.Surface)
	return l
}

// mapArgs applies f to each argument, under the name of the flag before it.
// Of an argument such as --token=VALUE, f is given only the value.
func mapArgs(args []string, f func(field, name, template string) string) []string {
	mapped := slices.Clone(args)
	for i, arg := range args {
		field := "args/" + strconv.Itoa(i)
		name, value, hasEquals := strings.Cut(arg, "=")
		// What comes before an "=" may be no name, but a secret in base64.
		if hasEquals && vars.IsName(strings.ReplaceAll(name, "-", "_")) && redact.SecretName(name) {
			mapped[i] = name + "=" + f(field, name, value)
			continue
		}
		var flag string
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") {
			flag = args[i-1]
		}
		mapped[i] = f(field, flag, arg)
	}
	return mapped
}

// Template is one string of a launch that may hold variables.
type Template struct {
	Field string // such as "url", "args/0" or "env/TOKEN"
	Name  string // the variable, header or flag that the template is the value of, if any
	Text  string
}

// Templates returns the templates that [Launch.MapTemplates] visits, empty ones included.
func (l Launch) Templates() []Template {
	var templates []Template
	l.MapTemplates(func(field, name, text string) string {
		templates = append(templates, Template{Field: field, Name: name, Text: text})
		return text
	})
	return templates
}

// References returns the variables in the launch's templates.
func (l Launch) References() []vars.Reference {
	var refs []vars.Reference
	for _, t := range l.Templates() {
		refs = append(refs, vars.References(t.Text)...)
	}
	return refs
}

// Grant is a way to obtain a token.
type Grant string

// ClientCredentials needs no person. The zero Grant is a sign-in in a browser.
const ClientCredentials Grant = "client_credentials"

// OAuth says who issues a remote server's tokens, and as which client Sentinel
// asks for them. Its strings are templates. The secret and the key are each one
// variable, and the rest is public, so a lock holds all of it as written.
type OAuth struct {
	Issuer       string   `json:"issuer,omitzero"`
	Grant        Grant    `json:"grant,omitzero"`
	ClientID     string   `json:"clientId,omitzero"`
	ClientSecret string   `json:"clientSecret,omitzero"`
	PrivateKey   string   `json:"privateKey,omitzero"`
	Scopes       []string `json:"scopes,omitempty"`
	RedirectURI  string   `json:"redirectUri,omitzero"`
}
