package oauth

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// errorResponse is an issuer's OAuth error response (RFC 6749, section 5.2).
type errorResponse struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status string // the HTTP status line, shown if there is no Code
}

// Error does not shorten the text, because half a secret could no longer be redacted.
func (r *errorResponse) Error() string {
	text := cmp.Or(r.Code, r.status)
	if r.Description != "" {
		text += ": " + r.Description
	}
	return visible.Line(text)
}

// staleSignInError marks a problem with the stored sign-in that signing in again solves.
type staleSignInError struct{ error }

// shellWord matches the server names that are safe in a hint. Names come from configs, and hints get pasted
// into shells.
var shellWord = lazyregexp.New(`^\w[\w@./:-]*$`)

// Hint says what a person can do about the error of a connection that used
// the source, or returns "". It holds none of the server's text.
func (s *Source) Hint(err error) string {
	var needsToken, needsScope bool
	if status, ok := errors.AsType[*wire.StatusError](err); ok {
		needsToken = status.Code == http.StatusUnauthorized
		needsScope = parseChallenge(status).needsScope
	}
	_, stale := errors.AsType[staleSignInError](err)
	switch {
	case !needsToken && !needsScope && !stale:
		return ""
	case needsScope && len(s.config.Scopes) > 0:
		return "check oauth.scopes in sentinel.yaml"
	case s.config.ClientCredentials:
		return "check what the issuer allows oauth.client_id to do"
	case shellWord.MatchString(s.config.Name):
		return `run "sentinel login ` + s.config.Name + `"`
	default:
		return `run "sentinel login SERVER"`
	}
}
