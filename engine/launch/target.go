package launch

import (
	"net/http"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/state"
)

// BehindProxy is the environment variable that marks the processes that a proxy starts. A proxy that finds it set
// exits, since a config that names the proxy as a server would otherwise start proxies without end.
const BehindProxy = "SENTINEL_BEHIND_PROXY"

// Target is an approved server, ready to be started or dialed. It holds secrets, and must never be printed.
type Target struct {
	expansion *project.Expansion
	command   child.Command // the expansion's command, held to the approved pin
	tokens    *oauth.Source // nil unless the server is remote and may be sent credentials
}

// Options adjust how a server is started.
type Options struct {
	// State holds the sign-ins to remote servers.
	State state.Dir
	// ForProxy sets the variable [BehindProxy] for the server's processes.
	ForProxy bool
}

// Prepare returns the server as a Target, or [ErrNotApproved] if the approval does not cover it. Prepare asks no
// registry and starts nothing.
func Prepare(server *project.Server, approval Approval, opts Options) (*Target, error) {
	expansion, err := approval.expand(server)
	if err != nil {
		return nil, err
	}
	t := &Target{expansion: expansion, command: child.Command(expansion.Command)}
	if approval.pinsCode() {
		t.command, err = readCommand(expansion).Pinned(server.Name, approval.pinOf(server))
		if err != nil {
			return nil, err
		}
	}
	if opts.ForProxy {
		t.command.Env = append(t.command.Env, BehindProxy+"=1")
	}
	if t.IsRemote() {
		t.tokens = newTokenSource(opts.State, server.Name, expansion.URL, expansion.OAuth)
	}
	return t, nil
}

// Remote returns the Target at a URL that a registry lists. It needs no [Approval], because it runs nothing on this
// machine, is sent no credential, and has nothing in its URL expanded.
func Remote(url string, sse bool) *Target {
	return &Target{expansion: &project.Expansion{URL: url, SSE: sse, Header: http.Header{}}}
}

func newTokenSource(dir state.Dir, name, url string, o clients.OAuth) *oauth.Source {
	return oauth.NewSource(oauth.Config{
		State:             dir,
		Name:              name,
		URL:               url,
		Issuer:            o.Issuer,
		ClientID:          o.ClientID,
		ClientSecret:      o.ClientSecret,
		PrivateKey:        o.PrivateKey,
		ClientCredentials: o.Grant == clients.ClientCredentials,
		Scopes:            o.Scopes,
		RedirectURI:       o.RedirectURI,
	})
}

// IsRemote reports whether the server is reached over HTTP.
func (t *Target) IsRemote() bool { return t.expansion.URL != "" }

// IsRecorded reports whether the server is only a surface in a file.
func (t *Target) IsRecorded() bool { return t.expansion.File != "" }

// Program returns the program that is run for a local server.
func (t *Target) Program() string { return t.command.Name }

// Args returns the arguments of a local server's program.
func (t *Target) Args() []string { return t.command.Args }

// Dir returns the working directory of a local server.
func (t *Target) Dir() string { return t.command.Dir }

// Secrets returns the secrets that the server has been given so far.
func (t *Target) Secrets() []string { return t.expansion.Secrets(t.signInSecrets()...) }

// redact removes everything private that the server was given, and whatever else looks like a secret.
func (t *Target) redact(text string) string { return t.expansion.Redact(text, t.signInSecrets()...) }

// signInSecrets returns the tokens of the server's sign-in, which change as it is refreshed.
func (t *Target) signInSecrets() []string {
	if t.tokens == nil {
		return nil
	}
	return t.tokens.Secrets()
}

// usesSignIn reports whether the server is sent OAuth tokens. An Authorization header takes their place.
func (t *Target) usesSignIn() bool {
	return t.tokens != nil && t.expansion.Header.Get("Authorization") == ""
}
