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

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust a proxy.
type Options struct {
	State   state.Dir     // holds the evidence, conversations and trust scores
	Configs []string      // config files to read besides the project's own
	Server  string        // the only server to serve; if empty, all are served
	Command []string      // the command line that a client has given for Server, if any
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Version string        // that the proxy gives as its own
	Recheck time.Duration // how often each server's lists are read again
	Monitor bool          // the policy's decisions are recorded, and not enforced
	// Explain tells the client what is not served and why, and has the proxy wait for a broken project to be mended.
	Explain bool
	// Conversation names the conversation. If it is empty, that is the one which Client is in. If Client is nil too,
	// the conversation ends with the run. Client must be nil for [Proxy.Listen].
	Conversation string
	Client       *conversation.Process
	// Agent names an agent that has no token, for its trust score and its spans.
	Agent string
	// Quarantine has an agent refused once its score falls below the threshold. Otherwise that is only recorded.
	Quarantine bool
	// ShieldEndpoint and ShieldKey choose Azure's Prompt Shields in place of the local detector.
	ShieldEndpoint, ShieldKey string
	// Log is told what a person should know. Calls may overlap, and the text may be hostile.
	Log *slog.Logger

	// Only tests set these.
	serverTimeout  time.Duration // replaces defaultServerTimeout
	anchorInterval time.Duration
}

// defaultServerTimeout is how long the proxy waits for one server before it goes on without it.
const defaultServerTimeout = 5 * time.Second

// impatientTimeout is how soon after its start the proxy lists what was approved to Codex, if the server has not
// answered. Codex leaves out a server that takes a second.
const impatientTimeout = 600 * time.Millisecond

// Proxy fronts the servers of one project.
type Proxy struct {
	opts      Options
	root      string
	started   time.Time
	guard     *guard.Guard
	enforcer  *enforce.Enforcer
	notices   *slog.Logger      // writes to opts.Log, and also to the journal
	via       string            // marks the proxy's HTTP requests, so that it knows one that comes back
	cursorKey []byte            // signs the cursors that clients are given
	tokens    map[string]string // by agent

	settingsMu sync.Mutex
	view       *guard.View // the latest that was seen
	settings   *enforce.Settings
	typos      []health.Problem
	loggedGaps map[string]bool
}

// New reads the project that dir belongs to, and checks its lock. It starts nothing: each client gets
// connections of its own, as it would without the proxy.
func New(dir string, opts Options) (*Proxy, error) {
	started := time.Now()
	root, err := project.FindRoot(dir)
	if root == "" { // otherwise the guard meets the same error
		return nil, err
	}
	opts.serverTimeout = cmp.Or(opts.serverTimeout, defaultServerTimeout)
	enforcer, err := enforce.New(enforce.Options{
		State: opts.State, Project: root, Version: opts.Version, Log: opts.Log,
		Agent: opts.Agent, Monitor: opts.Monitor, Quarantine: opts.Quarantine,
		ShieldEndpoint: opts.ShieldEndpoint, ShieldKey: opts.ShieldKey, AnchorInterval: opts.anchorInterval,
	})
	if err != nil {
		return nil, err
	}
	lockGuard, err := guard.New(root, guard.Options{
		State: opts.State, Configs: opts.Configs, Server: opts.Server, Command: opts.Command,
		Timeout: opts.Timeout, Log: enforcer.Notices(),
		AwaitRepair: opts.Explain,
	})
	if err != nil {
		return nil, err
	}
	enforcer.OpenJournal(settingsOf(lockGuard.View()))
	p := &Proxy{
		opts: opts, root: root, guard: lockGuard, enforcer: enforcer, notices: enforcer.Notices(),
		started: started, via: "1.1 sentinel-" + rand.Text(), cursorKey: []byte(rand.Text()),
	}
	p.refreshSettings() // logs the policy's gaps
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
func (p *Proxy) Run() string { return p.enforcer.Run() }

// StartError returns why the proxy has had nothing to serve so far, or nil. See [Options.Explain].
func (p *Proxy) StartError() error { return p.guard.StartError() }

// ServeStdio serves one client, and returns when it has left and every server has ended.
func (p *Proxy) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) {
	endRun := p.startRun()
	defer endRun()
	mcpserver.ServeStdio(ctx, in, out, func(peer *mcpserver.Peer) mcpserver.Session {
		return p.openSession(peer, p.stdioParty())
	})
}

// Listen serves Streamable HTTP until ctx ends.
func (p *Proxy) Listen(ctx context.Context, config mcpserver.ListenConfig) error {
	listener, access, err := mcpserver.Listen(config)
	if err != nil {
		return err
	}
	access.Via = p.via
	p.tokens = config.Tokens
	p.enforcer.Conceal(slices.Collect(maps.Values(config.Tokens))...)
	endRun := p.startRun()
	defer endRun()
	p.opts.Log.Info("listening at {url}", "url", "http://"+listener.Addr().String()+mcpserver.Path)
	return mcpserver.ServeHTTP(ctx, listener, access, func(peer *mcpserver.Peer) mcpserver.Session {
		return p.openSession(peer, p.httpParty(peer.Agent))
	})
}

// startRun starts the background work of the run, and returns the function that finishes it.
func (p *Proxy) startRun() (end func()) {
	stopEnforcer := p.enforcer.Start()
	stopRetention := p.startRetention()
	return func() {
		stopEnforcer()
		stopRetention()
	}
}

func settingsOf(view *guard.View) *enforce.Settings {
	return enforce.NewSettings(view.Project, view.Policy(), view.LockHash())
}

// refreshSettings returns the guard's current view, and its settings. If the view is new,
// it records a changed policy, and logs the new gaps between the policy and the lock.
func (p *Proxy) refreshSettings() (*guard.View, *enforce.Settings) {
	p.settingsMu.Lock()
	defer p.settingsMu.Unlock()
	view := p.guard.View()
	if view == p.view {
		return p.view, p.settings
	}
	p.view = view
	p.settings = settingsOf(view)
	p.enforcer.RecordSettings(p.settings)

	p.typos = view.Typos()
	gaps := map[string]bool{}
	for _, gap := range view.Gaps() {
		text := gap.Path + ": " + gap.Message
		if !p.loggedGaps[text] {
			p.opts.Log.Warn("{file}: line {line}: {gap}", "file", gap.File, "line", gap.Line, "gap", text)
		}
		gaps[text] = true
	}
	p.loggedGaps = gaps
	return p.view, p.settings
}

// currentTypos returns the typos of the view that refreshSettings last saw.
func (p *Proxy) currentTypos() []health.Problem {
	p.settingsMu.Lock()
	defer p.settingsMu.Unlock()
	return p.typos
}
