package monitor

import (
	"context"
	"errors"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/internal/hint"
)

// Accept makes what a server of the registry last declared its baseline.
func (m *Monitor) Accept(ctx context.Context, a Assessment, reason string) error {
	var entry evidence.Baseline
	var refusal error
	err := m.read(ctx, func(f *fold) {
		switch d := f.Dossiers[a.ID]; {
		case a.Project != "":
			refusal = hint.New("the baseline of a project's server is its lock", `run "sentinel approve"`)
		case d == nil || d.Last.Seq == 0:
			refusal = errors.New("it has never been probed")
		case len(d.Changes) != len(a.History) || d.Changes[len(d.Changes)-1].Seq != a.History[len(a.History)-1].Seq:
			refusal = errors.New("it has changed again meanwhile")
		case reason == "" && a.Rating == Dangerous:
			refusal = hint.New("to accept a SECURITY or IDENTITY finding takes a reason", "pass --reason")
		default:
			entry = evidence.Baseline{Server: d.Name, URL: d.URL, Root: d.Judged, Accepted: true, Reason: redact.Known{}.Text(reason)}
		}
	})
	if err := errors.Join(err, refusal); err != nil {
		return err
	}
	entry.By = evidence.CurrentPerson()
	return m.ledger.Append(ctx, entry)
}
