package gate

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// reviewCheckout asks about the changes that came with a checkout, before any server is started: the lock
// already holds them, so no later question would. It returns the servers that are still to be reviewed.
// With targets, it asks only about those servers.
func (a *approval) reviewCheckout(names []string, hasTargets bool) ([]string, error) {
	byServer := map[string][]finding.Finding{}
	for _, f := range checkout.Review(a.opts.State, a.project, a.before).Waiting {
		// To approve one tool is not to agree to a looser setting for the others.
		beyondTools := a.tools[f.Server] != nil && f.Rule == rules.GateLoosened
		if !hasTargets || slices.Contains(names, f.Server) && !beyondTools {
			byServer[f.Server] = append(byServer[f.Server], f)
		}
	}
	var agreed []finding.Finding
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		found := byServer[server]
		ok, err := a.agree(server, found)
		if err != nil {
			return nil, err
		}
		if ok {
			agreed = append(agreed, found...)
		} else {
			names = slices.DeleteFunc(names, func(name string) bool { return name == server })
		}
	}
	if len(agreed) == 0 {
		return names, nil
	}
	return names, checkout.Agree(a.opts.State, a.project, a.before, agreed).Unsaved
}

// agree puts what waits for one server, or with no name for the whole project, to the reviewer.
func (a *approval) agree(server string, waiting []finding.Finding) (bool, error) {
	subject := server
	if server == "" {
		subject = project.SettingsFile
	}
	found := slices.Clone(waiting)
	for i := range found {
		found[i].Message += "; this came with a checkout"
	}
	a.locate(found, a.before)
	decision, err := a.reviewer.Changes(subject, a.spelledOut(found...))
	if err != nil {
		return false, err
	}
	reason := redact.Known{}.Text(strings.TrimSpace(decision.Reason))
	if !decision.Approve || reason == "" && NeedReason(found) {
		a.refuse(subject, found...)
		return false, nil
	}
	for _, f := range found {
		a.report.Add(f.Excused(finding.Approved, "agreed to on this machine"))
	}
	a.report.Agreed = append(a.report.Agreed, subject)
	a.agreements = append(a.agreements, evidence.Action{
		Action: "agree-to-checkout", By: evidence.CurrentPerson(), Project: a.Root(), Server: server, Reason: reason,
	})
	return true, nil
}

// rememberApprovals lets the proxy and watch take up the entries that this review has written, also once they are committed.
func (a *approval) rememberApprovals(lock *lockfile.Lock) {
	result := checkout.Approved(a.opts.State, a.project, lock, a.report.Approved)
	if result.Unsaved != nil {
		a.opts.Log.Error("{error}", "error", result.Unsaved)
	}
}

// holdCheckout puts what is in force on this machine in the place of the working tree's lock and settings.
func (g *Gate) holdCheckout() error {
	lock, err := g.lock()
	if err != nil {
		return err
	}
	result := checkout.Review(g.opts.State, g.project, lock)
	g.project, g.waiting = result.Project, result.Notes()
	g.lock = func() (*lockfile.Lock, error) { return result.Lock, nil }
	return nil
}

// Waiting returns the notes on what Options.HoldCheckout has left out.
func (g *Gate) Waiting() []finding.Finding { return g.waiting }

// waitingNotes says which of the working tree's changes the proxy and watch have not taken up.
func (g *Gate) waitingNotes(lock *lockfile.Lock, names []string) []finding.Finding {
	notes := g.waiting
	if !g.opts.HoldCheckout && g.base == nil {
		notes = checkout.Review(g.opts.State, g.project, lock).Notes()
	}
	notes = slices.DeleteFunc(slices.Clone(notes), func(f finding.Finding) bool {
		return f.Server != "" && !slices.Contains(names, f.Server)
	})
	g.locate(notes, lock)
	return notes
}

// waits reports whether a server was not started because its launch waits for review, which is no failure of the server.
func (g *Gate) waits(name string) bool {
	s := g.project.Server(name)
	return s != nil && errors.Is(s.Problem, checkout.ErrWaiting)
}
