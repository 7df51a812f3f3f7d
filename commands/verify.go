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
		flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "base", Usage: "take launches, waivers and the threshold from the git revision `REV`"},
			&cli.BoolFlag{Name: "cross-check", Usage: "probe again under a common client's name, and in the other era", DisableDefaultText: true},
			&cli.BoolFlag{Name: "no-skip", Usage: "do not honour skip_without, as on a scheduled run", DisableDefaultText: true},
		}, gateFlags(), probeFlags()),
		run: verify,
	}
}

func verify(in *invocation) error {
	s, err := in.open()
	if err != nil {
		return err
	}
	r, err := s.gate.Verify(in.Context.Context, in.names())
	if err != nil {
		return err
	}
	var changed []string
	for _, f := range r.Findings {
		if approvable(r, f) && !slices.Contains(changed, f.Server) {
			changed = append(changed, f.Server)
		}
	}
	var next []report.Step
	switch {
	case len(changed) == 0:
	case in.IsSet("base"):
		next = append(next, report.Step{Purpose: "for a maintainer to review the branch", Command: in.again("diff", nil, "--base", in.String("base"))})
	default:
		next = append(next, report.Step{Purpose: "to review and approve", Command: in.again("approve", changed)})
	}
	return s.finish(r, next...)
}

// approvable is false for what only an edit of sentinel.yaml clears, and for a new entry that
// cannot be started, such as an outdated one for the proxy: the report says how to mend that.
func approvable(r *finding.Report, f finding.Finding) bool {
	unusable := slices.ContainsFunc(r.Incomplete, func(c finding.Incomplete) bool { return c.Server == f.Server })
	return f.Rule != rules.TwoFaces && f.Rule != rules.VoidFilter && f.Rule != rules.Oversize && (f.Rule != rules.NotLocked || !unusable)
}
