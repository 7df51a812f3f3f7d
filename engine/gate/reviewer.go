package gate

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Reviewer is the person who approves.
type Reviewer struct {
	// Launch is asked before a new or changed launch, or other code, is started.
	Launch func(finding.Finding) (bool, error)
	// Changes is asked before one server's entry in the lock is changed.
	Changes func(server string, found []finding.Finding) (Decision, error)
	// Login, if set, signs in to each remote server once its launch is agreed to.
	Login oauth.PromptFunc

	// Pin has the exact version of each package written into its config.
	Pin bool
	// Update moves each package to its newest release, in a config that names a version too.
	Update bool
	// Offer, if set, is asked whether to write these arguments into the config
	// of an approved server whose version floats.
	Offer func(server string, args []string) (bool, error)
}

// AgreeToAll returns a reviewer who starts every launch and approves every change.
// Without a reason, SECURITY findings are still refused.
func AgreeToAll(reason string) Reviewer {
	return Reviewer{
		Launch: func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(string, []finding.Finding) (Decision, error) {
			return Decision{Approve: true, Reason: reason}, nil
		},
	}
}

// Decision is a reviewer's answer. An approval of SECURITY findings counts only with a reason.
type Decision struct {
	Approve bool
	Reason  string
}

// NeedReason reports whether approving these findings takes a reason. A looser setting needs none.
func NeedReason(found []finding.Finding) bool {
	return slices.ContainsFunc(found, func(f finding.Finding) bool {
		return f.Severity == rules.Security && f.Rule != rules.GateLoosened && f.Rule != rules.Oversize
	})
}

// redactedReason returns the reason as it may be stored: without the given secrets, or anything that looks like one.
func (d Decision) redactedReason(secrets ...string) string {
	known := redact.Known{}
	for _, secret := range secrets {
		known.Add(secret, policy.Redacted)
	}
	return known.Text(strings.TrimSpace(d.Reason))
}

// approves reports whether d is an approval of found, with a reason if they need one.
func (d Decision) approves(found []finding.Finding) bool {
	return d.Approve && (strings.TrimSpace(d.Reason) != "" || !NeedReason(found))
}

// withLaunchValues returns the findings with the values that the hashes in a configured launch hide, so that the
// reviewer sees what would start. The result is for the reviewer's question alone, and must reach no report.
func withLaunchValues(p *project.Project, found ...finding.Finding) []finding.Finding {
	shown := slices.Clone(found)
	for i, f := range shown {
		if s := p.Server(f.Server); s != nil && f.Path == baseline.LaunchPath {
			shown[i].New = strings.Replace(f.New, s.Launch.String(), s.DescribeForReview(f.Old), 1)
		}
	}
	return shown
}
