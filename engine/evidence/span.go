package evidence

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/shield"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// The kinds of span.
const (
	StartSpan    chain.Kind = "start"
	PolicySpan   chain.Kind = "policy" // a change of policy, before the first decision under it
	ToolSpan     chain.Kind = "tool"   // a tool's arguments and its default policy, before its first call
	DecisionSpan chain.Kind = "decision"
	ResultSpan   chain.Kind = "result" // an answer, or anything else from a server that the agent saw
	PromptSpan   chain.Kind = "prompt" // a prompt of the user, without its text
	// UnansweredSpan is a request that was sent and has no result. It may have run.
	UnansweredSpan chain.Kind = "unanswered"
	ShieldSpan     chain.Kind = "shield"
	TrustSpan      chain.Kind = "trust"
	ResetSpan      chain.Kind = "reset"
	NoticeSpan     chain.Kind = "notice"
)

// SwitchName is the Name of a [ResetSpan] for which the client has gone on to another conversation.
const SwitchName = "switch"

// SpanID numbers the spans of a run in the order in which their events happened.
// Concurrent calls may write them to the journal in another order.
type SpanID = provenance.ID

// Span is one event of a run. Each kind sets some of its members, as docs/runs.md says.
type Span struct {
	ID    SpanID     `json:"id"`
	Kind  chain.Kind `json:"kind"`
	Agent string     `json:"agent,omitzero"`
	// Conversation is set if the agent has several conversations at once, and tells them apart.
	Conversation string `json:"conversation,omitzero"`
	// Of is the decision or result that this span follows from.
	Of SpanID `json:"of,omitzero"`

	Label      provenance.Labels `json:"label,omitzero"`
	Parents    []SpanID          `json:"parents,omitempty"`
	Provenance provenance.Labels `json:"provenance,omitzero"`
	TaintedBy  SpanID            `json:"taintedBy,omitzero"`

	Method    string                       `json:"method,omitzero"`
	Server    string                       `json:"server,omitzero"`
	Name      string                       `json:"name,omitzero"`
	Arguments jsontext.Value               `json:"arguments,omitzero"`
	Vouched   map[string]provenance.Labels `json:"vouched,omitempty"` // by JSON pointer into Arguments
	// Outline is set if Arguments has placeholders for all that is not a destination and that no rule read.
	Outline   bool           `json:"outline,omitzero"`
	Facts     policy.Facts   `json:"facts,omitempty"`
	Local     bool           `json:"local,omitzero"`     // the server sees this machine's files
	Anonymous bool           `json:"anonymous,omitzero"` // the client came over HTTP without a token
	Channel   policy.Channel `json:"channel,omitzero"`
	Declares  *policy.Shape  `json:"declares,omitzero"`

	Outcome policy.Outcome  `json:"outcome,omitzero"`
	Rule    string          `json:"rule,omitzero"`     // the rule that decided
	Matches policy.Decision `json:"matches,omitempty"` // the rules of the policy that objected
	Judged  bool            `json:"judged,omitzero"`   // the policy was applied
	Person  string          `json:"person,omitzero"`   // what came of asking the user
	Monitor bool            `json:"monitor,omitzero"`  // the outcome was recorded, and not enforced
	// Excerpt is a part of the result that brought the taint, if that result's span does not hold it.
	Excerpt string `json:"excerpt,omitzero"`

	Result     jsontext.Value `json:"result,omitzero"`
	ResultHash chain.Hash     `json:"resultHash,omitzero"` // keyed, in place of Result
	Bytes      int            `json:"bytes,omitzero"`
	IsError    bool           `json:"isError,omitzero"`
	// Partial is set if Arguments, Result or Policy is redacted or cut.
	Partial bool `json:"partial,omitzero"`

	Detector string        `json:"detector,omitzero"`
	Screened Screened      `json:"screened,omitzero"`
	Flags    []shield.Flag `json:"flags,omitempty"`

	Score       *int `json:"score,omitzero"`
	Change      int  `json:"change,omitzero"`
	Quarantined bool `json:"quarantined,omitzero"`

	// Text depends on Kind: the source of a result, the cause of a change of trust,
	// the reason for a reset, or a notice.
	Text string `json:"text,omitzero"`

	PolicyHash chain.Hash     `json:"policyHash,omitzero"`
	LockHash   chain.Hash     `json:"lockHash,omitzero"`
	Policy     jsontext.Value `json:"policy,omitzero"`
	Project    string         `json:"project,omitzero"`
	Version    string         `json:"version,omitzero"`
	PID        int            `json:"pid,omitzero"`
}

// Screened is how much of a result the shield read.
type Screened string

// The values of Screened.
const (
	ScreenedWhole Screened = "whole"
	ScreenedPart  Screened = "part"
	NotScreened   Screened = "no"
)

// ResultText returns the text of a result, as far as the span has kept it.
func (s Span) ResultText() string {
	result, _ := tree.Parse(s.Result) // Sentinel wrote it
	var texts []string
	for _, block := range result.Get("content").Items() {
		texts = append(texts, block.Get("text").Text())
	}
	return cmp.Or(strings.Join(texts, " "), result.Text(), result.String())
}
