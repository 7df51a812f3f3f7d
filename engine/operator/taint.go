package operator

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/hook/control"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// Taint is a tainted conversation in a running proxy.
type Taint struct {
	hook.TaintStatus

	state  state.Dir
	socket control.Socket
}

// Taints returns the tainted conversations in the running proxies of the project that dir belongs to.
// If some proxies cannot be asked, it returns what the others say, along with the error.
func Taints(ctx context.Context, stateDir state.Dir, dir string) ([]Taint, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	var taints []Taint
	sockets, err := control.Group(stateDir, "")
	for _, socket := range sockets {
		status, callErr := control.Call[hook.ProxyStatus](ctx, socket, hook.ProxyRequest{})
		if !errors.Is(callErr, control.ErrGone) {
			err = errors.Join(err, callErr)
		}
		if !sameDir(status.Root, p.Root) {
			continue
		}
		for _, tainted := range status.Tainted {
			taints = append(taints, Taint{TaintStatus: tainted, state: stateDir, socket: socket})
		}
	}
	return taints, err
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Reset has the proxy clear the taint.
func (t Taint) Reset(ctx context.Context, reason string) error {
	action := evidence.Action{Action: "reset-taint", Agent: t.Agent, Run: t.Run, Reason: redact.Known{}.Text(reason)}
	if err := record(ctx, t.state, action); err != nil {
		return fmt.Errorf("failed to record the reset, so the taint stays: %w", err)
	}
	request := hook.ProxyRequest{Reset: &hook.ResetRequest{Credential: t.Credential, Reason: reason}}
	status, err := control.Call[hook.ProxyStatus](ctx, t.socket, request)
	if err != nil {
		return err
	}
	if status.Problem != "" {
		return errors.New(status.Problem)
	}
	return nil
}
