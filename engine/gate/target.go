package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
)

// Target is something to read a surface from: a command line if Command is
// set, and otherwise the configured server, URL or file that Name gives.
type Target struct {
	Name    string
	Command []string
}

var errNoSuchTarget = errors.New("is not a configured server, a URL or a file")

// server returns the server that t stands for, or nil if it is a file.
func (g *Gate) server(t Target) (*project.Server, error) {
	if len(t.Command) > 0 {
		dir, err := os.Getwd()
		return g.project.Unconfigured(filepath.Base(t.Command[0]), clients.Launch{Command: t.Command[0], Args: t.Command[1:], Dir: dir}), err
	}
	if s := g.project.Server(t.Name); s != nil {
		return s, nil
	}
	if strings.HasPrefix(t.Name, "http://") || strings.HasPrefix(t.Name, "https://") {
		if u, err := url.Parse(t.Name); err != nil || u.Host == "" {
			return nil, errors.New("the URL is not valid")
		}
		s := g.project.Unconfigured("", clients.Launch{URL: t.Name})
		s.Name = s.Launch.URL // without its secrets
		return s, nil
	}
	if _, err := os.Stat(t.Name); err != nil {
		return nil, hint.With(
			fmt.Errorf("%q %w%s", t.Name, errNoSuchTarget, suggest.Instead(t.Name, g.under(lockfile.New()).ServerNames())),
			`to start a command, put it after "--"`,
		)
	}
	return nil, nil //nolint:nilnil // a file is no server
}

// Probe reads one surface. If the server may not be started or does not
// answer, the report says why, and names nothing as checked.
func (g *Gate) Probe(ctx context.Context, t Target) (surface.Surface, *finding.Report, error) {
	r := new(finding.Report)
	server, err := g.server(t)
	if err != nil {
		return surface.Surface{}, nil, err
	}
	if server == nil {
		s, err := textfile.Load(t.Name, surface.Parse)
		if s.Partial {
			r.Incomplete = append(r.Incomplete, partial(t.Name, g.project.FileLocation(t.Name, 1)))
		} else {
			r.Checked = []string{t.Name}
		}
		return s, r, err
	}
	seen, _, err := g.visit(ctx, r, []*project.Server{server})
	if g.record("probe", r, seen); len(seen) == 0 {
		return surface.Surface{}, g.conclude(r), err
	}
	return seen[0].Raw, r, nil
}

// visit probes those of servers that may be started. What the user typed out
// needs no approval; what a config says does, once there is a lock.
func (g *Gate) visit(ctx context.Context, r *finding.Report, servers []*project.Server) ([]baseline.Observation, *lockfile.Lock, error) {
	var approved *lockfile.Lock
	var admitted []*project.Server
	for _, s := range servers {
		var lock *lockfile.Lock
		if len(s.Sources) > 0 {
			var err error
			if lock, err = g.lock(); err != nil {
				return nil, nil, err
			}
		}
		if g.admit(r, lock, s) {
			admitted = append(admitted, s)
		}
		if lock != nil {
			approved = lock
		}
	}
	return g.observe(ctx, r, approved, admitted), cmp.Or(approved, lockfile.New()), nil
}
