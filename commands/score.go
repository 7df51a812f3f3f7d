package commands

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/internal/hint"
)

func scoreCommand() command {
	return command{
		name:     "score",
		summary:  "say what the stored evidence on a server comes to",
		operands: "SERVER",
		details: "A server goes by its name, URL or id. Nothing is probed.\n" +
			"Exits 1 if a SECURITY or IDENTITY finding is open, and 3 if the score is unknown.",
		flags: []cli.Flag{formatFlag("text or json")},
		run:   withMonitor(score),
	}
}

// assess returns the servers of the one name given, worst first. This project's hides any other.
func (in *invocation) assess(m *monitor.Monitor) ([]monitor.Assessment, error) {
	if len(in.names()) != 1 {
		return nil, in.usage("name one server")
	}
	name := in.names()[0]
	found, err := m.Find(in.Context.Context, name)
	g, errProject := in.project()
	removedHere := func(a monitor.Assessment) bool {
		return a.Project == g.Root() && a.Name == name && a.Status == monitor.Removed
	}
	if errProject == nil && (slices.Contains(g.Configured(), name) || slices.ContainsFunc(found, removedHere)) {
		found = slices.DeleteFunc(found, func(a monitor.Assessment) bool { return a.Project != g.Root() })
		if len(found) == 0 {
			found = append(found, monitor.WithoutEvidence(monitor.Subject{Project: g.Root(), Name: name}))
		}
	}
	if err == nil && len(found) == 0 {
		err = hint.With(fmt.Errorf("nothing is known of %q", name), `run "sentinel approve" in its project; or, for a registry's server, "sentinel sync" and then "sentinel watch --once" with its name`)
	}
	return found, err
}

func score(in *invocation, m *monitor.Monitor) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	found, err := in.assess(m)
	switch {
	case err != nil:
		return err
	case asJSON:
		err = report.WriteJSON(os.Stdout, struct {
			monitor.Assessment
			Others []monitor.Assessment `json:"others"`
		}{found[0], found[1:]})
	default:
		_, err = fmt.Print(assessmentsText(found))
	}
	switch {
	case err != nil:
		return err
	case found[0].Rating == monitor.Dangerous:
		return Status(finding.Failed)
	case found[0].Rating == monitor.Unknown:
		return Status(finding.Unchecked)
	default:
		return nil
	}
}
