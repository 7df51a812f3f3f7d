package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
)

const (
	retentionInterval = time.Hour
	// retentionGrace is how long a pass may go on once the proxy is ending. It then finishes the batch under way.
	retentionGrace = time.Second
)

// startRetention applies the project's retention in the background, now and then hourly, until stop is called.
func (p *Proxy) startRetention() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		due := time.Tick(retentionInterval)
		for {
			if err := p.applyRetention(ctx); err != nil {
				p.opts.Log.Error("failed to prune old runs", "error", err)
			}
			select {
			case <-due:
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		defer cancel()
		close(stopping)
		defer time.AfterFunc(retentionGrace, cancel).Stop()
		<-stopped
	}
}

func (p *Proxy) applyRetention(ctx context.Context) error {
	if p.guard.StartError() != nil {
		return nil //nolint:nilerr // the project's retention is not known
	}
	l, err := ledger.Open(p.opts.State)
	if err != nil {
		return err
	}
	_, tidyErr := l.Tidy(ctx)
	_, requestsErr := answers.PruneRequests(p.opts.State)
	current := p.guard.View().Project
	outcome, err := l.ApplyRetention(ctx, current.Root, current.Settings.Retention)
	return errors.Join(append(outcome.Problems, tidyErr, requestsErr, err)...)
}
