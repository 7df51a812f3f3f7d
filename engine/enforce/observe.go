package enforce

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Result is what came back from an allowed call.
type Result struct {
	Kind    ResultKind
	Content jsontext.Value // must not change afterwards, since it is recorded and screened later
	IsError bool           // the result says that the tool has failed
}

// ResultKind says what a [Result] is. A policy can trust only Output.
type ResultKind uint8

// The kinds of result.
const (
	Output        ResultKind = iota
	Failure                  // an error in place of output
	InputRequired            // a request for input, after which the call is repeated
)

// tool returns what the policy of the decision says of the tool that was called, or nil.
func (d *Decision) tool() *policy.Tool {
	if d.call.Target.Kind != surface.Tools {
		return nil
	}
	return d.call.Settings.policy.Tool(d.call.Target.Server, d.call.Target.Name)
}

// MayDeclassify reports whether the output of the call is free of taint if it is one narrow value and nothing else.
func (d *Decision) MayDeclassify() bool {
	tool := d.tool()
	return tool != nil && tool.Declassify != ""
}

// Observe labels the result of an allowed call, and has it recorded and screened. Unless the result is trusted,
// the conversation is then tainted. The agent must not see the result before Observe returns, nor at all if
// there is a refusal.
func (c *Conversation) Observe(d *Decision, result Result) (trusted bool, _ *Refusal) {
	span, broughtTaint, err := c.labelResult(d, result)
	if span.ID == 0 {
		return false, Unstored
	}
	span.Of = d.action.ID
	span.Method, span.Server, span.Name = d.span.Method, d.span.Server, d.span.Name
	if result.Kind == InputRequired {
		span.Method = "input_required"
	}
	span.IsError = result.Kind == Failure || result.IsError

	full := d.call.Settings.recordFull
	withResult := func() evidence.Span { return c.recorder.withResult(span, result.Content, full, d.secrets) }
	if broughtTaint { // every later denial points to this span, so it must not be lost in a crash
		c.recorder.tryWrite(withResult())
	} else {
		c.recorder.writeLater(withResult, len(result.Content))
	}
	if err != nil {
		return false, Unstored
	}
	c.enforcer.screener.submit(screenJob{conversation: c, decision: d, result: span.ID, content: result.Content})
	return span.Label == provenance.System, nil
}

// labelResult adds a result to the history, and stores what follows from it. It relies on the tool only if both
// the policy of the call's decision and the latest policy do. The span is zero if the result was not added.
func (c *Conversation) labelResult(d *Decision, result Result) (_ evidence.Span, broughtTaint bool, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.catchUp(); err != nil {
		return evidence.Span{}, false, err
	}
	target, tool := d.call.Target, d.tool()
	if result.Kind != Output || !c.settings.policy.Tool(target.Server, target.Name).TrustsAsMuch(tool) {
		tool = nil
	}
	sources := d.call.Sources
	if d.storedAs != c.seen.ID { // the result vouches for nothing in the client's next conversation
		sources = new(provenance.Sources)
	}
	wasTainted := c.isTainted()
	c.history.trace.UseSources(sources)
	node := c.history.AddResult(tool, d.action, result.Content)
	c.history.trace.UseSources(nil)
	span := c.newSpan(evidence.ResultSpan, node)

	var content func() string
	broughtTaint = !wasTainted && c.isTainted()
	if broughtTaint {
		content = c.recorder.holdForExcerpt(result.Content, d.call.Arguments)
		c.setTaint(sourceOf(&d.call), &span, content, d.call.Settings.recordFull)
	}
	var errs []error
	if c.isTainted() {
		errs = append(errs, c.storeTaint(content))
	} else {
		if sources != nil { // the texts vouch for one client only
			node.NewTexts = nil
		}
		errs = append(errs, c.storeTrusted(target, tool, node.NewTexts))
	}
	if d.storedAs != c.seen.ID && node.Label.Tainted() { // the client may show the result in either conversation
		taint := &conversation.Taint{Source: sourceOf(&d.call).description, Run: c.enforcer.Run(), Span: node.ID}
		errs = append(errs, c.taintOther(d.storedAs, taint))
	}
	return span, broughtTaint, errors.Join(errs...)
}

// setTaint notes what has just tainted the history. A full record has the content in the span itself.
func (c *Conversation) setTaint(source taintSource, span *evidence.Span, content func() string, full bool) {
	c.taint = source
	c.taint.span = span.ID
	if !full {
		c.taint.content = content
	}
	span.Text = source.description
}

// sourceOf describes a call whose result has brought the taint.
func sourceOf(call *Call) taintSource {
	const maxArguments = 2 << 10
	t := call.Target
	what := fmt.Sprintf("the %s %q", t.Kind.Noun(), visible.Line(t.Name))
	arguments := call.Arguments
	switch call.Method {
	case MethodReadResource:
		what = "a resource"
		arguments = quote(call.URI)
	case MethodComplete:
		what = "a completion"
		arguments = nil
	}
	return taintSource{
		description: what + " of " + DescribeServer(t.Server),
		arguments:   bytes.Clone(arguments[:min(maxArguments, len(arguments))]),
	}
}

// ObserveMessage taints the conversation with something that a server wrote besides its results, such as "a log
// message". The agent must not see the content before ObserveMessage returns, nor at all if there is a refusal.
// Once there is taint such a message adds nothing, and is not recorded.
func (c *Conversation) ObserveMessage(what, server string, content jsontext.Value) *Refusal {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.catchUp(); err != nil {
		return Unstored
	}
	var held func() string
	if !c.isTainted() {
		full := c.recorder.full.Load()
		span := c.newSpan(evidence.ResultSpan, c.history.AddResult(nil, provenance.Node{}, nil))
		span.Server = server
		held = c.recorder.holdForExcerpt(content, nil)
		c.setTaint(taintSource{description: what + " from " + DescribeServer(server)}, &span, held, full)
		c.recorder.tryWrite(c.recorder.withResult(span, content, full, nil))
	}
	if err := c.storeTaint(held); err != nil {
		return Unstored
	}
	return nil
}

// RecordUnanswered records that an allowed call was sent, and will get no result.
func (c *Conversation) RecordUnanswered(d *Decision, why string) {
	c.recorder.tryWrite(evidence.Span{
		Kind: evidence.UnansweredSpan, Agent: c.agent, Of: d.span.ID,
		Method: d.span.Method, Server: d.span.Server, Name: d.span.Name,
		Text: "it may have run, and has no result: " + why,
	})
}
