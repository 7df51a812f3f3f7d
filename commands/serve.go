package commands

import (
	"net"
	"os"

	"github.com/sentinel/sentinel/engine/serve"
)

func serveCommand() command {
	return command{
		name:    "serve",
		summary: "show the stored evidence: to agents over MCP, and to people as a page",
		details: "Serves MCP on stdio. With --listen, serves it at /mcp instead, " +
			"with a read-only page and a JSON API.\n" +
			"There, " + tokenPrefix + "<NAME> gives a token, which a browser presents as the password.",
		examples: []string{"sentinel serve --listen 8080"},
		flags:    listenFlags(),
		run:      runServe,
	}
}

func runServe(in *invocation) error {
	config, err := in.listenConfig()
	if err != nil {
		return err
	}
	s, err := serve.New(serve.Options{State: in.state, Version: version(), Log: logger})
	if err != nil {
		return err
	}
	if config.Address == "" {
		s.ServeStdio(in.ctx, os.Stdin, os.Stdout)
		return nil
	}
	return withTokenHint(s.Listen(in.ctx, config, func(at net.Addr) {
		logger.Info("listening at http://{address}/mcp", "address", at)
		logger.Info("the page is at http://{address}/", "address", at)
	}))
}
