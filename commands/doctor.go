package commands

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/doctor"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

func doctorCommand() command {
	return command{
		name:    "doctor",
		summary: "say for each client what is wrapped, whether its hooks run, and what is withheld",
		details: "Starts no server, and reads what the proxies and hooks have left on this machine.\n" +
			"Exits 1 if something is unprotected or broken.",
		examples: []string{"sentinel doctor", "sentinel doctor --config ~/.claude.json"},
		flags:    []cli.Flag{formatFlag(), configFlag()},
		run:      runDoctor,
	}
}

func runDoctor(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	d, err := doctor.Examine(".", in.state, in.StringSlice("config"))
	if err != nil {
		return err
	}
	if err := printResult(asJSON, d, diagnosisText(d)); err != nil {
		return err
	}
	if len(d.Problems) > 0 {
		return errFailed
	}
	return nil
}

var policyTexts = map[doctor.Policy]string{
	doctor.OwnPolicy:     "the one in ",
	doctor.DefaultPolicy: "the default",
	doctor.NoPolicy:      `none: "default_policy" is false, so the agent may call every approved tool`,
	doctor.UnknownPolicy: "unknown",
}

var viaTexts = map[project.Via]string{
	project.OwnProxy:    "wrapped",
	project.SharedProxy: "behind the shared proxy",
	project.NoProxy:     "not wrapped",
}

func diagnosisText(d *doctor.Diagnosis) string {
	var out terminal.Page
	out.WriteString(terminal.Table(
		[]string{"project", d.Project},
		[]string{"program", cmp.Or(d.Program, "not on PATH")},
		[]string{"policy", policyTexts[d.Policy] + d.PolicyFile},
	))
	for _, c := range d.Clients {
		out.Printf("\n%s: %s\n", c.Name, hooksText(c.Hooks))
		var rows [][]string
		for _, s := range c.Servers {
			rows = append(rows, []string{"  " + s.Name, viaTexts[s.Via], serverStatusText(s)})
		}
		out.WriteString(terminal.Table(rows...))
	}
	out.WriteString("\n")
	for _, r := range d.Requests {
		out.Line(`waiting for "sentinel policy allow %s": %s`, r.ID, r.Summary)
	}
	for _, what := range d.NotChecked {
		out.Line("not checked: %s", what)
	}
	for _, p := range d.Problems {
		out.Line("problem: %s", p.Cause)
		out.Line("  hint: %s", p.Remedy)
	}
	if len(d.Problems) == 0 {
		out.Line("no problem found")
	} else {
		out.Line("failed: %s", terminal.Count(len(d.Problems), "problem"))
	}
	return out.String()
}

func hooksText(h *doctor.Hooks) string {
	switch {
	case h == nil:
		return "Sentinel has no hooks for it"
	case !h.Heard.IsZero():
		return fmt.Sprintf("hooks %s, last heard %s", h.State, h.Heard.Local().Format(time.DateTime))
	case h.State == clients.HooksAbsent:
		return "hooks absent"
	default:
		return fmt.Sprintf("hooks %s, never heard", h.State)
	}
}

func serverStatusText(s doctor.Server) string {
	const maxNamed = 5
	if s.Status == doctor.Unseen {
		return "approved; no proxy has checked it since the project last changed"
	}
	text := string(s.Status)
	if s.Withheld != nil {
		text += ": " + strings.Join(s.Withheld[:min(len(s.Withheld), maxNamed)], ", ")
	}
	if more := len(s.Withheld) - maxNamed; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if !s.Seen.IsZero() {
		text += ", as of " + s.Seen.Local().Format(time.DateTime)
	}
	return text
}
