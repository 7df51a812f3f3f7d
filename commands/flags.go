package commands

import (
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/mcp/probe"
)

// choiceFlag is a flag that takes one of a few words, which its help lists and completion offers.
type choiceFlag struct {
	*cli.StringFlag
	choices []string
}

func withChoices(flag *cli.StringFlag, choices ...string) cli.Flag {
	flag.Usage += ": " + orList(choices)
	return choiceFlag{StringFlag: flag, choices: choices}
}

// orList joins two or more words, as in "a, b or c".
func orList(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// switchFlag returns a flag that takes no value, and is off unless it is given.
func switchFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Aliases: []string{"C"}, Usage: "run as if started in `DIR`"}
}

func configFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "config", Usage: "also read the servers in `FILE`, such as ~/.claude.json"}
}

func dryRunFlag() cli.Flag { return switchFlag("dry-run", "show the changes, and write nothing") }

func yesFlag() cli.Flag { return switchFlag("yes", "ask nothing", "y") }

func reasonFlag() cli.Flag {
	return &cli.StringFlag{Name: "reason", Usage: "record `TEXT` as the reason"}
}

// formatFlag returns --format for a command that writes text, JSON and any other formats given.
func formatFlag(others ...string) cli.Flag {
	flag := &cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`"}
	return withChoices(flag, append([]string{"text", "json"}, others...)...)
}

// reportFlags are for a command that writes a report of findings.
func reportFlags() []cli.Flag {
	return []cli.Flag{
		formatFlag("sarif", "markdown"),
		&cli.StringFlag{Name: "sarif", Usage: "also write SARIF to `FILE`"},
	}
}

// gateFlags are for a command whose report passes or fails by a threshold.
func gateFlags() []cli.Flag {
	failOn := &cli.StringFlag{
		Name:        "fail-on",
		Usage:       "exit 1 from this `SEVERITY` up",
		DefaultText: "fail_on in sentinel.yaml, or security",
	}
	return append(reportFlags(), withChoices(failOn, "any", "compatibility", "security"))
}

// probeFlags are for a command that probes a project's servers.
func probeFlags() []cli.Flag {
	return []cli.Flag{
		configFlag(),
		timeoutFlag("give each server this `DURATION` to answer", probe.DefaultTimeout),
		&cli.BoolFlag{Name: "resources", Usage: "list concrete resources too", DefaultText: "as locked"},
	}
}

// timeoutFlag returns --timeout. The default is only shown: the flag's value is zero unless it is given.
func timeoutFlag(usage string, shownDefault time.Duration) cli.Flag {
	return &cli.DurationFlag{
		Name:        "timeout",
		Usage:       usage,
		DefaultText: shownDefault.String(),
		Action: func(_ *cli.Context, timeout time.Duration) error {
			if timeout <= 0 {
				return errors.New("--timeout must be longer than zero")
			}
			return nil
		},
	}
}
