package proxy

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

// screener shows the shield each result after the agent has it, and only records what it says.
type screener struct {
	*recorder
	detector shield.Detector
	remote   bool // secrets must not go to it
	queue    *fifo.Queue[screening]

	// These belong to the goroutine that screens.
	counted map[[sha256.Size]byte]bool // an inbox that is read again holds the same attack
	outage  bool
}

type screening struct {
	scope  *scope
	result evidence.SpanID
	raw    jsontext.Value
	call   *errand // that fetched it
}

func newScreener(rec *recorder, opts Options) (_ *screener, err error) {
	const backlog = 32 << 20
	sc := &screener{recorder: rec, detector: shield.Local(), queue: fifo.New[screening](backlog), counted: map[[sha256.Size]byte]bool{}}
	if sc.remote = opts.ShieldEndpoint != ""; sc.remote {
		sc.detector, err = shield.Azure(opts.ShieldEndpoint, opts.ShieldKey)
	}
	return sc, err
}

func (sc *screener) span(job screening, extent evidence.Screened, why string) evidence.Span {
	return evidence.Span{Kind: evidence.ShieldSpan, Agent: job.scope.agent, Of: job.result, Detector: sc.detector.Name(), Screened: extent, Text: why}
}

// submit never waits.
func (sc *screener) submit(job screening) {
	const perJob, largest = 1 << 10, 6 << 20 // a larger one still gets its turn when the queue is short
	if !sc.queue.Put(job, min(len(job.raw)+len(job.call.asked.arguments), largest)+perJob) {
		skipped := sc.span(job, evidence.NotScreened, "too many results were waiting")
		sc.later.Put(func() { sc.note(skipped) }, 0)
	}
}

// start screens until stop is called, which leaves it a moment for what waits.
func (sc *screener) start() (stop func()) {
	const grace = time.Second
	accepting, refuse := context.WithCancel(context.Background())
	working, abandon := context.WithCancel(context.Background())
	var worker sync.WaitGroup
	worker.Go(func() { sc.queue.Drain(accepting, rest, func(job screening) { sc.screen(working, job) }) })
	return func() {
		refuse()
		defer time.AfterFunc(grace, abandon).Stop()
		defer abandon()
		worker.Wait()
	}
}

// addFlags adds the flags to a span, with the call that fetched the result if its decision has only an outline.
func (sc *screener) addFlags(span *evidence.Span, call *errand, flags []shield.Flag) {
	x := sc.excerpt()
	arguments := x.arguments(call.asked.arguments, parseArguments(call.asked.arguments))
	if call.span.Outline {
		span.Method, span.Server, span.Name = call.span.Method, call.span.Server, sc.text(call.asked.name)
		span.Arguments, span.Partial = arguments, x.partial
	}
	for _, f := range flags {
		f.Evidence = x.text("", f.Evidence, maxText)
		span.Flags = append(span.Flags, f)
	}
}

func (sc *screener) screen(ctx context.Context, job screening) {
	const patience, remembered = 10 * time.Second, 1 << 12
	if ctx.Err() != nil {
		sc.note(sc.span(job, evidence.NotScreened, "the proxy was ending"))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	texts, whole := shield.Texts(job.raw), true
	if sc.remote {
		texts, whole = sc.excerptAfter(job.call.asked.arguments).forStranger(texts)
	}
	verdict, err := sc.detector.Screen(ctx, texts)
	verdict.Complete = verdict.Complete && whole
	span := sc.span(job, evidence.ScreenedWhole, "")
	switch {
	case err != nil && len(verdict.Flags) == 0:
		span = sc.span(job, evidence.NotScreened, err.Error())
	case !verdict.Complete && ctx.Err() != nil && len(verdict.Flags) == 0:
		span = sc.span(job, evidence.NotScreened, "there was no time")
	case err != nil || !verdict.Complete:
		span.Screened = evidence.ScreenedPart
	}
	if err != nil && !sc.outage {
		sc.log.Error("results are not screened", "error", sc.text(err.Error()))
	}
	sc.outage = err != nil
	if len(verdict.Flags) > 0 {
		sc.addFlags(&span, job.call, verdict.Flags)
	}
	span.ID = sc.nextID()
	sc.note(span)
	i := slices.IndexFunc(span.Flags, func(f shield.Flag) bool { return f.Confident })
	if i < 0 || job.call.kind == surface.Prompts { // a prompt addresses a model by its nature
		return
	}
	if len(sc.counted) >= remembered {
		clear(sc.counted)
	}
	if key := sha256.Sum256([]byte(job.scope.agent + "\x00" + cmp.Or(span.Flags[i].Evidence, string(job.raw)))); !sc.counted[key] {
		sc.counted[key] = true
		reason := fmt.Sprintf("the shield flagged result %d (%s)", job.result, span.Flags[i].Rule)
		job.scope.move(job.call.settings.quarantine, trust.Flag, span.ID, reason)
	}
}
