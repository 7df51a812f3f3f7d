package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
)

// Prompt is what a person is asked to do in order to sign in.
type Prompt = oauth.Prompt

// Login signs in to a configured server or a URL. If that is not allowed or
// fails, the report says why, and names nothing as checked.
func (g *Gate) Login(ctx context.Context, name string, guide oauth.PromptFunc) (*finding.Report, error) {
	return g.atRemote(name, func(t *launch.Target) error { return t.Login(ctx, guide) })
}

// Logout deletes a sign-in and asks its issuer to revoke it. Its report is like Login's.
func (g *Gate) Logout(ctx context.Context, name string) (d oauth.LogoutResult, _ *finding.Report, _ error) {
	r, err := g.atRemote(name, func(t *launch.Target) (err error) {
		d, err = t.Logout(ctx)
		return err
	})
	return d, r, err
}

// atRemote runs do on a remote server, if a probe of it would be admitted.
func (g *Gate) atRemote(name string, do func(*launch.Target) error) (*finding.Report, error) {
	s, err := g.server(Target{Name: name})
	if errors.Is(err, errNoSuchTarget) || s == nil && err == nil {
		return nil, fmt.Errorf("%q is not a configured server or a URL%s", name, suggest.Instead(name, g.under(lockfile.New()).ServerNames()))
	} else if err != nil {
		return nil, err
	}
	if s.Problem == nil && s.Launch.URL == "" {
		return nil, hint.With(fmt.Errorf("the server %q has no url, so it has no sign-in", name), `give it credentials in its "env"`)
	}
	var lock *lockfile.Lock
	if len(s.Sources) > 0 {
		if lock, err = g.lock(); err != nil {
			return nil, err
		}
	}
	r := new(finding.Report)
	if g.admit(r, lock, s) && g.attempt(r, s, approvalOf(lock, s), do) {
		r.Checked = []string{s.Name}
	}
	return g.conclude(r), nil
}

// signIn signs in to those of the admitted servers that are remote, if the
// reviewer offers to, and leaves out any at which that fails.
func (a *approval) signIn(ctx context.Context, admitted []*project.Server) []*project.Server {
	return slices.DeleteFunc(admitted, func(s *project.Server) bool {
		return a.reviewer.Login != nil && s.Launch.URL != "" &&
			!a.attempt(a.report, s, launch.ByReviewer(lockfile.Pin{}),
				func(t *launch.Target) error { return t.Login(ctx, a.reviewer.Login) })
	})
}

// attempt reports whether do succeeds on an admitted server, and adds a failure to r.
func (g *Gate) attempt(
	r *finding.Report, s *project.Server, approval launch.Approval, do func(*launch.Target) error,
) bool {
	t, err := launch.Prepare(s, approval, launch.Options{State: g.opts.State})
	if err == nil {
		err = do(t)
	}
	if err != nil {
		g.unchecked(r, s, err)
	}
	return err == nil
}
