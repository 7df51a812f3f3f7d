package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/internal/logtext"
)

// rest is how long what no call waits for may lie before it is recorded or screened.
const rest = 5 * time.Millisecond

// recorder writes the spans of a run. A decision is written by the call that
// it is about, and all else that is slow, the ledger above all, by run.
type recorder struct {
	journal *evidence.Journal
	log     *slog.Logger // for a person only
	notices *slog.Logger // for a person, and also for the journal once the run has started
	lastID  atomic.Uint64
	full    atomic.Bool // "record" is full in the latest settings
	hashKey []byte
	failing atomic.Bool
	later   *fifo.Queue[func()]
	urgent  chan struct{}

	known atomic.Pointer[strings.Replacer] // of secrets

	mu         sync.Mutex
	secrets    redact.Known
	declared   map[string]*policy.Shape // as last recorded, by tool
	policyHash chain.Hash               // of the policy that was last recorded
	entries    []evidence.Payload       // that wait for the next anchor
}

func newRecorder(opts Options) *recorder {
	rec := &recorder{
		log: opts.Log, later: fifo.New[func()](wire.MaxMessage), urgent: make(chan struct{}, 1),
		secrets: redact.Known{}, declared: map[string]*policy.Shape{},
	}
	rec.notices = logtext.Tee(rec.log, rec.noteLater)
	rec.known.Store(strings.NewReplacer())
	rec.conceal(opts.ShieldKey)
	return rec
}

// openJournal gives the recorder its journal, which starts with the first policy. Until then it takes only notices.
func (rec *recorder) openJournal(store *evidence.Store, first *settings, opts Options) {
	start := evidence.Span{
		ID: rec.nextID(), Kind: evidence.StartSpan, Project: first.view.Project.Root,
		Version: opts.Version, PID: os.Getpid(), Monitor: opts.Monitor,
	}
	rec.policyHash = first.policyHash
	rec.hashKey = loadHashKey(store.Dir)
	rec.journal = store.NewJournal(rec.withPolicy(start, first))
	rec.journal.OnRestore(rec.nextID, func() {
		rec.log.Warn(evidence.RestoredNotice)
		ring(rec.urgent) // the run may have been pruned meanwhile, which a new anchor undoes
	})
}

func (rec *recorder) nextID() evidence.SpanID { return evidence.SpanID(rec.lastID.Add(1)) }

// conceal keeps values out of all later spans, whatever they look like.
func (rec *recorder) conceal(secrets ...string) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	had := len(rec.secrets)
	for _, secret := range secrets {
		if _, known := rec.secrets[secret]; !known {
			rec.secrets.Add(secret, policy.Redacted)
		}
	}
	if len(rec.secrets) > had {
		rec.known.Store(maps.Clone(rec.secrets).Replacer())
	}
}

func (rec *recorder) excerpt(named ...string) *excerpt {
	return &excerpt{known: rec.known.Load(), named: slices.Clip(named)}
}

func (rec *recorder) text(text string, secrets ...string) string {
	if text == "" {
		return ""
	}
	return rec.excerpt(secrets...).text("", text, maxText)
}

// emit gives a span an id if it has none, and tells a person when writing begins to fail.
func (rec *recorder) emit(s evidence.Span) error {
	if s.ID == 0 {
		s.ID = rec.nextID()
	}
	s.Text = rec.text(s.Text)
	err := rec.journal.Emit(s)
	if was := rec.failing.Swap(err != nil); err != nil && !was {
		rec.log.Error("calls are refused while they cannot be recorded", "error", err)
	}
	return err
}

// note records what no call depends on.
func (rec *recorder) note(s evidence.Span) { _ = rec.emit(s) } // emit has said so

// serverFailure logs the failure of a server that may have handled calls. Its error and its stderr
// can repeat their data, so unless the record is full the journal gets only the summary.
func (rec *recorder) serverFailure(name, summary string, err error) {
	if rec.full.Load() {
		rec.notices.Error("{error}", "server", name, "error", err)
		return
	}
	rec.log.Error("{error}", "server", name, "error", err)
	rec.noteLater(fmt.Sprintf("server %q: %s; the proxy's log has the cause", name, summary))
}

func (rec *recorder) noteLater(notice string) {
	const size = 1 << 10
	span := evidence.Span{Kind: evidence.NoticeSpan, Text: notice}
	rec.later.Put(func() { rec.note(span) }, size+len(span.Text))
}

// declare records a tool's arguments, unless they are as before.
func (rec *recorder) declare(server, tool string, shape *policy.Shape) error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	var err error
	if last := rec.declared[tool]; last != shape && !reflect.DeepEqual(last, shape) {
		err = rec.emit(evidence.Span{Kind: evidence.ToolSpan, Server: server, Name: tool, Declares: shape})
	}
	if err == nil {
		rec.declared[tool] = shape
	}
	return err
}

// result records what a server said: at once, or else when the agent has it.
func (rec *recorder) result(s evidence.Span, raw jsontext.Value, full, atOnce bool, secrets ...string) {
	const perSpan = 1 << 10
	write := func() {
		s.Bytes = len(raw)
		if raw != nil && full {
			x := rec.excerpt(secrets...)
			s.Result = x.result(raw, maxText)
			s.Partial = x.partial
		} else if raw != nil {
			s.ResultHash, s.Partial = rec.keyedHash(raw), true
		}
		rec.note(s)
	}
	if atOnce || !rec.later.Put(write, len(raw)+perSpan) {
		write()
	}
}

// enter has entries added to the ledger soon.
func (rec *recorder) enter(entries ...evidence.Payload) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.entries = append(rec.entries, entries...)
	ring(rec.urgent)
}

func (rec *recorder) anchor(anchor func(...evidence.Payload) error) {
	rec.mu.Lock()
	entries := rec.entries
	rec.entries = nil
	rec.mu.Unlock()
	if err := anchor(entries...); err != nil {
		rec.log.Error("this run cannot be anchored in the ledger", "error", err)
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.entries = append(entries, rec.entries...)
	}
}

// start anchors the run, and goes on doing so until stop is called.
func (rec *recorder) start(every time.Duration) (stop func()) {
	rec.anchor(rec.journal.Anchor)
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { rec.later.Drain(ctx, rest, func(write func()) { write() }) })
	workers.Go(func() {
		for due := time.Tick(every); ; rec.anchor(rec.journal.Anchor) {
			select {
			case <-due:
			case <-rec.urgent:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		workers.Wait()
		rec.anchor(rec.journal.Close)
	}
}
