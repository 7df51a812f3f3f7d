package commands

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/serve"
)

func serveCommand() command {
	return command{
		name:    "serve",
		summary: "show the stored evidence: to agents over MCP, and to people as a page",
		details: "Serves MCP on stdio. With --listen, serves it at /mcp instead, with a read-only page and a JSON API.\n" +
			"There, " + tokenPrefix + "<NAME> gives a token, which a browser presents as the password.",
		flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve HTTP at `ADDRESS`; a port alone means loopback"},
			&cli.StringSliceFlag{Name: "host", Usage: "with --listen, also answer to this host `NAME`"},
		},
		run: serveEvidence,
	}
}

func serveEvidence(in *invocation) error {
	switch {
	case in.IsSet("listen") && in.String("listen") == "":
		return in.usage("--listen needs an address")
	case in.IsSet("host") && !in.IsSet("listen"):
		return in.usage("--host needs --listen")
	}
	s, err := serve.New(serve.Options{Version: version(), Log: complain})
	if err != nil {
		return err
	}
	if !in.IsSet("listen") {
		s.ServeStdio(in.Context.Context, os.Stdin, os.Stdout)
		return nil
	}
	err = s.Listen(in.Context.Context, serve.Site{
		Address: in.String("listen"), Tokens: agentTokens(), Hosts: in.StringSlice("host"),
		Listening: func(at net.Addr) {
			fmt.Fprintf(os.Stderr, "sentinel: listening at http://%s/mcp\nsentinel: the page is at http://%[1]s/\n", at)
		},
	})
	if errors.Is(err, serve.ErrNoTokens) {
		return hint.New("beyond loopback, a token is required", "set "+tokenPrefix+"<NAME> to a long random token, or listen on 127.0.0.1")
	}
	return err
}
