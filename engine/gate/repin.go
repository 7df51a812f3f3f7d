package gate

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// reviewCode resolves the admitted servers, and returns those whose code the reviewer lets run.
func (a *approval) reviewCode(ctx context.Context, admitted []*project.Server) (agreed []baseline.Observation, err error) {
	resolved := a.each(a.report, a.unseen(a.before, admitted), func(s *baseline.Observation) {
		s.Approval = launch.ByReviewer(a.before.Servers[s.Name].Pin)
		s.Resolve(ctx, a.aim(s.Server))
	})
	for _, s := range resolved {
		if a.respell(ctx, &s); s.Err != nil {
			a.unchecked(a.report, s.Server, s.Err)
			continue
		}
		if stranger := baseline.PinMismatch(a.before, s.Name, s.Pin); stranger != nil {
			start, err := a.reviewer.Launch(a.project.AtConfig(s.Server, *stranger))
			if err != nil {
				return nil, err
			}
			if !start {
				a.refuse(s.Name, a.project.AtConfig(s.Server, *stranger))
				continue
			}
		}
		s.Approval = launch.ByReviewer(s.Pin)
		agreed = append(agreed, s)
	}
	return agreed, nil
}

func (a *approval) aim(s *project.Server) pin.Aim {
	switch {
	case a.reviewer.Update:
		return pin.Newest
	case a.reviewer.Pin && baseline.LaunchMismatch(a.before, s.Name, s.Launch) == nil:
		return pin.Locked
	default:
		return pin.AsWritten
	}
}

// respell makes s the server that its config will declare once Pin or Update has been approved.
func (a *approval) respell(ctx context.Context, s *baseline.Observation) {
	args := s.Code.Moved(s.Pin)
	if a.reviewer.Pin {
		args = s.Code.Args(s.Pin)
	}
	if !a.reviewer.Pin && !a.reviewer.Update || slices.Equal(args, s.Code.Written()) {
		return
	}
	rewrite, err := s.Rewrite(s.Code.Written(), args)
	if err != nil {
		a.noteCode(a.report, *s, "its config cannot be given the version, so write it by hand: %v", err)
		// The lock must hold what the config, left as it is, will run.
		s.Resolve(ctx, pin.AsWritten)
		return
	}
	s.Err = a.adopt(s, rewrite)
}

// offerPin asks whether to write the version of a server that has just been approved into its config.
func (a *approval) offerPin(s *baseline.Observation) error {
	entry := a.entries[s.Name]
	if entry == nil || a.reviewer.Offer == nil || !s.Code.Floats() || a.rewrites[s.Name] != nil {
		return nil
	}
	rewrite, err := s.Rewrite(s.Code.Written(), s.Code.Args(s.Pin))
	if err != nil {
		return nil //nolint:nilerr // there is nothing to offer, and a note says that it floats
	}
	if wanted, err := a.reviewer.Offer(s.Name, rewrite.ChangedArgs); err != nil || !wanted {
		return err
	}
	entry.Launch = rewrite.Server.Launch
	return a.adopt(s, rewrite)
}

func (a *approval) adopt(s *baseline.Observation, rewrite *project.Rewrite) error {
	code, err := launch.ReadCode(rewrite.Server)
	if err == nil {
		s.Server, s.Code, a.rewrites[s.Name] = rewrite.Server, code, rewrite
	}
	return err
}

// rewriteConfigs changes the configs of the servers that were approved, and
// takes back the approval of any whose config cannot be changed.
func (a *approval) rewriteConfigs() {
	for name, rewrite := range a.rewrites {
		if a.entries[name] == nil {
			continue
		}
		if err := rewrite.Apply(); err != nil {
			delete(a.entries, name)
			a.unchecked(a.report, rewrite.Server, fmt.Errorf("its version cannot be written: %w", err))
		}
	}
	a.dropMerged()
}

// dropMerged drops the entry of each NAME@FILE whose launch has become that of
// NAME, as "a" and "a@latest" do once pinned: from now on they are one server.
func (a *approval) dropMerged() {
	launchOf := func(s *project.Server) clients.Launch {
		if rewrite := a.rewrites[s.Name]; rewrite != nil && a.entries[s.Name] != nil {
			return rewrite.Server.Launch
		}
		return s.Launch
	}
	var merged []string
	for _, s := range a.project.Servers {
		for _, first := range a.project.Servers {
			qualified := s.Name == first.Name+"@"+s.Sources[0].File || s.Name == first.Name+"@"+path.Base(s.Sources[0].File) && s.Sources[0].External
			if qualified && !s.Launch.Equal(first.Launch) && launchOf(s).Equal(launchOf(first)) {
				merged = append(merged, s.Name)
			}
		}
	}
	for _, name := range merged {
		a.entries[name] = nil
	}
}
