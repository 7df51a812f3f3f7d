package commands

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
)

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Aliases: []string{"C"}, Usage: "run as if started in `DIR`"}
}

func formatFlag(formats string) cli.Flag {
	return &cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: " + formats}
}

func reportFlags() []cli.Flag {
	return []cli.Flag{
		formatFlag("text, json, sarif or markdown"),
		&cli.StringFlag{Name: "sarif", Usage: "also write SARIF to `FILE`"},
	}
}

func gateFlags() []cli.Flag {
	return append(reportFlags(), &cli.StringFlag{
		Name: "fail-on", Usage: "exit 1 from this `SEVERITY` up: any, compatibility or security", DefaultText: "fail_on in sentinel.yaml, or security",
	})
}

func configFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "config", Usage: "also read the servers in `FILE`, such as ~/.claude.json"}
}

func probeFlags() []cli.Flag {
	return []cli.Flag{
		configFlag(),
		timeoutFlag("answer"),
		&cli.BoolFlag{Name: "resources", Usage: "list concrete resources too", DefaultText: "as locked"},
	}
}

func timeoutFlag(task string) cli.Flag {
	return &cli.DurationFlag{
		Name: "timeout", Usage: "give each server this `DURATION` to " + task, DefaultText: gate.DefaultTimeout.String(),
		Action: func(_ *cli.Context, timeout time.Duration) error {
			if timeout <= 0 {
				return errors.New("--timeout must be longer than zero")
			}
			return nil
		},
	}
}
