package commands

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/proxy"
)

const (
	tokenPrefix        = "SENTINEL_TOKEN_"
	recheckVariable    = "SENTINEL_CATALOGUE_RECHECK_SECONDS"
	quarantineVariable = "SENTINEL_ENFORCE_QUARANTINE"
)

func proxyCommand() command {
	return command{
		name:    "proxy",
		summary: "be the one MCP server of an agent, and enforce the lock on every call",
		details: "Serves stdio, or Streamable HTTP with --listen. There, " + tokenPrefix + "<AGENT> gives an agent its bearer token.",
		flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve HTTP at `ADDRESS`; a port alone means loopback"},
			&cli.StringSliceFlag{Name: "host", Usage: "with --listen, also answer to this host `NAME`"},
			&cli.BoolFlag{Name: "monitor", Usage: "record the policy's decisions without enforcing them", DisableDefaultText: true},
			&cli.StringFlag{Name: "agent", Usage: "keep the trust score of an agent without a token under this `NAME`"},
			configFlag(),
			&cli.DurationFlag{Name: "timeout", Usage: "give each server this `DURATION` to start and list", DefaultText: gate.DefaultTimeout.String()},
		},
		run: serveProxy,
	}
}

func serveProxy(in *invocation) error {
	switch {
	case in.IsSet("listen") && in.String("listen") == "":
		return in.usage("--listen needs an address")
	case in.IsSet("host") && !in.IsSet("listen"):
		return in.usage("--host needs --listen")
	case in.IsSet("timeout") && in.Duration("timeout") <= 0:
		return in.usage("--timeout must be longer than zero")
	}
	recheck, err := recheckInterval()
	if err != nil {
		return err
	}
	enforce, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(os.Getenv(quarantineVariable)), "0"))
	if err != nil {
		return fmt.Errorf("%s must be 1 or 0", quarantineVariable)
	}
	p, err := proxy.New(".", proxy.Options{
		Configs: in.StringSlice("config"), Timeout: in.Duration("timeout"),
		Version: version(), Recheck: recheck, Log: complain, Monitor: in.Bool("monitor"), Agent: in.String("agent"), Quarantine: enforce,
		ShieldEndpoint: strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_ENDPOINT")), ShieldKey: strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_KEY")),
	})
	if err != nil {
		return err
	}
	// A write to a client that has gone must fail, not kill: the run is still to be anchored.
	// Servers would inherit a signal that was ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if !in.IsSet("listen") {
		p.ServeStdio(in.Context.Context, os.Stdin, os.Stdout)
		return nil
	}
	err = p.Listen(in.Context.Context, proxy.Site{Address: in.String("listen"), Tokens: agentTokens(), Hosts: in.StringSlice("host")})
	if errors.Is(err, proxy.ErrNoTokens) {
		return hint.With(err, "set "+tokenPrefix+"<AGENT> to a long random token for each, or listen on 127.0.0.1")
	}
	return err
}

func recheckInterval() (time.Duration, error) {
	const usual, shortest, longest = 300, 0.01, 1e9
	text := os.Getenv(recheckVariable)
	if text == "" {
		return usual * time.Second, nil
	}
	if seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && seconds >= shortest && seconds <= longest {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	return 0, fmt.Errorf("%s must be a positive number of seconds, not %q", recheckVariable, text)
}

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
