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
			"A command inherits only basic variables such as PATH, HOME and LANG, and those for proxies and certificates.\n" +
			"To give it others, declare it in a config with an env.",
		flags: append(probeFlags(), formatFlag("text or json")),
		run:   probeOne,
	}
}

func probeOne(in *invocation) error {
	targets := in.targets()
	if len(targets) != 1 {
		return in.usage("probe takes one target")
	}
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	s, err := in.open()
	if err != nil {
		return err
	}
	declared, r, err := s.gate.Probe(in.Context.Context, targets[0])
	switch {
	case err != nil:
		return err
	case len(r.Checked) == 0:
		// Standard output is for a surface alone: it is often sent to a file.
		return explain(r)
	case asJSON:
		return report.WriteJSON(os.Stdout, declared)
	default:
		_, err = fmt.Print(report.Surface(declared, colour(os.Stdout)))
		return err
	}
}
