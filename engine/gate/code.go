package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/pin"
	"github.com/sentinel/sentinel/engine/probe"
	"github.com/sentinel/sentinel/rules"
)

const pinPath = "/pin"

// resolve finds the code that a server's launch stands for, and runs none of it.
func (g *Gate) resolve(ctx context.Context, s *sighting, locked pin.Pin, aim pin.Aim) {
	target, err := s.Target()
	if s.err = err; err != nil {
		return
	}
	timeout := cmp.Or(g.probeOptions(*s).Timeout, probe.DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("its registry gave no answer in %s", timeout))
	defer cancel()
	s.code = pin.Read(target)
	s.pin, s.err = s.code.Resolve(ctx, locked, aim)
}

// start probes a server at the code that it was resolved to, or as it is written if it was not.
func (g *Gate) start(ctx context.Context, s *sighting) {
	if s.code == nil {
		s.target, s.err = s.Target()
	} else {
		s.target, s.err = pin.Target(s.Server, s.pin)
	}
	if s.err == nil {
		s.raw, s.err = probe.Surface(ctx, s.target, g.probeOptions(*s))
		s.surface = s.Varying.Mask(s.raw)
	}
}

// otherCode returns the finding on a pin that is not the locked one, or nil. A server that is not locked has none.
func otherCode(lock *lockfile.Lock, name string, now pin.Pin) *finding.Finding {
	entry, locked := lock.Servers[name]
	if !locked || entry.Pin.Equal(now) {
		return nil
	}
	what := "the code differs from the approved pin"
	switch {
	case entry.Pin.IsZero():
		what = "the code has no approved pin"
	case now.IsZero():
		what = "the code is no longer pinned"
	}
	f := finding.New(rules.CodeChanged, name, pinPath, "%s", what)
	f.Old, f.New = entry.Pin.String(), now.String()
	f.Evidence = strings.ReplaceAll(cmp.Or(f.New, f.Old), "\n", "; ")
	return &f
}

// withPin shows a new server's code with its launch.
func withPin(f finding.Finding, p pin.Pin) finding.Finding {
	if f.Rule == rules.NotLocked && !p.IsZero() {
		f.New += "\n" + p.String()
	}
	return f
}

// noteUnpinned says which of the servers can change their code under an unchanged config.
func (g *Gate) noteUnpinned(r *finding.Report, seen []sighting) {
	for _, s := range seen {
		switch {
		case s.code == nil:
		case s.code.Unpinned != "":
			g.noteCode(r, s, "code that it runs has no pin: %s", s.code.Unpinned)
		case s.code.Floats():
			g.noteCode(r, s, "its version floats, so clients run each new release before it is approved")
		}
	}
}

func (g *Gate) noteCode(r *finding.Report, s sighting, format string, args ...any) {
	r.Add(g.atConfig(s.Server, finding.New(rules.Unpinned, s.Name, pinPath, format, args...)))
}
