package commands

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/monitor/registry"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func syncCommand() command {
	return command{
		name:    "sync",
		summary: "mirror an MCP registry into the catalogue",
		details: "The first run crawls everything, and later ones fetch what has changed.\n" +
			"Exits 1 if the remotes or packages of a published version have changed.",
		examples: []string{"sentinel sync", "sentinel sync --full"},
		flags: []cli.Flag{
			&cli.StringFlag{
				Name:  "registry",
				Value: registry.Official,
				Usage: "read the registry at this `URL`, or in this recorded file",
			},
			switchFlag("full", "crawl everything again, which also finds erasures"),
			formatFlag(),
		},
		run: runSync,
	}
}

func runSync(in *invocation) error {
	asJSON, err := in.wantsJSON()
	switch {
	case err != nil:
		return err
	case in.String("registry") == "":
		return in.usageError("--registry needs a URL or a file")
	}
	result, err := syncWithProgress(in)
	if err != nil {
		return err
	}
	if err := printResult(asJSON, result, describeSync(result)); err != nil {
		return err
	}
	if result.Stopped != "" {
		printError(hint.New(result.Stopped, "the next sync will fetch what this one missed"))
	}
	return exitWith(result.Verdict())
}

func syncWithProgress(in *invocation) (*registry.Result, error) {
	// The API gives no total. Progress that cannot be drawn is no reason to stop.
	bar := progressbar.NewOptions(-1,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription("reading the registry"),
		progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(false),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
	defer func() { _ = bar.Finish() }()
	return registry.Sync(in.ctx, in.String("registry"), registry.Options{
		State:    in.state,
		Full:     in.Bool("full"),
		Version:  version(),
		Progress: func(read int) { _ = bar.Set(read) },
		Waiting: func(wait time.Duration, cause error) {
			if isTerminal(os.Stderr) {
				_ = bar.Clear()
			}
			logger.Warn("{error}; trying again in {wait}", "error", cause, "wait", wait.Round(time.Second))
		},
	})
}

func describeSync(r *registry.Result) string {
	explained := map[registry.Event]string{
		registry.WasRedirected: "its remotes or packages changed under the same version",
		registry.WasEdited:     "its content changed under the same version",
	}
	var rows [][]string
	for _, c := range r.Changes {
		detail := cmp.Or(explained[c.Event], fmt.Sprintf("%.200s", c.Message))
		rows = append(rows, []string{string(c.Event), c.Server, c.Version, detail})
	}
	for _, u := range r.Unreadable {
		rows = append(rows, []string{"unreadable", u.Server, u.Version, u.Reason})
	}
	var b strings.Builder
	for line := range strings.Lines(terminal.Table(rows...)) {
		fmt.Fprintln(&b, strings.TrimRight(line, " \n"))
	}
	if r.Replaced != "" {
		fmt.Fprintf(&b, "replaced the catalogue of %s\n", terminal.Escape(r.Replaced))
	}
	if r.Stopped == "" {
		extent := "increment"
		if r.Full {
			extent = "full crawl"
		}
		fmt.Fprintf(&b, "%s of %s: %d read, %d new, %d changed; servers in the catalogue: %d\n",
			extent, terminal.Escape(r.Registry), r.Read, r.Added, len(r.Changes), r.Servers)
	}
	return b.String()
}
