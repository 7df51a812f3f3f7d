package oauth

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// challenge is what a server's WWW-Authenticate header says when the server refuses a request.
type challenge struct {
	received    bool // the server did refuse
	metadataURL string
	scopes      []string
	needsScope  bool // the token is good, but does not allow enough
}

func parseChallenge(status *wire.StatusError) challenge {
	c := challenge{received: true}
	all, _ := oauthex.ParseWWWAuthenticate([]string{status.Challenge}) // the header is optional
	for _, one := range all {
		if one.Scheme == "bearer" {
			c.metadataURL = one.Params["resource_metadata"]
			c.scopes = strings.Fields(one.Params["scope"])
			c.needsScope = one.Params["error"] == "insufficient_scope"
			break
		}
	}
	return c
}

// fetchChallenge sends a server requests without credentials, and returns the challenge of its first refusal.
// Some servers refuse only after the handshake, and those that speak HTTP+SSE only on their stream.
// If the server refuses nothing, the challenge is the zero value.
func fetchChallenge(ctx context.Context, address string) (challenge, error) {
	const (
		clientInfo    = `{"name":"sentinel","version":"1"}`
		legacyVersion = "2025-11-25"
		modernParams  = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"` + wire.ModernVersion +
			`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `}}`
		timeout = 10 * time.Second // a server may ignore a method that it does not know
	)
	endpoint := wire.Endpoint{URL: address}
	decline := func(c *wire.Conn, m wire.Message) {
		if m.IsRequest() {
			c.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.MethodNotFound, "Method not found")})
		}
	}
	conn := wire.Dial(endpoint, decline)
	defer conn.Close()
	call := func(version, method, params string) func(context.Context) error {
		return func(ctx context.Context) error {
			conn.SetVersion(version)
			_, err := conn.Start(method, wire.ObjectOf([]byte(params)))(ctx)
			return err
		}
	}
	openStream := func(ctx context.Context) error {
		stream, err := wire.DialSSE(ctx, endpoint, decline)
		if err == nil {
			stream.Close()
		}
		return err
	}
	var unreachable error
	answered := false
	for _, attempt := range []func(context.Context) error{
		call(wire.ModernVersion, "tools/list", modernParams),
		call("", "initialize", `{"protocolVersion":"`+legacyVersion+`","capabilities":{},"clientInfo":`+clientInfo+`}`),
		call(legacyVersion, "tools/list", `{}`),
		openStream,
	} {
		attemptCtx, cancel := context.WithTimeout(ctx, timeout)
		err := attempt(attemptCtx)
		cancel()
		status, isStatus := errors.AsType[*wire.StatusError](err)
		switch {
		case isStatus && isChallenge(status):
			return parseChallenge(status), nil
		case ctx.Err() != nil:
			return challenge{}, context.Cause(ctx)
		case err == nil, isStatus, errors.As(err, new(*wire.Error)):
			answered = true
		default:
			unreachable = err
		}
	}
	if answered {
		return challenge{}, nil
	}
	return challenge{}, unreachable
}

// isChallenge reports whether a failed response asks for a sign-in.
func isChallenge(status *wire.StatusError) bool {
	return status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden && status.Challenge != ""
}
