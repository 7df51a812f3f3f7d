package commands

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report"
)

func diffCommand() command {
	return command{
		name:     "diff",
		summary:  "classify the change between two surface files or locks, or what a branch changes",
		operands: "OLD NEW | --base REV",
		details: "No server is started. " +
			"With --base, the output is Markdown unless it goes to a terminal or --format is given.",
		examples: []string{"sentinel diff old.json new.json", "sentinel diff --base origin/main"},
		flags: append(gateFlags(), &cli.StringFlag{
			Name:  "base",
			Usage: "compare sentinel.lock and sentinel.yaml with those of the git revision `REV`",
		}),
		run: runDiff,
	}
}

func runDiff(in *invocation) error {
	files := in.names()
	ofBranch := in.IsSet("base")
	if ofBranch && len(files) > 0 || !ofBranch && len(files) != 2 {
		return in.usageError("diff takes two files, or --base")
	}
	g, out, err := in.openGate()
	if err != nil {
		return err
	}
	var r *finding.Report
	if ofBranch {
		if !in.IsSet("format") && !isTerminal(os.Stdout) {
			out.format = report.Markdown
		}
		r, err = g.DiffBase()
	} else {
		r, err = g.Diff(files[0], files[1])
	}
	if err != nil {
		return err
	}
	return out.finish(r)
}
