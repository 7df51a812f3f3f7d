package monitor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/logtext"
)

// watchedProject has the field watch a project whose one approved server is s0.
func (f *field) watchedProject(t *testing.T) {
	f.opts.Project = t.TempDir()
	settings := `servers: {com.example/s0: {url: "https://h0.example.com/s0"}}`
	check(t, os.WriteFile(filepath.Join(f.opts.Project, project.SettingsFile), []byte(settings), 0o600))
	g, err := gate.Open(f.opts.Project, gate.Options{State: state.Open(), Transport: &field{}})
	check(t, err)
	_, err = g.Approve(t.Context(), nil, gate.Reviewer{
		Launch:  func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(string, []finding.Finding) (gate.Decision, error) { return gate.Decision{Approve: true}, nil },
	})
	check(t, err)
}

func TestAWatchOutlastsAFullDisk(t *testing.T) {
	for name, prepare := range map[string]func(*field, *testing.T){
		"project":  (*field).watchedProject,
		"registry": func(f *field, t *testing.T) { f.list(t, 1, 1) }, // whose first sight finds no room either
	} {
		t.Run(name, func(t *testing.T) {
			f, posted := newField(t), &hook{}
			prepare(f, t)
			var hasRoom atomic.Bool
			var warnings atomic.Int32
			f.opts.Interval, f.opts.Webhook = time.Minute, &Webhook{url: "http://127.0.0.1/", transport: posted}
			f.opts.Log = logtext.New(func(text, _ string) {
				want(t, "whether the log is of the ledger", strings.HasPrefix(text, "history is not being kept"), true)
				warnings.Add(1)
			})
			ledger := open(t).ledger
			f.opts.store = func(entries ...evidence.Payload) error {
				if !hasRoom.Load() {
					return errors.New("no space left on device")
				}
				return ledger.Append(t.Context(), entries...)
			}
			synctest.Test(t, func(t *testing.T) {
				time.AfterFunc(90*time.Second, func() { f.Set("/s0", ecosystem.Server{Description: ecosystem.Poisoned}) })
				time.AfterFunc(10*time.Minute, func() {
					want(t, "the alerts while the disk is full", f.alerted(), "s0:INJ-004")
					hasRoom.Store(true)
				})
				f.watchFor(t, 20*time.Minute)
				want(t, "the verdict on record", assess(t, "com.example/s0").Rating, Dangerous)
				want(t, "the warnings", warnings.Load(), 1)

				f.sweep(t)
				want(t, "the alerts since, and after a restart", f.alerted(), "")
				want(t, "the alerts that were posted", len(posted.taken), 1)

				hasRoom.Store(false)
				f.Set("/s0", ecosystem.Server{Description: ecosystem.Honest + forwarding})
				tally := f.sweep(t)
				want(t, "the servers with an open alert after one turn", len(tally.Open), 1)
				want(t, "whether that turn is unrecorded", tally.Unrecorded != nil, true)
				want(t, "the alerts that it posted too", len(posted.taken), 2)
			})
		})
	}
}
