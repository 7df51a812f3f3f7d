package gate

import (
	"context"
	"fmt"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// Login signs in to a configured server or a URL. If that is not allowed or
// fails, the report says why, and names nothing as checked.
func (g *Gate) Login(ctx context.Context, name string, prompt oauth.PromptFunc) (*finding.Report, error) {
	return g.withRemote(name, func(t *launch.Target) error { return t.Login(ctx, prompt) })
}

// Logout deletes a sign-in and asks its issuer to revoke it. Its report is like Login's.
func (g *Gate) Logout(ctx context.Context, name string) (oauth.LogoutResult, *finding.Report, error) {
	var result oauth.LogoutResult
	report, err := g.withRemote(name, func(t *launch.Target) (err error) {
		result, err = t.Logout(ctx)
		return err
	})
	return result, report, err
}

// withRemote calls do for a remote server, if a probe of that server would be admitted.
func (g *Gate) withRemote(name string, do func(*launch.Target) error) (*finding.Report, error) {
	target := Target{Name: name}
	if g.project.Server(name) == nil && !target.isURL() {
		return nil, fmt.Errorf("%q is not a configured server or a URL%s", name, suggestServer(g.project, name))
	}
	server, err := target.server(g.project)
	if err != nil {
		return nil, err
	}
	if server.Problem == nil && server.Launch.URL == "" {
		return nil, hint.New(fmt.Sprintf("the server %q has no url, so it has no sign-in", name),
			`give it credentials in its "env"`)
	}
	lock, err := g.lockFor(server)
	if err != nil {
		return nil, err
	}
	r := g.newRun()
	for _, s := range r.admit(lock, server) {
		if err := r.withTarget(s, approvalOf(lock, s), do); err != nil {
			r.addUnchecked(s, err)
		} else {
			r.report.Checked = []string{s.Name}
		}
	}
	return r.finish(), nil
}

// withTarget prepares an admitted server's launch, and calls do with it.
func (r *run) withTarget(s *project.Server, approval launch.Approval, do func(*launch.Target) error) error {
	t, err := launch.Prepare(s, approval, launch.Options{State: r.opts.State})
	if err != nil {
		return err
	}
	return do(t)
}
