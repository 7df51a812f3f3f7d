package oauth

import (
	"errors"
	"net/http"
	"regexp"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// lapse is a fault of the stored sign-in, which signing in again mends.
type lapse struct{ error }

// A name comes from a config, and a hint gets pasted into a shell.
var shellWord = regexp.MustCompile(`^\w[\w@./:-]*$`)

// Hint says what a person can do about the error of a connection that used
// the source, or returns "". It holds none of the server's text.
func (s *Source) Hint(err error) string {
	var needsToken, needsScope bool
	if status, ok := errors.AsType[*wire.StatusError](err); ok {
		needsToken, needsScope = status.Code == http.StatusUnauthorized, challengeOf(status).needsScope
	}
	switch {
	case !needsToken && !needsScope && !errors.As(err, new(lapse)):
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
