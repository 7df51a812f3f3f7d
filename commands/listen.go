package commands

import (
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/internal/hint"
)

const tokenPrefix = "SENTINEL_TOKEN_"

func listenFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "listen", Usage: "serve HTTP at `ADDRESS`; a port alone means loopback"},
		&cli.StringSliceFlag{Name: "host", Usage: "with --listen, also answer to this host `NAME`"},
	}
}

// listenConfig reads the listenFlags. The result has no address if the command is to serve stdio.
func (in *invocation) listenConfig() (mcpserver.ListenConfig, error) {
	switch {
	case in.IsSet("listen") && in.String("listen") == "":
		return mcpserver.ListenConfig{}, in.usageError("--listen needs an address")
	case in.IsSet("host") && !in.IsSet("listen"):
		return mcpserver.ListenConfig{}, in.usageError("--host needs --listen")
	}
	return mcpserver.ListenConfig{Address: in.String("listen"), Tokens: agentTokens(), Hosts: in.StringSlice("host")}, nil
}

// agentTokens returns the bearer tokens in the environment, by the name of their agent.
func agentTokens() map[string]string {
	tokens := map[string]string{}
	for _, entry := range os.Environ() {
		name, token, _ := strings.Cut(entry, "=")
		if agent, ok := strings.CutPrefix(name, tokenPrefix); ok {
			tokens[strings.ToLower(agent)] = strings.TrimSpace(token)
		}
	}
	return tokens
}

// withTokenHint says how to set a token, if err is that there is none.
func withTokenHint(err error) error {
	if errors.Is(err, mcpserver.ErrNoTokens) {
		return hint.With(err,
			"set "+tokenPrefix+"<NAME> to a long random token for each client, or listen on 127.0.0.1")
	}
	return err
}
