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

// Launch is everything in a config that decides which code runs or who is
// sent credentials. Its strings are templates; docs/configuration.md gives
// their form.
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
	return func(yield func(string, string) bool) {
		more := true
		one := func(name, value string) {
			more = more && (value == "" || yield(name, value))
		}
		each := func(name string, values map[string]string) {
			for _, key := range slices.Sorted(maps.Keys(values)) {
				one(name+"/"+key, quote(values[key]))
			}
		}
		one("command", l.Command)
		one("args", quote(l.Args...))
		one("cwd", l.Dir)
		each("env", l.Env)
		one("unset", quote(l.Unset...))
		one("envFile", l.EnvFile)
		each("envFileValues", l.EnvFileValues)
		one("url", l.URL)
		one("transport", l.Transport)
		each("headers", l.Headers)
		one("headersHelper", l.HeadersHelper)
		one("oauth/issuer", l.OAuth.Issuer)
		one("oauth/grant", string(l.OAuth.Grant))
		one("oauth/client_id", l.OAuth.ClientID)
		one("oauth/client_secret", l.OAuth.ClientSecret)
		one("oauth/private_key", l.OAuth.PrivateKey)
		one("oauth/scopes", quote(l.OAuth.Scopes...))
		one("oauth/redirect_uri", l.OAuth.RedirectURI)
		each("inputs", l.Inputs)
		one("surface", l.Surface)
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

// String describes the launch, a field a line.
func (l Launch) String() string {
	var lines []string
	for name, value := range l.Fields() {
		lines = append(lines, fmt.Sprintf("%s: %s", name, strings.ReplaceAll(value, "\n", `\n`)))
	}
	return strings.Join(lines, "\n")
}

func quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// MapTemplates returns l with f applied to each of its templates. f is given
// the field, and the variable, header or flag that the template is the value of.
func (l Launch) MapTemplates(f func(field, name, template string) string) Launch {
	each := func(field string, values map[string]string) (mapped map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			put(&mapped, key, f(field+"/"+key, key, values[key]))
		}
		return mapped
	}
	args := slices.Clone(l.Args)
	for i, arg := range l.Args {
		field, flag := "args/"+strconv.Itoa(i), ""
		if i > 0 && strings.HasPrefix(l.Args[i-1], "-") && !strings.Contains(l.Args[i-1], "=") {
			flag = l.Args[i-1]
		}
		// What comes before an "=" may be no name, but a secret in base64.
		if name, value, ok := strings.Cut(arg, "="); ok && vars.Name.MatchString(strings.ReplaceAll(name, "-", "_")) && redact.SecretName(name) {
			args[i] = name + "=" + f(field, name, value)
		} else {
			args[i] = f(field, flag, arg)
		}
	}
	l.Command, l.Args, l.Dir = f("command", "", l.Command), args, f("cwd", "", l.Dir)
	l.Env, l.EnvFile = each("env", l.Env), f("envFile", "", l.EnvFile)
	l.URL, l.Headers = f("url", "", l.URL), each("headers", l.Headers)
	l.HeadersHelper = f("headersHelper", "", l.HeadersHelper)
	// The rest of OAuth is public, and a placeholder there would let one issuer pass for another.
	l.OAuth.ClientSecret = f("oauth/client_secret", "client_secret", l.OAuth.ClientSecret)
	l.OAuth.PrivateKey = f("oauth/private_key", "private_key", l.OAuth.PrivateKey)
	l.Inputs, l.Surface = each("inputs", l.Inputs), f("surface", "", l.Surface)
	return l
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
