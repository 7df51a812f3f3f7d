package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/hook/control"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// order is what a hook or a person sends a running proxy. The zero order only asks for a report.
type order struct {
	Conversation hook.Conversation `json:",omitzero"`
	Prompt       string            `json:",omitzero"`
	Reset        *resetOrder       `json:",omitzero"`
}

type resetOrder struct{ Credential, Reason string }

type report struct {
	Root    string
	Tainted []Taint
	Problem string
}

// Taint is a session of a running proxy that has seen untrusted content.
type Taint struct {
	PID        int
	Agent      string
	Source     string
	Run        string
	Credential string // the name of its token

	socket control.Socket
	state  state.Dir
}

// Proxies are grouped by the client that started them, so that a hook reaches no other.
const noClient = "none"

func groupOf(client hook.Client) string { return strconv.Itoa(int(client.PID)) }

// serveClient takes orders, among them those of the hooks of the client that started the proxy.
func (p *Proxy) serveClient(ctx context.Context) (stop func()) {
	client, err := hook.FindClient()
	if err != nil {
		p.opts.Log.Error("no hook can reach this proxy", "error", err)
		return p.serveOrders(ctx, noClient)
	}
	// A hook notes its conversation and then calls, so in this order none is missed.
	stop = p.serveOrders(ctx, groupOf(client))
	if c := client.Conversation(p.opts.State); c != "" {
		p.scopeOf("").join(c)
	}
	return stop
}

func (p *Proxy) serveOrders(ctx context.Context, group string) (stop func()) {
	stop, err := control.Serve(ctx, p.opts.State, group, p.obey)
	if err != nil {
		p.opts.Log.Error("no hook or reset can reach this proxy", "error", err)
		return func() {}
	}
	return stop
}

func (p *Proxy) obey(o order) report {
	rep := report{Root: p.root}
	if o.Conversation != "" {
		p.scopeOf("").join(o.Conversation)
		p.scopeOf("").hear(o.Prompt, nil)
	}
	if o.Reset != nil {
		if err := p.scopeOf(o.Reset.Credential).reset(o.Reset.Reason); err != nil {
			rep.Problem = err.Error()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, agent := range slices.Sorted(maps.Keys(p.scopes)) {
		if from := p.scopes[agent].taint(); from.what != "" {
			rep.Tainted = append(rep.Tainted, Taint{PID: os.Getpid(), Agent: p.scopes[agent].agent, Source: from.what, Run: p.rec.journal.Run(), Credential: agent})
		}
	}
	return rep
}

// Hook passes an event of Claude Code to the proxies that the same client has started.
func Hook(ctx context.Context, stateDir state.Dir, input io.Reader) error {
	e, err := hook.ReadEvent(input)
	if err != nil {
		return err
	}
	client, err := hook.FindClient()
	if err != nil {
		return err
	}
	errNote := client.Record(stateDir, e)
	sockets, err := control.Group(stateDir, groupOf(client))
	for _, socket := range sockets {
		if _, errCall := control.Call[report](ctx, socket, order{Conversation: e.Conversation, Prompt: e.Prompt}); !errors.Is(errCall, control.ErrGone) {
			err = errors.Join(err, errCall)
		}
	}
	return errors.Join(errNote, err)
}

// Taints returns the tainted sessions of the running proxies of the project that dir belongs to.
func Taints(ctx context.Context, stateDir state.Dir, dir string) (taints []Taint, _ error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	sockets, err := control.Group(stateDir, "")
	for _, socket := range sockets {
		rep, errCall := control.Call[report](ctx, socket, order{})
		if !errors.Is(errCall, control.ErrGone) {
			err = errors.Join(err, errCall)
		}
		for _, t := range rep.Tainted {
			t.socket = socket
			t.state = stateDir
			if sameDir(rep.Root, p.Root) {
				taints = append(taints, t)
			}
		}
	}
	return taints, err
}

func sameDir(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// Reset clears the taint, on record.
func (t Taint) Reset(ctx context.Context, reason string) error {
	if err := recordAction(t.state, evidence.Action{Action: "reset-taint", Agent: t.Agent, Run: t.Run, Reason: redact.Known{}.Text(reason)}); err != nil {
		return fmt.Errorf("the reset cannot be recorded, so the taint stays: %w", err)
	}
	rep, err := control.Call[report](ctx, t.socket, order{Reset: &resetOrder{t.Credential, reason}})
	if err == nil && rep.Problem != "" {
		err = errors.New(rep.Problem)
	}
	return err
}
