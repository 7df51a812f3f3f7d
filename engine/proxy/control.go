package proxy

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/hook/control"
)

// Proxies are grouped by the client that started them, so that a hook reaches no other.
const noClient = "none"

// serveClient takes orders, among them those of the hooks of the client that started the proxy.
func (p *Proxy) serveClient(ctx context.Context) (stop func()) {
	client, err := hook.FindClient()
	if err != nil {
		p.opts.Log.Error("no hook can reach this proxy", "error", err)
		return p.serveOrders(ctx, noClient)
	}
	// A hook notes its conversation and then calls, so in this order none is missed.
	stop = p.serveOrders(ctx, client.Group())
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

func (p *Proxy) obey(o hook.ProxyRequest) hook.ProxyStatus {
	rep := hook.ProxyStatus{Root: p.root}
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
			rep.Tainted = append(rep.Tainted, hook.TaintStatus{PID: os.Getpid(), Agent: p.scopes[agent].agent, Source: from.what, Run: p.rec.journal.Run(), Credential: agent})
		}
	}
	return rep
}
