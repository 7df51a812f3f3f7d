package commands

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/proxy"
)

const (
	recheckVariable    = "SENTINEL_CATALOGUE_RECHECK_SECONDS"
	quarantineVariable = "SENTINEL_ENFORCE_QUARANTINE"
)

func proxyCommand() command {
	return command{
		name:    "proxy",
		summary: "be the one MCP server of an agent, and enforce the lock on every call",
		details: "Serves stdio, or Streamable HTTP with --listen. There, " + tokenPrefix + "<AGENT> gives an agent its bearer token.",
		flags: append(listenFlags(),
			&cli.BoolFlag{Name: "monitor", Usage: "record the policy's decisions without enforcing them", DisableDefaultText: true},
			&cli.StringFlag{Name: "agent", Usage: "keep the trust score of an agent without a token under this `NAME`"},
			configFlag(),
			timeoutFlag("start and list"),
		),
		run: serveProxy,
	}
}

func serveProxy(in *invocation) error {
	site, err := in.site()
	if err != nil {
		return err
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
		State:   in.state,
		Configs: in.StringSlice("config"), Timeout: in.Duration("timeout"),
		Version: version(), Recheck: recheck, Log: logger, Monitor: in.Bool("monitor"), Agent: in.String("agent"), Quarantine: enforce,
		ShieldEndpoint: strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_ENDPOINT")), ShieldKey: strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_KEY")),
	})
	if err != nil {
		return err
	}
	// A write to a client that has gone must fail, not kill: the run is still to be anchored.
	// Servers would inherit a signal that was ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if site.Address == "" {
		p.ServeStdio(in.Context.Context, os.Stdin, os.Stdout)
		return nil
	}
	return ofListening(p.Listen(in.Context.Context, site))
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
