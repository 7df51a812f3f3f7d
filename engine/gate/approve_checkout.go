package gate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// reviewCheckout asks about the changes that came with a git checkout, before any server is started: the lock
// already holds them, so no later question would. It returns the servers that are still to be reviewed.
func (a *approval) reviewCheckout(names []string) ([]string, error) {
	byServer := map[string][]finding.Finding{}
	for _, f := range checkout.Review(a.run.opts.State, a.run.project, a.before).Waiting {
		// To approve one tool is not to agree to a looser setting for the others.
		beyondTools := a.tools[f.Server] != nil && f.Rule == rules.GateLoosened
		if !a.named || slices.Contains(names, f.Server) && !beyondTools {
			byServer[f.Server] = append(byServer[f.Server], f)
		}
	}
	var agreed []finding.Finding
	for _, server := range slices.Sorted(maps.Keys(byServer)) {
		ok, err := a.askAboutCheckout(server, byServer[server])
		if err != nil {
			return nil, err
		}
		if ok {
			agreed = append(agreed, byServer[server]...)
		} else {
			names = slices.DeleteFunc(names, func(name string) bool { return name == server })
		}
	}
	if len(agreed) == 0 {
		return names, nil
	}
	return names, checkout.Agree(a.run.opts.State, a.run.project, a.before, agreed).Unsaved
}

// askAboutCheckout puts what waits for one server, or with no name for the whole project, to the reviewer.
func (a *approval) askAboutCheckout(server string, waiting []finding.Finding) (bool, error) {
	subject := cmp.Or(server, project.SettingsFile)
	found := slices.Clone(waiting)
	for i := range found {
		found[i].Message += "; this came with a checkout"
	}
	locate(a.run.project, a.before, found)
	decision, err := a.reviewer.Changes(subject, withLaunchValues(a.run.project, found...))
	if err != nil {
		return false, err
	}
	if !decision.approves(found) {
		a.refuse(subject, found...)
		return false, nil
	}
	for _, f := range found {
		a.run.report.Add(f.Excused(finding.Approved, "agreed to on this machine"))
	}
	a.run.report.Agreed = append(a.run.report.Agreed, subject)
	a.agreements = append(a.agreements, evidence.Action{
		Action:  "agree-to-checkout",
		By:      evidence.CurrentPerson(),
		Project: a.run.project.Root,
		Server:  server,
		Reason:  decision.redactedReason(),
	})
	return true, nil
}

// rememberApprovals lets the proxy and watch take up the entries that this review has written,
// also once they are committed.
func (a *approval) rememberApprovals(lock *lockfile.Lock) {
	result := checkout.Approved(a.run.opts.State, a.run.project, lock, a.run.report.Approved)
	if result.Unsaved != nil {
		a.run.opts.Log.Error("{error}", "error", result.Unsaved)
	}
}
