package gate

import (
	"errors"
	"fmt"
	"os"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// admit returns those of the servers that may be started, and reports the rest. lock is nil if the project has none.
// What the user typed out needs no approval; what a config says does, once there is a lock.
func (r *run) admit(lock *lockfile.Lock, servers ...*project.Server) []*project.Server {
	var admitted []*project.Server
	for _, s := range servers {
		r.reportConfig(s)
		mismatch := launchMismatch(lock, s)
		if mismatch != nil {
			r.addAtConfig(s, *mismatch)
		} else if isUsable(s) {
			admitted = append(admitted, s)
		}
	}
	return admitted
}

// isUsable reports whether a server's config allows a probe. If it does not, reportConfig says why.
func isUsable(s *project.Server) bool { return !s.Disabled && s.Problem == nil }

// awaitsReview reports whether a server's launch came with a checkout and is held back until a person reviews it.
func awaitsReview(s *project.Server) bool {
	return s != nil && errors.Is(s.Problem, checkout.ErrWaiting)
}

// reportConfig reports the literal secrets in a server's config, and whatever makes the server unusable.
func (r *run) reportConfig(s *project.Server) {
	for _, secret := range s.Secrets {
		advice := "its client expands no variables, so keep that file out of version control"
		if reference := s.Reference(secret.Variable); reference != "" {
			advice = "write " + reference + " there instead"
		}
		r.addAtConfig(s, finding.New(rules.LiteralSecret, s.Name, baseline.LaunchPath+"/"+secret.Field,
			"the config holds a literal secret; %s", advice))
	}
	switch {
	case s.Disabled:
		r.addAtConfig(s, finding.New(rules.ServerDisabled, s.Name, baseline.LaunchPath,
			"the server is disabled, and was not started"))
	case s.Problem != nil:
		r.addUnchecked(s, s.Problem)
	}
}

// launchMismatch returns the finding on a configured server that is not started because lock does not hold its
// launch. It returns nil for a server that is not usable anyway, unless the lock lacks the server altogether.
func launchMismatch(lock *lockfile.Lock, s *project.Server) *finding.Finding {
	if lock == nil || !isConfigured(s) || s.Disabled || awaitsReview(s) {
		return nil
	}
	mismatch := baseline.LaunchMismatch(lock, s.Name, s.Launch)
	switch {
	case mismatch == nil:
		return nil
	case mismatch.Rule == rules.NotLocked:
		mismatch.Message = "the server is not in the lock" + notStarted
	case s.Problem != nil && !errors.As(s.Problem, new(*project.WrapperError)):
		return nil // a launch that could not be read in full cannot be said to differ
	default:
		mismatch.Message += notStarted
	}
	return mismatch
}

// notStarted ends the message of a finding that kept a server from being probed.
const notStarted = ", so it was not started"

// reportUndeclared reports a locked server that no config declares.
func (r *run) reportUndeclared(lock *lockfile.Lock, name string) {
	at := r.project.Location(project.LockFile, lock.Line(name, ""))
	config := lock.Servers[name].Config
	if config == "" {
		r.report.Add(baseline.RemovedFinding(name, at))
		return
	}
	r.report.Incomplete = append(r.report.Incomplete, finding.Incomplete{
		Server:   name,
		Reason:   fmt.Sprintf("it was approved from %s, and no config that was read declares it", config),
		Hint:     fmt.Sprintf("pass that file with --config, or drop the server by approving %q", name),
		Location: at,
	})
}

var variableName = lazyregexp.New(`^[A-Za-z_][\w.-]*$`)

// lacksCredential reports whether a server has a skip_without that names no variable with a value.
// CI gives a fork an empty string for each secret, so empty counts as absent.
func lacksCredential(s *project.Server) bool {
	return s.SkipWithout != "" && (!variableName.MatchString(s.SkipWithout) || os.Getenv(s.SkipWithout) == "")
}

// reportNoCredential reports a server that lacks its credential: as skipped if that is allowed, and else as unchecked.
func (r *run) reportNoCredential(s *project.Server) {
	switch {
	case !variableName.MatchString(s.SkipWithout):
		// No such variable is ever set, so the server would always be skipped.
		r.addUnchecked(s, hint.New("its skip_without is not the name of a variable",
			"write the bare name, as in skip_without: NOTES_TOKEN"))
	case r.opts.Skip:
		r.report.Skipped = append(r.report.Skipped, finding.Incomplete{
			Server:   s.Name,
			Reason:   s.SkipWithout + " is not set, and sentinel.yaml lets the server be skipped without it",
			Location: r.project.ServerLocation(s),
		})
	default:
		r.addUnchecked(s, project.Missing(s.SkipWithout))
	}
}
