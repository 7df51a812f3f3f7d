package enforce

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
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
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/logtext"
)

const (
	// batchDelay is how long background work waits before it starts, which leaves the processor to the call.
	batchDelay = 5 * time.Millisecond
	// maxBacklog bounds the bytes that wait to be recorded.
	maxBacklog = 64 << 20
	// queueOverhead is charged for each queued item beside its content, which bounds the number of small ones.
	queueOverhead = 1 << 10
)

// recorder writes the spans of a run. A decision is written by the goroutine of its call.
// All else that is slow, the ledger above all, is done in the background.
type recorder struct {
	log     *slog.Logger // for a person only
	notices *slog.Logger // for a person, and also for the journal
	journal *evidence.Journal
	hashKey []byte

	lastID    atomic.Uint64
	full      atomic.Bool                       // "record" is full in the latest settings
	failing   atomic.Bool                       // the last write has failed
	concealer atomic.Pointer[strings.Replacer]  // removes what is in secrets
	backlog   *fifo.Queue[func() evidence.Span] // spans that no call waits for
	anchorNow chan struct{}
	// firstAnchor puts the run into the ledger. Decisions wait for it, so that no journal with one can vanish unnoticed.
	firstAnchor sync.WaitGroup

	mu         sync.Mutex
	secrets    redact.Known
	tools      map[string]recordedTool // by name
	policyHash chain.Hash              // of the policy that was last recorded
	entries    []evidence.Payload      // that go into the ledger with the next anchor
}

func newRecorder(log *slog.Logger) *recorder {
	rec := &recorder{
		log:       log,
		backlog:   fifo.New[func() evidence.Span](maxBacklog),
		anchorNow: make(chan struct{}, 1),
		secrets:   redact.Known{},
		tools:     map[string]recordedTool{},
	}
	rec.notices = logtext.Tee(log, rec.recordNotice)
	rec.concealer.Store(strings.NewReplacer())
	return rec
}

func (rec *recorder) openJournal(store *evidence.Store, start evidence.Span, first *Settings) {
	start.ID = rec.nextID()
	rec.policyHash = first.policyHash
	rec.hashKey = loadHashKey(store.Dir)
	rec.journal = store.NewJournal(rec.withPolicy(start, first))
	rec.journal.OnRestore(rec.nextID, func() {
		rec.log.Warn(evidence.RestoredNotice)
		rec.anchorSoon() // the run may have been pruned meanwhile, which a new anchor undoes
	})
}

func (rec *recorder) nextID() evidence.SpanID { return evidence.SpanID(rec.lastID.Add(1)) }

func (rec *recorder) conceal(secrets ...string) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	before := len(rec.secrets)
	for _, secret := range secrets {
		if _, known := rec.secrets[secret]; !known {
			rec.secrets.Add(secret, policy.Redacted)
		}
	}
	if len(rec.secrets) > before {
		rec.concealer.Store(maps.Clone(rec.secrets).Replacer())
	}
}

// newRedactor returns a redactor that knows the run's secrets, and also the given ones.
func (rec *recorder) newRedactor(secrets ...string) *redactor {
	return &redactor{known: rec.concealer.Load(), found: slices.Clip(secrets)}
}

// redact returns as much of a text as may be recorded.
func (rec *recorder) redact(text string, secrets ...string) string {
	if text == "" {
		return ""
	}
	return rec.newRedactor(secrets...).text("", text, maxText)
}

// write adds spans to the journal, each with a new id if it has none. It logs the first of a series of failures.
func (rec *recorder) write(spans ...evidence.Span) error {
	for i := range spans {
		span := &spans[i]
		if span.ID == 0 {
			span.ID = rec.nextID()
		}
		span.Text = rec.redact(span.Text)
	}
	err := rec.journal.Emit(spans...)
	wasFailing := rec.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		rec.log.Error("calls are refused while they cannot be recorded", "error", err)
	}
	return err
}

// tryWrite writes a span that no call depends on.
func (rec *recorder) tryWrite(span evidence.Span) {
	_ = rec.write(span) // write has logged the failure
}

// recordNotice has a line of the log written in the background. It is dropped if the backlog is full.
func (rec *recorder) recordNotice(text string) {
	span := evidence.Span{Kind: evidence.NoticeSpan, Text: text}
	rec.backlog.Put(func() evidence.Span { return span }, queueOverhead+len(text))
}

// writeLater has a span made and written in the background, or at once if the backlog has no room for size bytes.
func (rec *recorder) writeLater(newSpan func() evidence.Span, size int) {
	queued := rec.backlog.Put(newSpan, size+queueOverhead)
	if !queued {
		rec.tryWrite(newSpan())
	}
}

// writeBacklog writes the spans that no call waits for, until ctx has ended and none is left.
// It writes several at a time, since each write holds up the decisions behind it.
func (rec *recorder) writeBacklog(ctx context.Context) {
	const maxBatch = 16
	var batch []evidence.Span
	rec.backlog.Drain(ctx, batchDelay, func(newSpan func() evidence.Span) {
		batch = append(batch, newSpan())
		if len(batch) == maxBatch || rec.backlog.Len() == 0 {
			_ = rec.write(batch...) // write has logged the failure
			batch = batch[:0]
		}
	})
}

// recordedTool is what the journal last said of a tool.
type recordedTool struct {
	server  string
	shape   *policy.Shape
	drafted []byte
}

// recordTool records the arguments that a tool declares, and what the default policy says of the tool, unless both are
// as last recorded.
func (rec *recorder) recordTool(t *Target, s *Settings) error {
	span := evidence.Span{Kind: evidence.ToolSpan, Server: t.Server, Name: t.Name, Declares: t.Shape}
	if entry := s.policy.Tool(t.Server, t.Name); entry != nil {
		span.Policy = entry.Drafted
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	last := rec.tools[t.Name]
	sameShape := last.shape == t.Shape || reflect.DeepEqual(last.shape, t.Shape)
	if !sameShape || last.server != t.Server || !bytes.Equal(last.drafted, span.Policy) {
		if err := rec.write(span); err != nil {
			return err
		}
	}
	rec.tools[t.Name] = recordedTool{server: t.Server, shape: t.Shape, drafted: span.Policy}
	return nil
}

// recordPolicy records the policy of some settings, unless it is the last one that was recorded.
func (rec *recorder) recordPolicy(s *Settings) error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.policyHash == s.policyHash {
		return nil
	}
	if err := rec.write(rec.withPolicy(evidence.Span{Kind: evidence.PolicySpan}, s)); err != nil {
		return err
	}
	rec.policyHash = s.policyHash
	return nil
}

// withPolicy returns a span that also holds the policy of some settings.
func (rec *recorder) withPolicy(span evidence.Span, s *Settings) evidence.Span {
	if s.policy == nil {
		return span
	}
	r := rec.newRedactor()
	source := s.policy.Source.MapText(func(text string) string { return r.text("", text, policy.MaxCondition) })
	span.Policy = source.Append(nil)
	span.PolicyHash = s.policyHash
	span.Partial = r.changed
	return span
}

// withResult returns a span with something that a server wrote. A full record
// keeps the content, redacted, and a minimal one only its keyed hash.
func (rec *recorder) withResult(span evidence.Span, content jsontext.Value, full bool, secrets []string) evidence.Span {
	span.Bytes = len(content)
	if content != nil && full {
		r := rec.newRedactor(secrets...)
		span.Result = r.result(content, maxText)
		span.Partial = r.changed
	} else if content != nil {
		mac := hmac.New(sha256.New, rec.hashKey)
		mac.Write(content)
		span.ResultHash = chain.Hash(mac.Sum(nil))
		span.Partial = true
	}
	return span
}

// addToLedger has entries added to the ledger soon.
func (rec *recorder) addToLedger(entries ...evidence.Payload) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.entries = append(rec.entries, entries...)
	rec.anchorSoon()
}

func (rec *recorder) anchorSoon() {
	select {
	case rec.anchorNow <- struct{}{}:
	default:
	}
}

// anchor passes the waiting entries to the journal's Anchor or Close. If that fails, they wait for the next time.
func (rec *recorder) anchor(anchorWith func(...evidence.Payload) error) {
	rec.mu.Lock()
	entries := rec.entries
	rec.entries = nil
	rec.mu.Unlock()
	if err := anchorWith(entries...); err != nil {
		rec.log.Error("this run cannot be anchored in the ledger", "error", err)
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.entries = append(entries, rec.entries...)
	}
}

// start anchors the run, and goes on doing so and writing the backlog until stop is called.
func (rec *recorder) start(anchorInterval time.Duration) (stop func()) {
	// A client starts all its proxies at once, and they take turns at the database. So servers start meanwhile.
	rec.firstAnchor.Go(func() { rec.anchor(rec.journal.Anchor) })
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { rec.writeBacklog(ctx) })
	workers.Go(func() {
		rec.firstAnchor.Wait()
		due := time.Tick(anchorInterval)
		for {
			select {
			case <-due:
			case <-rec.anchorNow:
			case <-ctx.Done():
				return
			}
			rec.anchor(rec.journal.Anchor)
		}
	})
	return func() {
		cancel()
		workers.Wait()
		rec.anchor(rec.journal.Close)
	}
}

// hashKeyFile is in the state directory. Nothing exports it, so nobody can guess a short result from a journal.
const hashKeyFile = "journal.key"

// loadHashKey returns the key for the hashes of results, which it makes at first use. If
// no key can be stored, the run gets one of its own: its hashes then compare only with each other.
func loadHashKey(stateDir string) []byte {
	path := filepath.Join(stateDir, hashKeyFile)
	if key, _ := os.ReadFile(path); len(key) == sha256.Size {
		return key
	}
	fresh := make([]byte, sha256.Size)
	rand.Read(fresh)
	unlock, err := state.Lock(path)
	if err != nil {
		return fresh
	}
	defer unlock()
	if key, _ := os.ReadFile(path); len(key) == sha256.Size { // another process was first
		return key
	}
	_ = state.WriteFile(path, fresh) // a state directory that takes no file is reported by the journal
	return fresh
}
