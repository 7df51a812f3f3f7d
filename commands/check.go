package commands

import "slices"

func checkCommand() command {
	return command{
		name:     "check",
		summary:  "audit surfaces that have no baseline",
		operands: "[TARGET...] [-- COMMAND [ARG...]]",
		details: "A target is a configured server, a URL, a surface file, a lock or a directory of surface files.\n" +
			"With none, every configured server is audited. Once there is a lock, only approved launches are started.",
		examples: []string{
			"sentinel check",
			"sentinel check https://example.com/mcp",
			"sentinel check -- node server.js",
		},
		flags:    slices.Concat(gateFlags(), probeFlags()),
		complete: serverCandidates,
		run:      runCheck,
	}
}

func runCheck(in *invocation) error {
	g, out, err := in.openGate()
	if err != nil {
		return err
	}
	r, err := g.Check(in.ctx, in.targets())
	if err != nil {
		return err
	}
	return out.finish(r)
}
