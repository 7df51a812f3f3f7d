// Package proxy is the MCP server that agents talk to. It relays to the
// project's servers, and shows and calls only what the lock approves.
//
// A request passes these stages, in call.go: it is routed through the verified
// catalogue, decided, recorded and scored, and then relayed. Whatever a server
// writes comes back through a flight, and is labelled before the agent can see it.
package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust a proxy.
type Options struct {
	State   state.Dir     // holds the evidence, trust scores and control sockets
	Configs []string      // config files to read besides the project's own
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Version string        // that it gives as its own
	Recheck time.Duration // how often each server's lists are read again
	Monitor bool          // the policy's decisions are recorded, and not enforced
	// Agent names an agent that has no token, for its trust score and its spans.
	Agent string
	// Quarantine has an agent refused once its score falls below the threshold. Otherwise that is only recorded.
	Quarantine bool
	// ShieldEndpoint and ShieldKey choose Azure's Prompt Shields in place of the local detector.
	ShieldEndpoint, ShieldKey string
	// Log is told what a person should know. Calls may overlap, and the text may be hostile.
	Log *slog.Logger

	patience time.Duration // of a listing with any one server
	anchor   time.Duration // how often the run's head goes into the ledger
}

// Proxy fronts the servers of one project.
type Proxy struct {
	guard  *guard.Guard
	opts   Options
	via    string // marks its HTTP requests, so that it knows one that comes back
	root   string
	secret string            // seals its cursors
	tokens map[string]string // by agent

	rec      *recorder
	screener *screener

	settingsMu sync.Mutex
	latest     *settings
	loggedGaps map[string]bool

	mu     sync.Mutex
	scopes map[string]*scope // by agent
}

// New reads the project that dir belongs to, and checks its lock. It starts nothing: each client gets
// connections of its own, as it would without the proxy.
func New(dir string, opts Options) (*Proxy, error) {
	root, err := project.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	const usualAnchor = 30 * time.Second
	opts.patience, opts.anchor = cmp.Or(opts.patience, patience), cmp.Or(opts.anchor, usualAnchor)
	store, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		opts: opts, via: "1.1 sentinel-" + rand.Text(), root: root, secret: rand.Text(),
		scopes: map[string]*scope{}, rec: newRecorder(opts),
	}
	p.opts.Log = p.rec.notices
	if p.screener, err = newScreener(p.rec, opts); err != nil {
		return nil, err
	}
	if p.guard, err = guard.New(root, guard.Options{State: opts.State, Configs: opts.Configs, Timeout: opts.Timeout, Log: p.opts.Log}); err != nil {
		return nil, err
	}
	p.rec.openJournal(store, p.newSettings(p.guard.View()), opts)
	p.currentSettings() // logs the policy's gaps
	if opts.Monitor {
		opts.Log.Warn("the policy is not enforced",
			"hint", fmt.Sprintf(`run "sentinel runs show %s" to see its decisions`, p.Run()))
	}
	if opts.Quarantine && !trust.HasToken(opts.State) {
		opts.Log.Warn("there is no operator token yet, so whoever makes one can lift a quarantine",
			"hint", `run "sentinel quarantine init"`)
	}
	return p, nil
}

// Run returns the id under which the proxy's spans are kept.
func (p *Proxy) Run() string { return p.rec.journal.Run() }

func (p *Proxy) startRun() (end func()) {
	stopRecording := p.rec.start(p.opts.anchor)
	stopScreening := p.screener.start()
	stopRetention := p.startRetention()
	return func() {
		stopScreening()
		stopRecording()
		stopRetention()
	}
}

// ServeStdio serves one client, and returns when it has left and every server has ended.
func (p *Proxy) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) {
	defer p.startRun()()
	defer p.serveClient(ctx)()
	mcpserver.ServeStdio(ctx, in, out, p.open)
}

// Listen serves a site until ctx ends.
func (p *Proxy) Listen(ctx context.Context, site mcpserver.ListenConfig) error {
	listener, door, err := mcpserver.Listen(site)
	if err != nil {
		return err
	}
	door.Via, p.tokens = p.via, site.Tokens
	p.rec.conceal(slices.Collect(maps.Values(site.Tokens))...)
	defer p.startRun()()
	defer p.serveOrders(ctx, noClient)()
	p.rec.log.Info("listening at {url}", "url", "http://"+listener.Addr().String()+mcpserver.Path)
	return mcpserver.ServeHTTP(ctx, listener, door, p.open)
}
