package commands

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/internal/hint"
)

func scoreCommand() command {
	return command{
		name:     "score",
		summary:  "say what the stored evidence on a server comes to",
		operands: "SERVER",
		details: "A server goes by its name, URL or id. Nothing is probed.\n" +
			"Exits 1 if a SECURITY or IDENTITY finding is open, and 3 if the score is unknown.",
		examples: []string{"sentinel score notes", "sentinel score https://example.com/mcp"},
		flags:    []cli.Flag{formatFlag()},
		complete: serverCandidates,
		run:      withMonitor(runScore),
	}
}

func runScore(in *invocation, m *monitor.Monitor) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	found, err := in.assessNamed(m)
	if err != nil {
		return err
	}
	worst := found[0]
	result := struct {
		monitor.Assessment
		Others []monitor.Assessment `json:"others"`
	}{worst, found[1:]}
	if err := printResult(asJSON, result, assessmentsText(found)); err != nil {
		return err
	}
	switch worst.Rating {
	case monitor.Dangerous:
		return errFailed
	case monitor.Unknown:
		return errUnchecked
	default:
		return nil
	}
}

// assessNamed returns the servers that go by the one operand, worst first. There is at least one.
func (in *invocation) assessNamed(m *monitor.Monitor) ([]monitor.Assessment, error) {
	if len(in.names()) != 1 {
		return nil, in.usageError("name one server")
	}
	name := in.names()[0]
	found, err := m.Find(in.ctx, name)
	if err != nil {
		return nil, err
	}
	found = in.preferOwnServer(name, found)
	if len(found) == 0 {
		return nil, hint.New(fmt.Sprintf("nothing is known of %q", name), `run "sentinel approve" in its project; `+
			`or, for a registry's server, "sentinel sync" and then "sentinel watch --once" with its name`)
	}
	return found, nil
}

// preferOwnServer keeps only this project's server, if the project has or once had one of that name.
func (in *invocation) preferOwnServer(name string, found []monitor.Assessment) []monitor.Assessment {
	g, err := in.openProject()
	if err != nil {
		return found // a score needs no project
	}
	removedHere := func(a monitor.Assessment) bool {
		return a.Project == g.Root() && a.Name == name && a.Status == monitor.Removed
	}
	if !slices.Contains(g.Configured(), name) && !slices.ContainsFunc(found, removedHere) {
		return found
	}
	own := slices.DeleteFunc(found, func(a monitor.Assessment) bool { return a.Project != g.Root() })
	if len(own) == 0 {
		own = append(own, monitor.WithoutEvidence(monitor.Subject{Project: g.Root(), Name: name}))
	}
	return own
}
