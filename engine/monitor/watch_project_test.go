package monitor

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/ecosystem"
)

func TestAProjectWatchBesideAnApprovalAndADamagedCatalogue(t *testing.T) {
	f, elsewhere := newField(t), &field{}
	f.opts.Project = t.TempDir()
	check(t, os.WriteFile(filepath.Join(f.opts.Project, "sentinel.yaml"),
		[]byte(`servers: {notes: {url: "https://h.example.com/s"}}`), 0o600))
	approve := func(ctx context.Context) error {
		g, err := gate.Open(f.opts.Project, gate.Options{State: state.Open(), Transport: elsewhere})
		if err == nil {
			_, err = g.Approve(ctx, nil, gate.Reviewer{
				Launch: func(finding.Finding) (bool, error) { return true, nil },
				Changes: func(string, []finding.Finding) (gate.Decision, error) {
					return gate.Decision{Approve: true, Reason: "reviewed"}, nil
				},
			})
		}
		return err
	}
	check(t, approve(t.Context()))
	check(t, os.WriteFile(filepath.Join(os.Getenv("SENTINEL_STATE_DIR"), "catalogue.db"), []byte("no database"), 0o600))
	f.Set("/s", ecosystem.Server{Description: ecosystem.Poisoned})
	elsewhere.Set("/s", ecosystem.Server{Description: ecosystem.Poisoned})
	synctest.Test(t, func(t *testing.T) {
		want(t, "the servers with an open change", len(f.sweep(t).Open), 1)
		approved := false
		f.opts.transport = transport(func(r *http.Request) (*http.Response, error) {
			if !approved {
				approved = true
				if approve(r.Context()) != nil {
					t.Error("it was not approved")
				}
			}
			return f.RoundTrip(r)
		})
		want(t, "the servers with an open change after the approval", len(f.sweep(t).Open), 0)
		want(t, "the alerts", f.alerted(), "notes:INJ-004")
	})
}
