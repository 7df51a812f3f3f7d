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

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/proxy"
	"github.com/sentinel/sentinel/internal/hint"
)

const (
	recheckVariable    = "SENTINEL_CATALOGUE_RECHECK_SECONDS"
	quarantineVariable = "SENTINEL_ENFORCE_QUARANTINE"
)

func proxyCommand() command {
	return command{
		name:     "proxy",
		summary:  "be the one MCP server of an agent, and enforce the lock on every call",
		operands: "[-- COMMAND...]",
		details: "Serves stdio, or Streamable HTTP with --listen.\n" +
			"There, " + tokenPrefix + "<AGENT> gives an agent its bearer token.",
		examples: []string{"sentinel proxy", "sentinel proxy --listen 8080 --monitor"},
		flags: append(listenFlags(),
			&cli.StringFlag{Name: "server", Usage: "serve only the server of this `NAME`"},
			&cli.StringFlag{Name: "conversation", Usage: "share taint with all proxies that are given this `ID`"},
			switchFlag("monitor", "record the policy's decisions without enforcing them"),
			&cli.StringFlag{Name: "agent", Usage: "keep the trust score of an agent without a token under this `NAME`"},
			configFlag(),
			timeoutFlag("give each server this `DURATION` to start and list", probe.DefaultTimeout),
		),
		run: runProxy,
	}
}

func runProxy(in *invocation) error {
	if os.Getenv(launch.BehindProxy) != "" {
		return hint.New("this proxy was started by a proxy",
			`name it in a client's config as "sentinel proxy", not among its own servers`)
	}
	if len(in.operands) > 0 || len(in.afterDash) > 0 && in.String("server") == "" {
		return in.usageError("proxy takes no arguments, other than the launch of a wrapped entry after --server NAME --")
	}
	config, err := in.listenConfig()
	if err != nil {
		return err
	}
	recheck, err := recheckInterval()
	if err != nil {
		return err
	}
	quarantine, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(os.Getenv(quarantineVariable)), "0"))
	if err != nil {
		return fmt.Errorf("%s must be 1 or 0", quarantineVariable)
	}
	name := in.String("conversation")
	if in.IsSet("conversation") && strings.TrimSpace(name) == "" {
		return in.usageError("--conversation needs an id")
	}
	var client *conversation.Process
	if config.Address == "" && name == "" {
		client = findClient()
	}
	p, err := proxy.New(proxyDir(in.String("server")), proxy.Options{
		State:          in.state,
		Configs:        in.StringSlice("config"),
		Server:         in.String("server"),
		Command:        in.afterDash,
		Timeout:        in.Duration("timeout"),
		Version:        version(),
		Recheck:        recheck,
		Log:            logger,
		Monitor:        in.Bool("monitor"),
		Explain:        config.Address == "" && !isTerminal(os.Stdin),
		Conversation:   name,
		Client:         client,
		Agent:          in.String("agent"),
		Quarantine:     quarantine,
		ShieldEndpoint: strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_ENDPOINT")),
		ShieldKey:      strings.TrimSpace(os.Getenv("SENTINEL_SHIELD_KEY")),
	})
	if err != nil {
		return err
	}
	// A write to a client that has gone must fail, and not kill the process: the run is still to be anchored.
	// The signal is caught and not ignored, since servers would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if config.Address == "" {
		p.ServeStdio(in.ctx, os.Stdin, os.Stdout)
		return p.StartError()
	}
	return withTokenHint(p.Listen(in.ctx, config))
}

// proxyDir returns a directory of the proxy's project.
func proxyDir(server string) string {
	if server == "" {
		return "."
	}
	own, _ := os.Getwd()
	parents, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", os.Getppid())) // only Linux tells
	return cmp.Or(project.FindWrapper(server, own, parents, os.Getenv("PWD")), ".")
}

// findClient returns nil if the process that started this one cannot be seen, as from inside a container.
func findClient() *conversation.Process {
	client, err := conversation.FindClient()
	if err != nil {
		logger.Warn("taint is not shared with other proxies, and ends with this one", "error", err,
			"hint", "name the conversation with --conversation")
		return nil
	}
	return &client
}

func recheckInterval() (time.Duration, error) {
	const defaultSeconds, minSeconds, maxSeconds = 300, 0.01, 1e9
	text := os.Getenv(recheckVariable)
	if text == "" {
		return defaultSeconds * time.Second, nil
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && seconds >= minSeconds && seconds <= maxSeconds {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	return 0, fmt.Errorf("%s must be a positive number of seconds, not %q", recheckVariable, text)
}
