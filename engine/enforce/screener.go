package enforce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/shield"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// screener shows the shield each result after the agent has it. What the shield
// flags is recorded and lowers the agent's score, and never holds a result back.
type screener struct {
	recorder *recorder
	detector shield.Detector
	remote   bool // the detector is a service, which must not be sent secrets
	queue    *fifo.Queue[screenJob]

	// These belong to the goroutine that screens.
	penalized map[[sha256.Size]byte]bool // an inbox that is read again holds the same attack, which counts once
	failing   bool                       // the detector's last answer was an error
}

// screenJob is one result that waits for the shield.
type screenJob struct {
	conversation *Conversation
	decision     *Decision // on the call that fetched the result
	result       evidence.SpanID
	content      jsontext.Value
}

// newScreener uses the local detector if azureEndpoint is empty.
func newScreener(rec *recorder, azureEndpoint, azureKey string) (*screener, error) {
	const maxQueued = 32 << 20
	s := &screener{
		recorder:  rec,
		detector:  shield.Local(),
		queue:     fifo.New[screenJob](maxQueued),
		penalized: map[[sha256.Size]byte]bool{},
	}
	if azureEndpoint == "" {
		return s, nil
	}
	detector, err := shield.Azure(azureEndpoint, azureKey)
	if err != nil {
		return nil, err
	}
	s.detector = detector
	s.remote = true
	return s, nil
}

// submit queues a result, or records that there was no room. It never waits.
func (s *screener) submit(job screenJob) {
	const maxCharged = 6 << 20 // a larger result still gets its turn when the queue is short
	size := min(len(job.content)+len(job.decision.call.Arguments), maxCharged)
	queued := s.queue.Put(job, size+queueOverhead)
	if !queued {
		span := s.newSpan(job, evidence.NotScreened, "too many results were waiting")
		s.recorder.backlog.Put(func() evidence.Span { return span }, 0)
	}
}

// start screens until stop is called, which allows a moment for the results that still wait.
func (s *screener) start() (stop func()) {
	const grace = time.Second
	accepting, stopAccepting := context.WithCancel(context.Background())
	working, stopWorking := context.WithCancel(context.Background())
	var worker sync.WaitGroup
	worker.Go(func() {
		s.queue.Drain(accepting, batchDelay, func(job screenJob) { s.screen(working, job) })
	})
	return func() {
		stopAccepting()
		deadline := time.AfterFunc(grace, stopWorking)
		worker.Wait()
		deadline.Stop()
		stopWorking()
	}
}

func (s *screener) newSpan(job screenJob, extent evidence.Screened, why string) evidence.Span {
	return evidence.Span{
		Kind: evidence.ShieldSpan, Agent: job.conversation.agent, Of: job.result,
		Detector: s.detector.Name(), Screened: extent, Text: why,
	}
}

// screen has the detector read one result, and records and scores what it says.
func (s *screener) screen(ctx context.Context, job screenJob) {
	const timeout = 10 * time.Second
	rec := s.recorder
	if ctx.Err() != nil {
		rec.tryWrite(s.newSpan(job, evidence.NotScreened, "the proxy was ending"))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	texts := shield.Texts(job.content)
	complete := true
	if s.remote {
		texts, complete = rec.newRedactor(rec.secretsIn(job.decision.call.Arguments)...).forRemoteShield(texts)
	}
	report, err := s.detector.Screen(ctx, texts)
	complete = complete && report.Complete
	if err != nil && !s.failing {
		rec.log.Error("results are not screened", "error", rec.redact(err.Error()))
	}
	s.failing = err != nil

	flagged := len(report.Flags) > 0
	var span evidence.Span
	switch {
	case !flagged && err != nil:
		span = s.newSpan(job, evidence.NotScreened, err.Error())
	case !flagged && !complete && ctx.Err() != nil:
		span = s.newSpan(job, evidence.NotScreened, "there was no time")
	case err != nil || !complete:
		span = s.newSpan(job, evidence.ScreenedPart, "")
	default:
		span = s.newSpan(job, evidence.ScreenedWhole, "")
	}
	if !flagged {
		rec.writeLater(func() evidence.Span { return span }, 0)
		return
	}
	s.addFlags(&span, job.decision, report.Flags)
	span.ID = rec.nextID()
	rec.tryWrite(span)
	s.penalize(job, &span)
}

// addFlags adds the flags to a span, with the call that fetched the result if its decision has only an outline.
func (s *screener) addFlags(span *evidence.Span, d *Decision, flags []shield.Flag) {
	r := s.recorder.newRedactor()
	arguments := r.arguments(d.call.Arguments, parseArguments(d.call.Arguments)) // r learns their secrets too
	if d.span.Outline {
		span.Method = d.span.Method
		span.Server = d.span.Server
		span.Name = s.recorder.redact(d.call.subject())
		span.Arguments = arguments
		span.Partial = r.changed
	}
	for _, flag := range flags {
		flag.Evidence = r.text("", flag.Evidence, maxText)
		span.Flags = append(span.Flags, flag)
	}
}

// penalize lowers the agent's score if the span has a confident flag that has not been counted before.
func (s *screener) penalize(job screenJob, span *evidence.Span) {
	const maxRemembered = 1 << 12
	call := &job.decision.call
	i := slices.IndexFunc(span.Flags, func(f shield.Flag) bool { return f.Confident })
	if i < 0 || call.Target.Kind == surface.Prompts { // a prompt addresses a model by its nature
		return
	}
	if len(s.penalized) >= maxRemembered {
		clear(s.penalized)
	}
	flag := span.Flags[i]
	key := sha256.Sum256([]byte(job.conversation.agent + "\x00" + cmp.Or(flag.Evidence, string(job.content))))
	if s.penalized[key] {
		return
	}
	s.penalized[key] = true
	reason := fmt.Sprintf("the shield flagged result %d (%s)", job.result, flag.Rule)
	job.conversation.adjustScore(call.Settings, trust.Flag, span.ID, reason)
}
