package commands

import (
	"fmt"
	"net"
	"os"

	"github.com/sentinel/sentinel/engine/serve"
)

func serveCommand() command {
	return command{
		name:    "serve",
		summary: "show the stored evidence: to agents over MCP, and to people as a page",
		details: "Serves MCP on stdio. With --listen, serves it at /mcp instead, with a read-only page and a JSON API.\n" +
			"There, " + tokenPrefix + "<NAME> gives a token, which a browser presents as the password.",
		flags: listenFlags(),
		run:   serveEvidence,
	}
}

func serveEvidence(in *invocation) error {
	site, err := in.site()
	if err != nil {
		return err
	}
	s, err := serve.New(serve.Options{State: in.state, Version: version(), Log: logger})
	if err != nil {
		return err
	}
	if site.Address == "" {
		s.ServeStdio(in.Context.Context, os.Stdin, os.Stdout)
		return nil
	}
	return ofListening(s.Listen(in.Context.Context, site, func(at net.Addr) {
		fmt.Fprintf(os.Stderr, "sentinel: listening at http://%s/mcp\nsentinel: the page is at http://%[1]s/\n", at)
	}))
}
