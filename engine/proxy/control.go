package proxy

import (
	"context"
	"os"

	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/hook/control"
	"github.com/sentinel/sentinel/engine/state"
)

// The control socket is how a hook or a person reaches a running proxy. No MCP method leads there.

// noClient is the group of the control sockets that no hook is to reach.
const noClient = "none"

// serveHooks serves the control socket where the hooks of the client that started the proxy will find it.
func (p *Proxy) serveHooks(ctx context.Context) (stop func()) {
	client, err := hook.FindClient()
	if err != nil {
		p.notices.Error("no hook can reach this proxy", "error", err)
		return p.serveControl(ctx, noClient)
	}
	// A hook saves its conversation and then calls the socket, so in this order no conversation is missed.
	stop = p.serveControl(ctx, client.Group())
	if id := client.Conversation(p.opts.State); id != "" {
		p.conversation("").Attach(taintFile{dir: p.opts.State, id: id})
	}
	return stop
}

// serveControl serves the control socket until stop is called.
// The proxy works without one, so a failure is only logged.
func (p *Proxy) serveControl(ctx context.Context, group string) (stop func()) {
	stop, err := control.Serve(ctx, p.opts.State, group, p.handleControl)
	if err != nil {
		p.notices.Error("no hook or reset can reach this proxy", "error", err)
		return func() {}
	}
	return stop
}

func (p *Proxy) handleControl(request hook.ProxyRequest) hook.ProxyStatus {
	status := hook.ProxyStatus{Root: p.root}
	if request.Conversation != "" {
		c := p.conversation("")
		c.Attach(taintFile{dir: p.opts.State, id: request.Conversation})
		c.Prompt(request.Prompt, nil)
	}
	if reset := request.Reset; reset != nil {
		if err := p.conversation(reset.Credential).Reset(reset.Reason); err != nil {
			status.Problem = err.Error()
		}
	}
	for _, c := range p.enforcer.Conversations() {
		if source := c.Taint(); source != "" {
			status.Tainted = append(status.Tainted, hook.TaintStatus{
				PID: os.Getpid(), Agent: c.Agent(), Source: source, Run: p.Run(), Credential: c.Credential(),
			})
		}
	}
	return status
}

// taintFile is the [enforce.TaintStore] of a conversation that a hook has reported.
type taintFile struct {
	dir state.Dir
	id  hook.Conversation
}

func (f taintFile) Taint() string { return f.id.Taint(f.dir) }

func (f taintFile) SetTaint(description string) error { return f.id.SetTaint(f.dir, description) }
