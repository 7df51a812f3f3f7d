package commands

import (
	"fmt"
	"os"

	"github.com/sentinel/sentinel/engine/report"
)

func probeCommand() command {
	return command{
		name:     "probe",
		summary:  "print everything that one server declares",
		operands: "TARGET | -- COMMAND [ARG...]",
		details: "A target is a configured server, a URL or a surface file. The JSON output is a surface file.\n" +
			"A command inherits only basic variables such as PATH, HOME and LANG, " +
			"and those for proxies and certificates.\n" +
			"To give it others, declare it in a config with an env.",
		examples: []string{"sentinel probe notes", "sentinel probe --format json -- node server.js > surface.json"},
		flags:    append(probeFlags(), formatFlag()),
		complete: serverCandidates,
		run:      runProbe,
	}
}

func runProbe(in *invocation) error {
	targets := in.targets()
	if len(targets) != 1 {
		return in.usageError("probe takes one target")
	}
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	g, _, err := in.openGate()
	if err != nil {
		return err
	}
	declared, r, err := g.Probe(in.ctx, targets[0])
	switch {
	case err != nil:
		return err
	case len(r.Checked) == 0:
		// Standard output is for a surface alone: it is often sent to a file.
		return explainNotReached(r)
	case asJSON:
		return report.WriteJSON(os.Stdout, declared)
	default:
		_, err = fmt.Print(report.Surface(declared, useColour(os.Stdout)))
		return err
	}
}
