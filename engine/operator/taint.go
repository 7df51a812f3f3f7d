package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// Taint is a tainted conversation that running proxies serve.
type Taint struct {
	Source string
	// Proxy is one of them.
	conversation.Proxy

	id    string
	epoch string
	state state.Dir
	store *conversation.Store
}

// Taints returns the tainted conversations of the running proxies that match, in the project that dir belongs to.
// If some conversations cannot be read, it returns the others along with the error.
func Taints(stateDir state.Dir, dir string, matches func(conversation.Proxy) bool) ([]Taint, error) {
	root, err := project.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	store, err := conversation.Open(stateDir)
	if err != nil {
		return nil, err
	}
	proxies, err := store.Proxies()
	errs := []error{err}
	var taints []Taint
	for _, p := range proxies {
		if !sameDir(p.Project, root) || !matches(p) {
			continue
		}
		log := store.Log(p.Conversation)
		_, err := log.Refresh()
		log.Close()
		errs = append(errs, err)
		s := log.State()
		isListed := slices.ContainsFunc(taints, func(t Taint) bool { return t.id == s.ID })
		if s.Taint != nil && !isListed {
			taints = append(taints, Taint{
				Source: s.Taint.Source, Proxy: p, id: s.ID, epoch: s.Epoch(), state: stateDir, store: store,
			})
		}
	}
	return taints, errors.Join(errs...)
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Reset clears the taint for all the proxies of the conversation, provided that this can be recorded.
// The answers that were given for the conversation end too.
func (t Taint) Reset(ctx context.Context, reason string) error {
	reason = redact.Known{}.Text(reason)
	action := evidence.Action{Action: "reset-taint", Agent: t.Agent, Run: t.Run, Reason: reason}
	if err := record(ctx, t.state, action); err != nil {
		return fmt.Errorf("failed to record the reset, so the taint stays: %w", err)
	}
	log := t.store.Log(conversation.Ref{ID: t.id})
	defer log.Close()
	err := log.Update(func(s *conversation.State) conversation.Texts {
		s.Reset(reason)
		return conversation.Texts{}
	})
	if err != nil {
		return err
	}
	_, err = Revoke(ctx, t.state, t.Project, func(a answers.Answer) bool { return a.Conversation == t.epoch })
	return err
}
