package enforce

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust an [Enforcer].
type Options struct {
	State   state.Dir // holds the evidence and the trust scores
	Project string    // the root of the project
	Version string    // of the program, for the journal
	Log     *slog.Logger

	// Agent names the agent that has no credential.
	Agent string
	// Monitor has the policy's decisions recorded, and not enforced.
	Monitor bool
	// Quarantine has an agent refused once its score falls below the threshold. Otherwise that is only recorded.
	Quarantine bool
	// ShieldEndpoint and ShieldKey choose Azure's Prompt Shields in place of the local detector.
	ShieldEndpoint, ShieldKey string
	// AnchorInterval is how often the head of the journal goes into the ledger. Zero means 30 seconds.
	AnchorInterval time.Duration
}

// Enforcer is one run: a journal, a shield, and the conversations that share them.
type Enforcer struct {
	opts     Options
	store    *evidence.Store
	recorder *recorder
	screener *screener

	mu            sync.Mutex
	conversations map[string]*Conversation // by the name of the credential
}

// New returns an Enforcer that has no journal yet. Only [Enforcer.Notices] may be used before
// [Enforcer.OpenJournal], so that what is logged while the settings are read gets into the journal too.
func New(opts Options) (*Enforcer, error) {
	store, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	rec := newRecorder(opts.Log)
	rec.conceal(opts.ShieldKey)
	screener, err := newScreener(rec, opts.ShieldEndpoint, opts.ShieldKey)
	if err != nil {
		return nil, err
	}
	return &Enforcer{
		opts: opts, store: store, recorder: rec, screener: screener, conversations: map[string]*Conversation{},
	}, nil
}

// OpenJournal gives the run its journal, which starts with the first settings.
func (e *Enforcer) OpenJournal(first *Settings) {
	start := evidence.Span{
		Kind: evidence.StartSpan, Project: e.opts.Project,
		Version: e.opts.Version, PID: os.Getpid(), Monitor: e.opts.Monitor,
	}
	e.recorder.openJournal(e.store, start, first)
}

// Start anchors the run in the ledger, and starts the background work. stop finishes that work and closes the journal.
func (e *Enforcer) Start() (stop func()) {
	stopRecorder := e.recorder.start(cmp.Or(e.opts.AnchorInterval, 30*time.Second))
	stopScreener := e.screener.start()
	return func() {
		stopScreener()
		stopRecorder()
	}
}

// Run returns the id under which the spans are kept.
func (e *Enforcer) Run() string { return e.recorder.journal.Run() }

// Conversation returns the conversation of a credential, given its name and its token.
// Both are empty for the agent that has none.
func (e *Enforcer) Conversation(credential, token string) *Conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.conversations[credential]
	if c == nil {
		agent := cmp.Or(credential, e.opts.Agent)
		c = newConversation(e, credential, agent, trust.Open(e.opts.State, e.opts.Project, agent, token))
		e.conversations[credential] = c
	}
	return c
}

// Conversations returns all the conversations so far, in the order of their credentials' names.
func (e *Enforcer) Conversations() []*Conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.conversations), func(a, b *Conversation) int {
		return cmp.Compare(a.credential, b.credential)
	})
}

// RecordSettings records that the settings have changed. Each [Call] still names the settings that it is decided under.
func (e *Enforcer) RecordSettings(s *Settings) {
	e.recorder.full.Store(s.recordFull)
	_ = e.recorder.recordPolicy(s) // each decision tries again, and is refused if that fails
}

// AddToLedger has entries added to the ledger in the background, so that no call waits for the database.
func (e *Enforcer) AddToLedger(entries ...evidence.Payload) { e.recorder.addToLedger(entries...) }

// Conceal keeps secrets out of all later spans, whatever they look like.
func (e *Enforcer) Conceal(secrets ...string) { e.recorder.conceal(secrets...) }

// Notices returns a logger that writes to [Options.Log], and also to the journal.
func (e *Enforcer) Notices() *slog.Logger { return e.recorder.notices }

// LogServerFailure logs the failure of a server that may have handled calls. The server's error and
// stderr can repeat the data of those calls, so unless the record is full the journal gets only the summary.
func (e *Enforcer) LogServerFailure(server, summary string, err error) {
	rec := e.recorder
	if rec.full.Load() {
		rec.notices.Error("{error}", "server", server, "error", err)
		return
	}
	rec.log.Error("{error}", "server", server, "error", err)
	rec.recordNotice(fmt.Sprintf("server %q: %s; the proxy's log has the cause", server, summary))
}
