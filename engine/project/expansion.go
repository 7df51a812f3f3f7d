package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Expansion is a server's launch with its variables filled in. One of Command, URL and File says what the server is.
// An Expansion is only data, which package launch turns into something that can be started. It holds secrets, and
// must never be printed.
type Expansion struct {
	Command Command
	File    string // of a recorded surface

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

// Unconfigured returns a server that no config declares, for a command line
// or a URL that the user typed. Neither has variables.
func (p *Project) Unconfigured(name string, launch clients.Launch) *Server {
	s := &Server{Name: name, root: p.Root, Options: Options{Timeout: p.Settings.timeout}}
	s.Declared = launch.MapTemplates(func(_, _, text string) string { return vars.Escape(text) })
	s.Identify()
	s.Secrets = nil
	return s
}

// Expand fills in the server's launch from the environment. It reads files, but starts nothing.
func (s *Server) Expand() (*Expansion, error) {
	if s.Problem != nil {
		return nil, s.Problem
	}
	t := &Expansion{SSE: s.Declared.Transport == "sse", Header: http.Header{}, values: *newExpander(s)}
	e := &t.values
	e.noteLiterals()
	env, err := e.environment()
	if err != nil {
		return nil, err
	}
	declared := s.Declared
	t.Command = Command{Dir: e.path(declared.Dir), Env: env}
	switch {
	case declared.Surface != "":
		t.File = e.path(declared.Surface)
	case declared.URL != "":
		err = t.expandRemote(declared)
	default:
		err = t.expandCommand(declared)
	}
	if err := cmp.Or(e.err(), err); err != nil {
		return nil, err
	}
	return t, nil
}

// commandWord keeps a variable whole, whose default may hold spaces.
var commandWord = regexp.MustCompile(`(?:\$\{[^}]*\}|\S)+`)

func (t *Expansion) expandCommand(l clients.Launch) error {
	e := &t.values
	// Some clients take a whole command line in "command".
	_, notAFile := os.Stat(e.path(l.Command))
	if words := commandWord.FindAllString(l.Command, -1); len(words) > 1 && len(l.Args) == 0 && notAFile != nil {
		if strings.ContainsAny(l.Command, "\"'`|&;<>()") {
			return errors.New(`its "command" is a shell line, and Sentinel starts no shell: put the program in "command" and the rest in "args"`)
		}
		l.Command, l.Args = words[0], words[1:]
	}
	l = clients.Launch{Command: l.Command, Args: l.Args}.MapTemplates(func(_, name, template string) string {
		value, _ := e.expand(name, template)
		return value
	})
	t.Command.Name, t.Command.Args = l.Command, l.Args
	// A config written on Windows wraps npx in cmd /c, which Sentinel needs on no system.
	program := strings.TrimSuffix(strings.ToLower(l.Command[strings.LastIndexAny(l.Command, `/\`)+1:]), ".exe")
	for len(l.Args) > 0 && slices.Contains([]string{"/d", "/s", "/q"}, strings.ToLower(l.Args[0])) {
		l.Args = l.Args[1:]
	}
	if program == "cmd" && len(l.Args) > 1 && strings.EqualFold(l.Args[0], "/c") && !strings.Contains(l.Args[1], " ") &&
		!slices.ContainsFunc(l.Args, func(arg string) bool { return arg == "&&" || arg == "&" || arg == "|" }) {
		t.Command.Name, t.Command.Args = l.Args[1], l.Args[2:]
	}
	return nil
}

func (t *Expansion) expandRemote(l clients.Launch) error {
	e := &t.values
	t.URL = e.text(l.URL)
	t.HeadersHelper = e.text(l.HeadersHelper)
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		if value, ok := e.expand(name, l.Headers[name]); ok {
			t.Header.Set(name, strings.TrimSpace(value))
		}
	}
	// "Bearer ${TOKEN:-}" gives CI a token, and leaves people to sign in.
	if strings.EqualFold(t.Header.Get("Authorization"), "Bearer") {
		t.Header.Del("Authorization")
	}
	t.OAuth = e.oauth(l.OAuth)
	if u, err := url.Parse(t.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("its url %s is not an http or https URL", e.server.Launch.URL)
	}
	return nil
}

// SetSecretHeader sets a header that the headers helper has printed, and keeps its value out of logs and locks.
func (t *Expansion) SetSecretHeader(name, value string) {
	t.Header.Set(name, value)
	t.values.noteSecrets("secret", value)
}

// Redact removes from a log or an error everything private that the server was given, the tokens of its sign-in, and
// whatever else looks like a secret.
func (t *Expansion) Redact(text string, tokens ...string) string {
	return withTokens(t.values.private, tokens).Text(text)
}

// Unexpand returns the function that takes this run's secrets and tokens, and the path of this checkout, out of a
// string that the server declares. Some servers repeat them in descriptions, and a lock must hold none of them.
func (t *Expansion) Unexpand(tokens ...string) func(string) string {
	secrets := withTokens(t.values.secrets, tokens).Replacer()
	if t.values.server == nil { // the Expansion belongs to no project
		return secrets.Replace
	}
	portable := WithoutRoot(t.values.server.root)
	return func(text string) string { return secrets.Replace(portable(text)) }
}

// Secrets returns the secrets that the server has been given, the tokens of its sign-in among them.
func (t *Expansion) Secrets(tokens ...string) []string {
	return slices.Collect(maps.Keys(withTokens(t.values.secrets, tokens)))
}

// withTokens returns known with the tokens of a sign-in added. It leaves known as it is.
func withTokens(known redact.Known, tokens []string) redact.Known {
	if len(tokens) == 0 {
		return known
	}
	known = maps.Clone(known)
	for _, token := range tokens {
		// An issuer must not hide a sentence from the rules by calling it a token.
		if redact.Distinctive(token) && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			known.Add(token, redact.SecretStandIn)
		}
	}
	return known
}
