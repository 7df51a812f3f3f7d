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

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust an [Enforcer].
type Options struct {
	State   state.Dir // holds the evidence, the conversations and the trust scores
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
	stored   *conversation.Store
	recorder *recorder
	screener *screener

	mu            sync.Mutex
	conversations map[Party]*Conversation
	awake         []*Conversation // of those with a label, the latest last
	registrations []func()        // each ends the listing of a conversation for "policy reset"
}

// New returns an Enforcer that has no journal yet. Only [Enforcer.Notices] may be used before
// [Enforcer.OpenJournal], so that what is logged while the settings are read gets into the journal too.
func New(opts Options) (*Enforcer, error) {
	store, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	stored, err := conversation.Open(opts.State)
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
		opts: opts, store: store, stored: stored, recorder: rec, screener: screener,
		conversations: map[Party]*Conversation{},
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
	var pruning sync.WaitGroup
	pruning.Go(e.stored.Prune)
	return func() {
		pruning.Wait()
		e.closeConversations()
		stopScreener()
		stopRecorder()
	}
}

// Stored returns the store of conversations.
func (e *Enforcer) Stored() *conversation.Store { return e.stored }

// Run returns the id under which the spans are kept.
func (e *Enforcer) Run() string { return e.recorder.journal.Run() }

// Party says who calls, and in which conversation.
type Party struct {
	// Credential is the name of the agent's token. Both are empty for an agent that has none.
	Credential, Token string
	Conversation      conversation.Ref
	// Label tells the conversation's spans apart, if one agent has several conversations at once.
	Label string
}

// Conversation returns a party's conversation.
func (e *Enforcer) Conversation(party Party) *Conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.conversations[party]
	if c == nil {
		c = e.addConversation(party)
	}
	if party.Label != "" {
		e.keepAwake(c)
	}
	return c
}

// keepAwake notes that a conversation is in use, and rests the one that has been idle for longest if there
// are too many. No client reports that a conversation has ended. The caller holds e.mu.
func (e *Enforcer) keepAwake(c *Conversation) {
	const maxAwake = 16
	e.awake = slices.DeleteFunc(e.awake, func(other *Conversation) bool { return other == c })
	e.awake = append(e.awake, c)
	if len(e.awake) > maxAwake {
		e.awake[0].rest()
		e.awake = slices.Delete(e.awake, 0, 1)
	}
}

// addConversation needs e.mu held.
func (e *Enforcer) addConversation(party Party) *Conversation {
	c := newConversation(e, party)
	e.conversations[party] = c
	unregister, err := e.stored.Register(conversation.Proxy{
		Project: e.opts.Project, Run: e.Run(), Agent: c.agent, Conversation: party.Conversation,
	})
	if err != nil {
		e.recorder.notices.Error(`"sentinel policy reset" will not find this proxy`, "error", err)
	} else {
		e.registrations = append(e.registrations, unregister)
	}
	return c
}

// closeConversations releases the files of all conversations.
func (e *Enforcer) closeConversations() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, unregister := range e.registrations {
		unregister()
	}
	for _, c := range e.conversations {
		c.rest()
	}
}

// MissedHook reports whether a call has been decided in a conversation that a hook should have reported, and has not.
func (e *Enforcer) MissedHook() bool {
	e.mu.Lock()
	conversations := slices.Collect(maps.Values(e.conversations))
	e.mu.Unlock()
	return slices.ContainsFunc(conversations, func(c *Conversation) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.seen.Unheard && c.seen.HeardFrom == ""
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
