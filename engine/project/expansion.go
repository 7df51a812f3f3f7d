package project

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// Expansion is a server's launch with its variables filled in. One of Command, URL and File says what the server is.
// An Expansion is only data, which package launch turns into something that can be started. It holds secrets, and
// must never be printed.
type Expansion struct {
	Command Command
	// Inherited are the entries of the command's environment that the launch does not name, and no lock holds.
	Inherited []string
	File      string // of a recorded surface

	URL           string
	SSE           bool // the config says HTTP+SSE, so nothing else is tried
	Header        http.Header
	HeadersHelper string // a shell line that prints more headers
	OAuth         clients.OAuth

	values expander
}

// Command is a command line and what it runs in. A remote server has only Dir and Env, for its headers helper.
type Command struct {
	Name string
	Args []string
	Dir  string
	Env  []string // the whole environment
}

// Expand fills in the server's launch from the environment. It reads files, but starts nothing.
func (s *Server) Expand() (*Expansion, error) {
	if s.Problem != nil {
		return nil, s.Problem
	}
	x := &Expansion{SSE: s.Declared.Transport == "sse", Header: http.Header{}, values: *newExpander(s)}
	e := &x.values
	e.noteLiterals()
	env, inherited, err := e.environment()
	if err != nil {
		return nil, err
	}
	x.Inherited = inherited
	declared := s.Declared
	x.Command = Command{Dir: e.path(declared.Dir), Env: env}
	switch {
	case declared.Surface != "":
		x.File = e.path(declared.Surface)
	case declared.URL != "":
		err = x.expandRemote(declared)
	default:
		err = x.expandCommand(declared)
	}
	if e.err() != nil { // a missing variable may be what caused err
		return nil, e.err()
	}
	if err != nil {
		return nil, err
	}
	return x, nil
}

// commandWord matches a word of a command line. It keeps a variable whole, since a default may hold spaces.
var commandWord = lazyregexp.New(`(?:\$\{[^}]*\}|\S)+`)

func (x *Expansion) expandCommand(l clients.Launch) error {
	e := &x.values
	line := clients.Launch{Command: l.Command, Args: l.Args}
	// Some clients take a whole command line in "command", unless it is the name of a file.
	words := commandWord.FindAllString(l.Command, -1)
	_, statErr := os.Stat(e.path(l.Command))
	if len(words) > 1 && len(l.Args) == 0 && statErr != nil {
		if strings.ContainsAny(l.Command, "\"'`|&;<>()") {
			return errors.New(`its "command" is a shell line, and Sentinel starts no shell: ` +
				`put the program in "command" and the rest in "args"`)
		}
		line = clients.Launch{Command: words[0], Args: words[1:]}
	}
	line = line.MapTemplates(func(_, name, template string) string {
		value, _ := e.expand(name, template)
		return value
	})
	x.Command.Name, x.Command.Args = withoutCmdShell(line.Command, line.Args)
	return nil
}

// withoutCmdShell takes "cmd /c" off a command line that needs no shell.
// A config written on Windows wraps npx in it, which Sentinel needs on no system.
func withoutCmdShell(program string, args []string) (string, []string) {
	if strings.TrimSuffix(strings.ToLower(baseName(program)), ".exe") != "cmd" {
		return program, args
	}
	rest := args
	for len(rest) > 0 && slices.Contains([]string{"/d", "/s", "/q"}, strings.ToLower(rest[0])) {
		rest = rest[1:]
	}
	if len(rest) < 2 || !strings.EqualFold(rest[0], "/c") {
		return program, args
	}
	isOperator := func(arg string) bool { return arg == "&&" || arg == "&" || arg == "|" }
	if strings.Contains(rest[1], " ") || slices.ContainsFunc(rest, isOperator) {
		return program, args
	}
	return rest[1], rest[2:]
}

// baseName returns the last element of a path that was written for any system.
func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func (x *Expansion) expandRemote(l clients.Launch) error {
	e := &x.values
	x.URL = e.text(l.URL)
	x.HeadersHelper = e.text(l.HeadersHelper)
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		value, ok := e.expand(name, l.Headers[name])
		if ok {
			x.Header.Set(name, strings.TrimSpace(value))
		}
	}
	// "Bearer ${TOKEN:-}" gives CI a token, and leaves people to sign in.
	if strings.EqualFold(x.Header.Get("Authorization"), "Bearer") {
		x.Header.Del("Authorization")
	}
	x.OAuth = e.oauth(l.OAuth)
	if !isHTTPURL(x.URL) {
		return fmt.Errorf("its url %s is not an http or https URL", e.server.Launch.URL)
	}
	return nil
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// oauth returns the settings of a sign-in with their variables filled in.
func (e *expander) oauth(o clients.OAuth) clients.OAuth {
	secret := func(template string) string {
		value := e.text(template)
		e.noteSecret(value)
		// CI gives a fork an empty string for each secret.
		if template != "" && value == "" {
			e.fail(fmt.Errorf("%s is empty", template))
		}
		return value
	}
	o.Issuer = e.text(o.Issuer)
	o.ClientID = e.text(o.ClientID)
	o.ClientSecret = secret(o.ClientSecret)
	o.PrivateKey = secret(o.PrivateKey)
	o.RedirectURI = e.text(o.RedirectURI)
	return o
}

// SetSecretHeader sets a header that the headers helper has printed, and keeps its value out of logs and locks.
func (x *Expansion) SetSecretHeader(name, value string) {
	x.Header.Set(name, value)
	x.values.noteSecrets(alwaysSecret, value)
}

// Redact removes from a log or an error everything private that the server was given, the tokens of its sign-in, and
// whatever else looks like a secret.
func (x *Expansion) Redact(text string, tokens ...string) string {
	return withTokens(x.values.private, tokens).Text(text)
}

// Unexpand returns the function that takes this run's secrets and tokens, and the path of this checkout, out of a
// string that the server declares. Some servers repeat them in descriptions, and a lock must hold none of them.
func (x *Expansion) Unexpand(tokens ...string) func(string) string {
	secrets := withTokens(x.values.secrets, tokens).Replacer()
	if x.values.server == nil { // the Expansion belongs to no project
		return secrets.Replace
	}
	withoutRoot := WithoutRoot(x.values.server.root)
	return func(text string) string { return secrets.Replace(withoutRoot(text)) }
}

// Secrets returns the secrets that the server has been given, the tokens of its sign-in among them.
func (x *Expansion) Secrets(tokens ...string) []string {
	return slices.Collect(maps.Keys(withTokens(x.values.secrets, tokens)))
}

// withTokens returns known with the tokens of a sign-in added. It leaves known as it is.
func withTokens(known redact.Known, tokens []string) redact.Known {
	if len(tokens) == 0 {
		return known
	}
	known = maps.Clone(known)
	for _, token := range tokens {
		// An issuer must not hide a sentence from the rules by calling it a token.
		isOneWord := !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
		if isOneWord && redact.Distinctive(token) {
			known.Add(token, redact.SecretStandIn)
		}
	}
	return known
}
