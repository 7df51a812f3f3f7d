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

// reviewCode resolves the code of the admitted servers, and returns those whose code the reviewer lets run.
func (a *approval) reviewCode(ctx context.Context, admitted []*project.Server) ([]baseline.Observation, error) {
	resolved := a.run.inParallel(a.run.newObservations(a.before, admitted), func(o *baseline.Observation) {
		o.Approval = launch.ByReviewer(a.before.Servers[o.Name].Pin)
		o.Resolve(ctx, a.versionToResolve(o.Server))
	})
	var agreed []baseline.Observation
	for _, o := range resolved {
		if err := a.planRewrite(ctx, &o); err != nil {
			a.run.addUnchecked(o.Server, err)
			continue
		}
		start, err := a.askToStart(o.Server, baseline.PinMismatch(a.before, o.Name, o.Pin))
		if err != nil {
			return nil, err
		}
		if start {
			o.Approval = launch.ByReviewer(o.Pin)
			agreed = append(agreed, o)
		}
	}
	return agreed, nil
}

func (a *approval) versionToResolve(s *project.Server) pin.Aim {
	switch {
	case a.reviewer.Update:
		return pin.Newest
	case a.reviewer.Pin && baseline.LaunchMismatch(a.before, s.Name, s.Launch) == nil:
		return pin.Locked
	default:
		return pin.AsWritten
	}
}

// planRewrite makes o the server that its config will declare once Reviewer.Pin or Reviewer.Update has been applied.
func (a *approval) planRewrite(ctx context.Context, o *baseline.Observation) error {
	var args []string
	switch {
	case a.reviewer.Pin:
		args = o.Code.Args(o.Pin)
	case a.reviewer.Update:
		args = o.Code.Moved(o.Pin)
	default:
		return nil
	}
	if slices.Equal(args, o.Code.Written()) {
		return nil
	}
	rewrite, err := o.Rewrite(o.Code.Written(), args)
	if err != nil {
		a.run.addUnpinned(o.Server, "its config cannot be given the version, so write it by hand: "+err.Error())
		// The lock must hold what the config, left as it is, will run.
		o.Resolve(ctx, pin.AsWritten)
		return o.Err
	}
	return a.useRewrite(o, rewrite)
}

// offerPin asks whether to write the version of a server that has just been approved into its config.
func (a *approval) offerPin(o *baseline.Observation) error {
	entry := a.entries[o.Name]
	if entry == nil || a.reviewer.Offer == nil || !o.Code.Floats() || a.rewrites[o.Name] != nil {
		return nil
	}
	rewrite, err := o.Rewrite(o.Code.Written(), o.Code.Args(o.Pin))
	if err != nil {
		return nil //nolint:nilerr // there is nothing to offer, and a note says that the version floats
	}
	wanted, err := a.reviewer.Offer(o.Name, rewrite.ChangedArgs)
	if err != nil || !wanted {
		return err
	}
	entry.Launch = rewrite.Server.Launch
	return a.useRewrite(o, rewrite)
}

// useRewrite makes o the server that the rewritten config declares, and keeps the rewrite for rewriteConfigs.
func (a *approval) useRewrite(o *baseline.Observation, rewrite *project.Rewrite) error {
	code, err := launch.ReadCode(rewrite.Server)
	if err != nil {
		return err
	}
	a.rewrites[o.Name] = rewrite
	o.Server = rewrite.Server
	o.Code = code
	return nil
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
			a.run.addUnchecked(rewrite.Server, fmt.Errorf("its version cannot be written: %w", err))
		}
	}
	for _, name := range a.mergedVariants() {
		a.entries[name] = nil
	}
}

// mergedVariants names each server NAME@FILE whose launch the rewrites have made the same as NAME's,
// as happens to "a" and "a@latest" once they are pinned. From now on the two are one server.
func (a *approval) mergedVariants() []string {
	newLaunch := func(s *project.Server) clients.Launch {
		if rewrite := a.rewrites[s.Name]; rewrite != nil && a.entries[s.Name] != nil {
			return rewrite.Server.Launch
		}
		return s.Launch
	}
	var merged []string
	for _, s := range a.run.project.Servers {
		for _, first := range a.run.project.Servers {
			if isVariantOf(s, first) && !s.Launch.Equal(first.Launch) && newLaunch(s).Equal(newLaunch(first)) {
				merged = append(merged, s.Name)
			}
		}
	}
	return merged
}

// isVariantOf reports whether s has first's name in another config, and so is named NAME@FILE.
func isVariantOf(s, first *project.Server) bool {
	source := s.Sources[0]
	return s.Name == first.Name+"@"+source.File || source.External && s.Name == first.Name+"@"+path.Base(source.File)
}
