package commands

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func watchCommand() command {
	const rate, gap, timeout = 5, time.Second, 30 * time.Second
	return command{
		name:     "watch",
		summary:  "probe servers on a schedule, and alert when one turns dangerous",
		operands: "[SERVER...]",
		details: "Watches the project's servers, or those named, which may be the registry's. Alerts go to stdout.\n" +
			"With --once, exits 1 while an alert is open, and 3 if a server was not checked,\n" +
			"an alert not delivered or the run not recorded.",
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "watch every remote in the registry that needs no credential", DisableDefaultText: true},
			&cli.BoolFlag{Name: "once", Usage: "give each server one turn, and exit", DisableDefaultText: true},
			&cli.DurationFlag{Name: "interval", Usage: "probe each server once in this `DURATION`", DefaultText: "1h, or 24h with --all"},
			&cli.StringFlag{Name: "contact", Usage: "tell servers this `ADDRESS` or URL of yours; --all needs it"},
			&cli.Float64Flag{Name: "rate", Value: rate, Usage: "send at most `N` requests a second in all"},
			&cli.DurationFlag{Name: "gap", Value: gap, Usage: "leave this `DURATION` between requests to one host"},
			&cli.DurationFlag{Name: "timeout", Value: timeout, Usage: "give a registry server this `DURATION` to answer"},
			&cli.StringFlag{Name: "opt-out", Usage: "never probe what `FILE` lists", DefaultText: "opt-out.txt in the state directory"},
			&cli.BoolFlag{Name: "allow-private", Usage: "let the registry's URLs lead to private and loopback addresses", DisableDefaultText: true},
			&cli.StringFlag{Name: "webhook", Usage: "also post alerts to `URL`", DefaultText: "$SENTINEL_WEBHOOK_URL"},
			&cli.StringFlag{Name: "webhook-format", Usage: "post this `FORMAT`: json or slack", DefaultText: "by the host"},
			&cli.BoolFlag{Name: "accept", Usage: "probe nothing, and make what a registry server last declared its baseline", DisableDefaultText: true},
			&cli.StringFlag{Name: "reason", Usage: "with --accept, record `TEXT` as the reason"},
			formatFlag("text or json"), configFlag(),
		},
		run: withMonitor(watch),
	}
}

func withMonitor(run func(*invocation, *monitor.Monitor) error) func(*invocation) error {
	return func(in *invocation) error {
		m, err := monitor.Open(in.state)
		if err == nil {
			err = run(in, m)
		}
		return ofEvidence(err)
	}
}

func watch(in *invocation, m *monitor.Monitor) error {
	if in.Bool("accept") {
		return accept(in, m)
	}
	opts, err := in.watch()
	if err != nil {
		return err
	}
	tally, err := m.Watch(in.Context.Context, opts)
	if err != nil || !opts.Once {
		return err
	}
	for _, s := range tally.Open {
		printError(hint.New(s.Name+" has an open alert", fmt.Sprintf(`run "sentinel score %s"`, s.ID())))
	}
	var counts []string
	checked := []monitor.Outcome{monitor.New, monitor.Unchanged, monitor.Changed, monitor.StillChanged, monitor.Flagged}
	for _, outcome := range append(checked, monitor.Failed, monitor.Deferred, monitor.OptedOut) {
		if n := tally.Outcomes[outcome]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	fmt.Fprintf(os.Stderr, "%s; %d with an open alert\n", cmp.Or(strings.Join(counts, ", "), "nothing to watch"), len(tally.Open))
	seen := slices.ContainsFunc(checked, func(outcome monitor.Outcome) bool { return tally.Outcomes[outcome] > 0 })
	switch {
	case len(tally.Open) > 0:
		return Status(finding.Failed)
	case !seen, tally.Outcomes[monitor.Failed]+tally.Outcomes[monitor.Deferred] > 0,
		tally.Undelivered != nil, tally.Unrecorded != nil, in.Err() != nil:
		return Status(finding.Unchecked)
	default:
		return nil
	}
}

func (in *invocation) watch() (opts monitor.WatchOptions, _ error) {
	asJSON, err := in.wantsJSON()
	all, contact := in.Bool("all"), strings.TrimSpace(in.String("contact"))
	opts = monitor.WatchOptions{
		Configs: in.StringSlice("config"), Names: in.names(), Once: in.Bool("once"), OptOut: in.String("opt-out"), AllowPrivate: in.Bool("allow-private"),
		Interval: cmp.Or(in.Duration("interval"), map[bool]time.Duration{false: time.Hour, true: 24 * time.Hour}[all]),
		Gap:      in.Duration("gap"), Timeout: in.Duration("timeout"), Rate: in.Float64("rate"),
		UserAgent: fmt.Sprintf("Sentinel/%s (MCP surface monitor; contact: %s)", version(), cmp.Or(contact, "none given")),
		Log:       logger, Alert: func(a monitor.Alert) error { return printAlert(a, asJSON) },
		Progress: watchProgress(all, in.Bool("once")),
	}
	const slowest, fastest = 0.001, 1e6
	switch {
	case err != nil:
		return opts, err
	case all && opts.Names != nil:
		return opts, in.usage("--all takes no names")
	case all && contact == "", contact != "" && !strings.Contains(contact, "@") && !strings.Contains(contact, "://"):
		return opts, hint.New("those whom you probe must be able to reach you", "pass --contact with an email address or a URL")
	case strings.ContainsFunc(contact, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		return opts, errors.New("--contact must be printable ASCII")
	case opts.Interval <= 0, opts.Timeout <= 0, opts.Gap < 0, !(opts.Rate >= slowest && opts.Rate <= fastest):
		return opts, errors.New("--interval, --timeout and --rate must be more than zero, and --gap no less")
	}
	if address := strings.TrimSpace(cmp.Or(in.String("webhook"), os.Getenv("SENTINEL_WEBHOOK_URL"))); address != "" || in.IsSet("webhook") {
		if opts.Webhook, err = monitor.NewWebhook(address, in.String("webhook-format")); err != nil {
			return opts, err
		}
	}
	if all {
		return opts, nil
	}
	// A name in the registry has a slash, which few in a project do.
	g, err := in.project()
	own := slices.ContainsFunc(opts.Names, func(name string) bool {
		return !strings.Contains(name, "/") || err == nil && slices.Contains(g.Configured(), name)
	})
	if own || opts.Names == nil {
		opts.Project = "."
	}
	return opts, nil
}

// printAlert writes an alert to stdout, as text or as one line of JSON.
func printAlert(a monitor.Alert, asJSON bool) error {
	if asJSON {
		return report.WriteJSONLine(os.Stdout, a)
	}
	heading := fmt.Sprintf("ALERT %s  %s  %s  %s", a.ID, a.Time.Format(time.RFC3339), a.Server, a.URL)
	_, err := fmt.Print(terminal.Escape(strings.TrimSpace(heading)), "\n", report.Findings(a.Findings, colour(os.Stdout)))
	return err
}

// watchProgress names the servers that fail, unless there are thousands.
func watchProgress(all, once bool) func(monitor.Progress) {
	var bar *progressbar.ProgressBar
	last := map[monitor.Subject]monitor.Outcome{}
	return func(p monitor.Progress) {
		repeated := p.Outcome == last[p.Subject] && p.Outcome == monitor.Flagged ||
			p.Outcome == monitor.StillChanged && last[p.Subject] != ""
		last[p.Subject] = p.Outcome
		switch {
		case all && once && isTerminal(os.Stderr):
			if bar == nil {
				bar = progressbar.Default(int64(p.Total), "probing")
			}
			_ = bar.Add(1) // progress that cannot be drawn is no reason to stop
		case all:
		case p.Err != nil:
			printError(fmt.Errorf("%s: %w", p.Name, p.Err))
		case !once && p.Outcome != monitor.Unchanged && !repeated:
			fmt.Fprintf(os.Stderr, "%s: %s\n", terminal.Escape(p.Name), p.Outcome)
		}
	}
}

func accept(in *invocation, m *monitor.Monitor) error {
	found, err := in.assess(m)
	if err != nil {
		return err
	}
	for _, unwanted := range []func(monitor.Assessment) bool{
		func(a monitor.Assessment) bool { return a.Open == nil },
		monitor.Assessment.Gone,
	} {
		if rest := slices.DeleteFunc(slices.Clone(found), unwanted); len(rest) > 0 {
			found = rest
		}
	}
	if len(found) > 1 {
		return hint.With(fmt.Errorf("%d servers fit that name", len(found)), `name one by its URL or id, which "sentinel score" shows`)
	}
	recorded, err := m.Findings(in.Context.Context, found[0].Open...)
	if err != nil {
		return err
	}
	var open []finding.Finding
	for _, r := range recorded {
		open = append(open, r.Finding)
	}
	fmt.Print(report.Findings(open, colour(os.Stdout)))
	if err := m.Accept(in.Context.Context, found[0], strings.TrimSpace(in.String("reason"))); err != nil {
		return err
	}
	_, err = fmt.Printf("What %s last declared is now its baseline.\n", terminal.Escape(found[0].Name))
	return err
}
