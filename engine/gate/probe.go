package gate

import (
	"context"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
)

// Probe reads one surface. If the server may not be started or does not
// answer, the report says why, and names nothing as checked.
func (g *Gate) Probe(ctx context.Context, t Target) (surface.Surface, *finding.Report, error) {
	server, err := t.server(g.project)
	if err != nil {
		return surface.Surface{}, nil, err
	}
	if server == nil {
		return probeFile(g.project, t.Name)
	}
	lock, err := g.lockFor(server)
	if err != nil {
		return surface.Surface{}, nil, err
	}
	r := g.newRun()
	observed := r.observe(ctx, lock, r.admit(lock, server))
	record(ctx, g.opts, r.ledgerEntries(evidence.ProbeCommand, nil, observed))
	if len(observed) == 0 {
		return surface.Surface{}, r.finish(), nil
	}
	return observed[0].Raw, r.report, nil
}

func probeFile(p *project.Project, path string) (surface.Surface, *finding.Report, error) {
	s, err := textfile.Load(path, surface.Parse)
	if err != nil {
		return surface.Surface{}, nil, err
	}
	if s.Partial {
		return s, &finding.Report{Incomplete: []finding.Incomplete{partialList(path, p.FileLocation(path, 1))}}, nil
	}
	return s, &finding.Report{Checked: []string{path}}, nil
}
