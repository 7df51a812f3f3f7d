package commands

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/rules"
)

func verifyCommand() command {
	return command{
		name:     "verify",
		summary:  "the gate: compare live servers with the lock",
		operands: "[SERVER...]",
		details:  "A server that is not in the lock, or whose launch differs from it, is reported and not started.",
		examples: []string{"sentinel verify", "sentinel verify --base origin/main --sarif sentinel.sarif"},
		flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "base", Usage: "take launches, waivers and the threshold from the git revision `REV`"},
			switchFlag("cross-check", "probe again under a common client's name, and in the other era"),
			switchFlag("no-skip", "do not honour skip_without, as on a scheduled run"),
		}, gateFlags(), probeFlags()),
		complete: serverCandidates,
		run:      runVerify,
	}
}

func runVerify(in *invocation) error {
	g, out, err := in.openGate()
	if err != nil {
		return err
	}
	r, err := g.Verify(in.ctx, in.names())
	if err != nil {
		return err
	}
	var changed []string
	for _, f := range r.Findings {
		if approvable(r, f) && !slices.Contains(changed, f.Server) {
			changed = append(changed, f.Server)
		}
	}
	switch {
	case len(changed) == 0:
		return out.finish(r)
	case in.IsSet("base"):
		diff := in.followUp("diff", nil, "--base", in.String("base"))
		return out.finish(r, report.Step{Purpose: "for a maintainer to review the branch", Command: diff})
	default:
		return out.finish(r, report.Step{Purpose: "to review and approve", Command: in.followUp("approve", changed)})
	}
}

// approvable reports whether "sentinel approve" could clear a finding of r.
func approvable(r *finding.Report, f finding.Finding) bool {
	switch f.Rule {
	case rules.TwoFaces, rules.VoidFilter, rules.Oversize:
		return false // only an edit of sentinel.yaml or of the server clears these
	case rules.NotLocked:
		// A new server that cannot be started must be mended first, and the report says how.
		return !slices.ContainsFunc(r.Incomplete, func(c finding.Incomplete) bool { return c.Server == f.Server })
	default:
		return true
	}
}
