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

// challenge is what a server says when it refuses a request.
type challenge struct {
	made        bool
	metadataURL string
	scopes      []string
	needsScope  bool // the token is good, but does not allow enough
}

func challengeOf(status *wire.StatusError) challenge {
	c := challenge{made: true}
	all, _ := oauthex.ParseWWWAuthenticate([]string{status.Challenge}) // the header is optional
	for _, one := range all {
		if one.Scheme == "bearer" {
			c.metadataURL, c.scopes = one.Params["resource_metadata"], strings.Fields(one.Params["scope"])
			c.needsScope = one.Params["error"] == "insufficient_scope"
			break
		}
	}
	return c
}

// provoke asks a server, without credentials, until it refuses. Some refuse
// only after the handshake, and those that speak HTTP+SSE only on their stream.
func provoke(ctx context.Context, address string) (challenge, error) {
	const (
		self   = `{"name":"sentinel","version":"1"}`
		legacy = "2025-11-25"
		modern = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"` + wire.ModernVersion +
			`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + self + `}}`
		patience = 10 * time.Second // a server may ignore a method that it does not know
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
		call(wire.ModernVersion, "tools/list", modern),
		call("", "initialize", `{"protocolVersion":"`+legacy+`","capabilities":{},"clientInfo":`+self+`}`),
		call(legacy, "tools/list", `{}`),
		openStream,
	} {
		limited, cancel := context.WithTimeout(ctx, patience)
		err := attempt(limited)
		cancel()
		status, isStatus := errors.AsType[*wire.StatusError](err)
		switch {
		case isStatus && (status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden && status.Challenge != ""):
			return challengeOf(status), nil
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
