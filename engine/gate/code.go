package gate

import (
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/rules"
)

// noteUnpinned says which of the servers can change their code under an unchanged config.
func (g *Gate) noteUnpinned(r *finding.Report, seen []baseline.Observation) {
	for _, s := range seen {
		switch {
		case s.Code == nil:
		case s.Code.Unpinned() != "":
			g.noteCode(r, s, "code that it runs has no pin: %s", s.Code.Unpinned())
		case s.Code.Floats():
			g.noteCode(r, s, "its version floats, so clients run each new release before it is approved")
		}
	}
}

func (g *Gate) noteCode(r *finding.Report, s baseline.Observation, format string, args ...any) {
	r.Add(g.project.AtConfig(s.Server, finding.New(rules.Unpinned, s.Name, baseline.PinPath, format, args...)))
}
