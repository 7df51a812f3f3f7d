package enforce

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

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

// Observe labels the result of an allowed call, and has it recorded and screened. The agent must not see
// the result before Observe returns. Unless the result is trusted, the conversation is then tainted.
func (c *Conversation) Observe(d *Decision, result Result) (trusted bool) {
	span, broughtTaint := c.labelResult(d, result)
	span.Of = d.action.ID
	span.Method, span.Server, span.Name = d.span.Method, d.span.Server, d.span.Name
	if result.Kind == InputRequired {
		span.Method = "input_required"
	}
	span.IsError = result.Kind == Failure || result.IsError

	full := d.call.Settings.recordFull
	if broughtTaint { // every later denial points to this span, so it must not be lost in a crash
		c.recorder.recordResult(span, result.Content, full, d.secrets)
	} else {
		c.recorder.recordResultLater(span, result.Content, full, d.secrets)
	}
	c.enforcer.screener.submit(screenJob{conversation: c, decision: d, result: span.ID, content: result.Content})
	return span.Label == provenance.System
}

// labelResult adds a result to the history. It relies on the tool only if both
// the policy of the call's decision and the latest policy do.
func (c *Conversation) labelResult(d *Decision, result Result) (_ evidence.Span, broughtTaint bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	server, name, tool := d.call.Target.Server, d.call.Target.Name, d.tool()
	if result.Kind != Output || !c.settings.policy.Tool(server, name).TrustsAsMuch(tool) {
		tool = nil
	}
	wasTainted := c.isTainted()
	c.history.trace.UseSources(d.call.Sources)
	node := c.history.AddResult(tool, d.action, result.Content)
	c.history.trace.UseSources(nil)
	if node.Label == provenance.System {
		c.relied[policy.QualifiedName(server, name)] = reliedTool{server: server, name: name, tool: tool, inContext: true}
	}

	span := c.newSpan(evidence.ResultSpan, node)
	if wasTainted || !c.isTainted() {
		return span, false
	}
	c.taint = sourceOf(&d.call)
	c.taint.span = node.ID
	if !d.call.Settings.recordFull {
		c.taint.content = c.recorder.holdForExcerpt(result.Content, d.call.Arguments)
	}
	c.saveTaint()
	span.Text = c.taint.description
	return span, true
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

// ObserveMessage taints the conversation with something that a server wrote besides its results, such
// as "a log message". The agent must not see the content before ObserveMessage returns.
// Once there is taint such a message adds nothing, and is not recorded.
func (c *Conversation) ObserveMessage(what, server string, content jsontext.Value) {
	full := c.recorder.full.Load()
	c.mu.Lock()
	if c.isTainted() {
		c.mu.Unlock()
		return
	}
	span := c.newSpan(evidence.ResultSpan, c.history.AddResult(nil, provenance.Node{}, nil))
	span.Server = server
	span.Text = what + " from " + DescribeServer(server)
	c.taint = taintSource{span: span.ID, description: span.Text}
	if !full {
		c.taint.content = c.recorder.holdForExcerpt(content, nil)
	}
	c.saveTaint()
	c.mu.Unlock()
	c.recorder.recordResult(span, content, full, nil)
}

// RecordUnanswered records that an allowed call was sent, and will get no result.
func (c *Conversation) RecordUnanswered(d *Decision, why string) {
	c.recorder.tryWrite(evidence.Span{
		Kind: evidence.UnansweredSpan, Agent: c.agent, Of: d.span.ID,
		Method: d.span.Method, Server: d.span.Server, Name: d.span.Name,
		Text: "it may have run, and has no result: " + why,
	})
}
