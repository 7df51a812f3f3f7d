package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/launch/child"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Target is a server with its variables filled in: one of a command, a URL
// and a surface file. It holds secrets, and is never to be printed.
type Target struct {
	Command child.Command
	URL     string
	SSE     bool // the config says HTTP+SSE, so nothing else is tried
	File    string
	Source  *oauth.Source // signs in to a remote server, and supplies its tokens

	header http.Header
	helper string
	values *expander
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

// Remote returns the target at a stranger's URL. It is sent no credential, and nothing in the URL is expanded.
func Remote(address string, sse bool) *Target {
	return &Target{URL: address, SSE: sse, header: http.Header{}, values: newExpander(new(Server))}
}

// Target expands the server's launch from the environment. The caller must
// first have made sure that a person approved that launch.
func (s *Server) Target() (*Target, error) {
	if s.Problem != nil {
		return nil, s.Problem
	}
	e := newExpander(s)
	e.noteLiterals()
	env, err := e.environment()
	if err != nil {
		return nil, err
	}
	declared := s.Declared
	t := &Target{SSE: declared.Transport == "sse", header: http.Header{}, values: e}
	t.Command = child.Command{Dir: e.path(declared.Dir), Env: env}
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

func (t *Target) expandCommand(l clients.Launch) error {
	e := t.values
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

func (t *Target) expandRemote(l clients.Launch) error {
	e := t.values
	t.URL, t.helper = e.text(l.URL), e.text(l.HeadersHelper)
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		if value, ok := e.expand(name, l.Headers[name]); ok {
			t.header.Set(name, strings.TrimSpace(value))
		}
	}
	// "Bearer ${TOKEN:-}" gives CI a token, and leaves people to sign in.
	if strings.EqualFold(t.header.Get("Authorization"), "Bearer") {
		t.header.Del("Authorization")
	}
	t.Source = e.source(t.URL, l.OAuth)
	if u, err := url.Parse(t.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("its url %s is not an http or https URL", e.server.Launch.URL)
	}
	return nil
}

// Endpoint returns the address and credentials of a remote server, running its
// headers helper if it has one.
func (t *Target) Endpoint(ctx context.Context) (wire.Endpoint, error) {
	err := t.runHelper(ctx)
	endpoint := wire.Endpoint{URL: t.URL, Header: t.header.Clone()}
	if t.UsesSource() {
		endpoint.Credentials = t.Source
	}
	return endpoint, err
}

// UsesSource reports whether the server is sent the tokens of Source. An
// Authorization header takes their place.
func (t *Target) UsesSource() bool { return t.Source != nil && t.header.Get("Authorization") == "" }

func (t *Target) runHelper(ctx context.Context) error {
	if t.helper == "" {
		return nil
	}
	shell := t.Command
	shell.Name, shell.Args = "sh", []string{"-c", t.helper}
	if runtime.GOOS == "windows" {
		shell.Name, shell.Args = "cmd", []string{"/d", "/c", t.helper}
	}
	const maxHeaders = 1 << 20
	out, err := child.Output(ctx.Done(), shell, maxHeaders)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("headersHelper: %w", err)
	}
	var headers map[string]string
	if json.Unmarshal(out, &headers) != nil {
		return errors.New("headersHelper did not print a JSON object of strings")
	}
	for name, value := range headers {
		t.header.Set(name, value)
		t.values.noteSecrets("secret", value)
	}
	return nil
}

// Redact removes from a log or an error everything private that the server
// was given, and whatever else looks like a secret.
func (t *Target) Redact(text string) string { return t.withTokens(t.values.private).Text(text) }

// Unexpand returns the function that takes this run's secrets, and the path
// of this checkout, out of a string that the server declares. Some servers
// repeat them in descriptions, and a lock must hold neither.
func (t *Target) Unexpand() func(string) string {
	secrets, portable := t.withTokens(t.values.secrets).Replacer(), WithoutRoot(t.values.server.root)
	return func(text string) string { return secrets.Replace(portable(text)) }
}

// Secrets returns those that the server has been given.
func (t *Target) Secrets() []string { return slices.Collect(maps.Keys(t.withTokens(t.values.secrets))) }

// withTokens adds to known the secrets of a sign-in, which change as it is refreshed.
func (t *Target) withTokens(known redact.Known) redact.Known {
	if t.Source == nil {
		return known
	}
	known = maps.Clone(known)
	for _, secret := range t.Source.Secrets() {
		// An issuer must not hide a sentence from the rules by calling it a token.
		if redact.Distinctive(secret) && !strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
			known.Add(secret, redact.SecretStandIn)
		}
	}
	return known
}
