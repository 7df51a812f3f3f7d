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

const (
	defaultWatchRate    = 5
	defaultWatchGap     = time.Second
	defaultWatchTimeout = 30 * time.Second
)

func watchCommand() command {
	return command{
		name:     "watch",
		summary:  "probe servers on a schedule, and alert when one turns dangerous",
		operands: "[SERVER...]",
		details: "Watches the project's servers, or those named, which may be the registry's. Alerts go to stdout.\n" +
			"With --once, exits 1 while an alert is open, and 3 if a server was not checked,\n" +
			"an alert not delivered or the run not recorded.",
		examples: []string{
			"sentinel watch --interval 15m",
			"sentinel watch --all --once --contact you@example.com",
		},
		flags:    watchFlags(),
		complete: serverCandidates,
		run:      withMonitor(runWatch),
	}
}

func watchFlags() []cli.Flag {
	webhookFormat := &cli.StringFlag{Name: "webhook-format", Usage: "post this `FORMAT`", DefaultText: "by the host"}
	return []cli.Flag{
		switchFlag("all", "watch every remote in the registry that needs no credential"),
		switchFlag("once", "give each server one turn, and exit"),
		&cli.DurationFlag{
			Name:        "interval",
			Usage:       "probe each server once in this `DURATION`",
			DefaultText: "1h, or 24h with --all",
		},
		&cli.StringFlag{Name: "contact", Usage: "tell servers this `ADDRESS` or URL of yours; --all needs it"},
		&cli.Float64Flag{Name: "rate", Value: defaultWatchRate, Usage: "send at most `N` requests a second in all"},
		&cli.DurationFlag{
			Name:  "gap",
			Value: defaultWatchGap,
			Usage: "leave this `DURATION` between requests to one host",
		},
		timeoutFlag("give a registry server this `DURATION` to answer", defaultWatchTimeout),
		&cli.StringFlag{
			Name:        "opt-out",
			Usage:       "never probe what `FILE` lists",
			DefaultText: "opt-out.txt in the state directory",
		},
		switchFlag("allow-private", "let the registry's URLs lead to private and loopback addresses"),
		&cli.StringFlag{Name: "webhook", Usage: "also post alerts to `URL`", DefaultText: "$SENTINEL_WEBHOOK_URL"},
		withChoices(webhookFormat, "json", "slack"),
		switchFlag("accept", "probe nothing, and make what a registry server last declared its baseline"),
		&cli.StringFlag{Name: "reason", Usage: "with --accept, record `TEXT` as the reason"},
		formatFlag(),
		configFlag(),
	}
}

// withMonitor adapts a command that works on the history of servers.
func withMonitor(run func(*invocation, *monitor.Monitor) error) func(*invocation) error {
	return func(in *invocation) error {
		m, err := monitor.Open(in.state)
		if err != nil {
			return failIfBroken(err)
		}
		return failIfBroken(run(in, m))
	}
}

func runWatch(in *invocation, m *monitor.Monitor) error {
	if in.Bool("accept") {
		return acceptBaseline(in, m)
	}
	opts, err := watchOptions(in)
	if err != nil {
		return err
	}
	summary, err := m.Watch(in.ctx, opts)
	if err != nil || !opts.Once {
		return err
	}
	printWatchSummary(summary)
	anyChecked := slices.ContainsFunc(checkedOutcomes, func(o monitor.Outcome) bool { return summary.Outcomes[o] > 0 })
	anyMissed := summary.Outcomes[monitor.Failed]+summary.Outcomes[monitor.Deferred] > 0
	switch {
	case len(summary.Open) > 0:
		return errFailed
	case !anyChecked, anyMissed, summary.Undelivered != nil, summary.Unrecorded != nil, in.ctx.Err() != nil:
		return errUnchecked
	default:
		return nil
	}
}

// The outcomes in which a server's surface was read, and those in which it was not.
var (
	checkedOutcomes = []monitor.Outcome{
		monitor.New, monitor.Unchanged, monitor.Changed, monitor.StillChanged, monitor.Flagged,
	}
	uncheckedOutcomes = []monitor.Outcome{monitor.Failed, monitor.Deferred, monitor.OptedOut}
)

func printWatchSummary(summary monitor.WatchResult) {
	for _, s := range summary.Open {
		logger.Warn("{name} has an open alert", "name", s.Name, "hint", fmt.Sprintf(`run "sentinel score %s"`, s.ID()))
	}
	var counts []string
	for _, outcome := range slices.Concat(checkedOutcomes, uncheckedOutcomes) {
		if n := summary.Outcomes[outcome]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	outcomes := cmp.Or(strings.Join(counts, ", "), "nothing to watch")
	fmt.Fprintf(os.Stderr, "%s; %d with an open alert\n", outcomes, len(summary.Open))
}

func watchOptions(in *invocation) (monitor.WatchOptions, error) {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return monitor.WatchOptions{}, err
	}
	all := in.Bool("all")
	if all && len(in.names()) > 0 {
		return monitor.WatchOptions{}, in.usageError("--all takes no names")
	}
	userAgent, err := watchUserAgent(strings.TrimSpace(in.String("contact")), all)
	if err != nil {
		return monitor.WatchOptions{}, err
	}
	defaultInterval := time.Hour
	if all {
		defaultInterval = 24 * time.Hour
	}
	opts := monitor.WatchOptions{
		Configs:      in.StringSlice("config"),
		Names:        in.names(),
		Once:         in.Bool("once"),
		OptOut:       in.String("opt-out"),
		AllowPrivate: in.Bool("allow-private"),
		Interval:     cmp.Or(in.Duration("interval"), defaultInterval),
		Gap:          in.Duration("gap"),
		Timeout:      cmp.Or(in.Duration("timeout"), defaultWatchTimeout),
		Rate:         in.Float64("rate"),
		UserAgent:    userAgent,
		Log:          logger,
		Alert:        func(a monitor.Alert) error { return printAlert(a, asJSON) },
		Progress:     watchProgress(all, in.Bool("once")),
	}
	const minRate, maxRate = 0.001, 1e6
	validRate := opts.Rate >= minRate && opts.Rate <= maxRate // false for NaN
	if opts.Interval <= 0 || opts.Gap < 0 || !validRate {
		return monitor.WatchOptions{}, errors.New("--interval and --rate must be more than zero, and --gap no less")
	}
	webhook := strings.TrimSpace(cmp.Or(in.String("webhook"), os.Getenv("SENTINEL_WEBHOOK_URL")))
	if webhook != "" || in.IsSet("webhook") {
		opts.Webhook, err = monitor.NewWebhook(webhook, in.String("webhook-format"))
		if err != nil {
			return monitor.WatchOptions{}, err
		}
	}
	if !all && namesProjectServers(in) {
		opts.Project = "."
	}
	return opts, nil
}

// watchUserAgent returns the User-Agent that tells the owner of a probed server whom to contact.
func watchUserAgent(contact string, required bool) (string, error) {
	reachable := strings.Contains(contact, "@") || strings.Contains(contact, "://")
	if !reachable && (required || contact != "") {
		return "", hint.New("those whom you probe must be able to reach you",
			"pass --contact with an email address or a URL")
	}
	if strings.ContainsFunc(contact, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("--contact must be printable ASCII")
	}
	return fmt.Sprintf("Sentinel/%s (MCP surface monitor; contact: %s)", version(), cmp.Or(contact, "none given")), nil
}

// namesProjectServers reports whether the operands mean this project's servers, and not the registry's.
// Every name in the registry has a slash, which few in a project do.
func namesProjectServers(in *invocation) bool {
	if len(in.names()) == 0 {
		return true
	}
	var configured []string
	if g, err := in.openProject(); err == nil {
		configured = g.Configured()
	}
	return slices.ContainsFunc(in.names(), func(name string) bool {
		return !strings.Contains(name, "/") || slices.Contains(configured, name)
	})
}

// printAlert writes an alert to stdout, as text or as one line of JSON.
func printAlert(a monitor.Alert, asJSON bool) error {
	if asJSON {
		return report.WriteJSONLine(os.Stdout, a)
	}
	heading := fmt.Sprintf("ALERT %s  %s  %s  %s", a.ID, a.Time.Format(time.RFC3339), a.Server, a.URL)
	heading = terminal.Escape(strings.TrimSpace(heading))
	_, err := fmt.Print(heading, "\n", report.Findings(a.Findings, useColour(os.Stdout)))
	return err
}

// watchProgress returns what shows each probe's outcome. The whole registry gets a progress bar at most.
func watchProgress(all, once bool) func(monitor.Progress) {
	if all {
		return registryProgress(once && isTerminal(os.Stderr))
	}
	last := map[monitor.Subject]monitor.Outcome{}
	return func(p monitor.Progress) {
		previous := last[p.Subject]
		last[p.Subject] = p.Outcome
		repeated := p.Outcome == monitor.Flagged && previous == monitor.Flagged ||
			p.Outcome == monitor.StillChanged && previous != ""
		switch {
		case p.Err != nil:
			logger.Error("{name}", "name", p.Name, "error", p.Err)
		case !once && p.Outcome != monitor.Unchanged && !repeated:
			fmt.Fprintf(os.Stderr, "%s: %s\n", terminal.Escape(p.Name), p.Outcome)
		}
	}
}

func registryProgress(visible bool) func(monitor.Progress) {
	var bar *progressbar.ProgressBar
	return func(p monitor.Progress) {
		if !visible {
			return
		}
		if bar == nil {
			bar = progressbar.Default(int64(p.Total), "probing")
		}
		_ = bar.Add(1) // progress that cannot be drawn is no reason to stop
	}
}

// acceptBaseline shows a server's open findings, and makes what it last declared its baseline.
func acceptBaseline(in *invocation, m *monitor.Monitor) error {
	found, err := in.assessNamed(m)
	if err != nil {
		return err
	}
	found = dropUnlessAll(found, func(a monitor.Assessment) bool { return a.Open == nil })
	found = dropUnlessAll(found, monitor.Assessment.Gone)
	if len(found) > 1 {
		return hint.New(fmt.Sprintf("%d servers fit that name", len(found)),
			`name one by its URL or id, which "sentinel score" shows`)
	}
	server := found[0]
	recorded, err := m.Findings(in.ctx, server.Open...)
	if err != nil {
		return err
	}
	var open []finding.Finding
	for _, r := range recorded {
		open = append(open, r.Finding)
	}
	fmt.Print(report.Findings(open, useColour(os.Stdout)))
	if err := m.Accept(in.ctx, server, in.reason()); err != nil {
		return err
	}
	_, err = fmt.Printf("What %s last declared is now its baseline.\n", terminal.Escape(server.Name))
	return err
}

// dropUnlessAll removes the unwanted items, unless that would leave none.
func dropUnlessAll[T any](items []T, unwanted func(T) bool) []T {
	if rest := slices.DeleteFunc(slices.Clone(items), unwanted); len(rest) > 0 {
		return rest
	}
	return items
}
