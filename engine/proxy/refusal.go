package proxy

import (
	"fmt"
	"log/slog"
	"strconv"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/rules"
)

// refusal is read by a model that may be hijacked. So it repeats nothing that
// a server wrote, and its way out is always a person.
type refusal struct{ rule, cause, wayOut string }

func (r *refusal) String() string {
	return fmt.Sprintf("sentinel: %s: %s. Do not work around this: ask a person to %s.", r.rule, r.cause, r.wayOut)
}

func (r *refusal) log(log *slog.Logger, k key) {
	log.Warn(`{kind} "{name}" is withheld: {cause}: {remedy}`,
		"kind", k.kind.Noun(), "name", k.name, "cause", r.cause, "remedy", r.wayOut)
}

// answer is a failed result for a tool, which a client shows its model, and an error for anything else.
func (r *refusal) answer(request *mcpserver.Request) (wire.Object, *wire.Error) {
	if request.Method != "tools/call" {
		return wire.Object{}, wire.Errorf(r.code(request), "%s", r)
	}
	type text struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	return completed(request, wire.Marshal(struct {
		Content []text `json:"content"`
		IsError bool   `json:"isError"`
	}{[]text{{"text", r.String()}}, true})), nil
}

func (r *refusal) code(request *mcpserver.Request) int64 {
	switch {
	case r.rule == ruleUnavailable, r == unrecorded:
		return wire.InternalError
	case request.Method == "resources/read" && !request.Modern:
		return wire.NoSuchResource
	default:
		return wire.InvalidParams
	}
}

const (
	ruleIntegrity   = "catalogue-integrity"
	ruleUnavailable = "server-unavailable"
	ruleFirstSight  = "first-sight"
	ruleUnknownTool = "unknown-tool"
)

var (
	unrecorded  = &refusal{"unrecorded", "the decision cannot be recorded, so the request was not sent", "see the proxy's log, and mend its state directory"}
	quarantined = &refusal{"quarantine", "this agent's trust score has fallen below the threshold", `review what it did with "sentinel runs show"`}
)

func server(name string) string { return "the server " + strconv.Quote(visible.Line(name)) }

const review = `review it with "sentinel approve"`

func cite(id rules.ID) string { return fmt.Sprintf("%s, %s", id, id.Rule().Title) }

// withheld returns nil for an item that is served.
func withheld(name string, v guard.Decision) *refusal {
	noun := v.Kind.Noun()
	switch v.Status {
	case guard.Changed:
		return &refusal{ruleIntegrity, fmt.Sprintf("this %s of %s has changed since it was approved (%s)", noun, server(name), cite(v.Rule)), review}
	case guard.Unapproved:
		return &refusal{ruleIntegrity, fmt.Sprintf("this %s of %s is not approved in sentinel.lock", noun, server(name)), review}
	case guard.Absent:
		return &refusal{"not-offered", fmt.Sprintf("%s does not offer this %s now", server(name), noun), `run "sentinel verify"`}
	case guard.NotInPolicy:
		return &refusal{ruleFirstSight, fmt.Sprintf("nobody has approved %s, and no policy names this %s", server(name), noun), review}
	default:
		return nil
	}
}

func audited(name string, f finding.Finding) *refusal {
	cause := fmt.Sprintf("%s has a SECURITY finding that nobody has accepted (%s)", server(name), cite(f.Rule))
	if f.Unchanged {
		cause += "; " + baseline.UnchangedText
	}
	return &refusal{"catalogue-strict", cause, review}
}

func unapproved(name string, id rules.ID) *refusal {
	return &refusal{ruleIntegrity, fmt.Sprintf("%s was not started (%s)", server(name), cite(id)), review}
}

func unavailable(name string) *refusal {
	return &refusal{ruleUnavailable, server(name) + " cannot be reached or checked, so the request was not sent", `run "sentinel verify" for the cause`}
}

func lost(name string) *refusal {
	return &refusal{ruleUnavailable, server(name) + " failed before it answered. The request may have run, and was not repeated", "check what it did"}
}

func contested(kind surface.Kind, one, other string) *refusal {
	r := &refusal{"name-collision", fmt.Sprintf("%s and %s both claim this %s, so neither is served", server(one), server(other), kind.Noun()), `give one of them a "prefix" in sentinel.yaml`}
	if kind != surface.Tools && kind != surface.Prompts {
		r.wayOut = "remove one of them"
	}
	return r
}

func unknown(kind surface.Kind) *refusal {
	return &refusal{"unknown-" + string(kind[:len(kind)-1]), "no approved server offers this " + kind.Noun(), `check the name, or to run "sentinel verify"`}
}

// unknownIn is unknown, unless the item may be that of a server which waits for review.
func unknownIn(view *guard.View, kind surface.Kind) *refusal {
	r := unknown(kind)
	if view.HasPendingChanges() {
		r.cause += ", and a change that came with a checkout waits for review"
		r.wayOut = review
	}
	return r
}

func awaitsReview(name string) *refusal {
	return &refusal{ruleIntegrity, server(name) + " was not started: a change that came with a checkout waits for review", review}
}

func denied(m policy.Match, taint source, person answer) *refusal {
	r := &refusal{m.Rule, m.Cause, "do this themselves, or to change the policy in sentinel.yaml"}
	if taint.what != "" && mayFollowFromTaint(m) {
		r.cause += ". Untrusted content came from " + taint.what
	}
	if m.Ask && person != "" {
		r.cause += ". A person " + string(person)
	}
	return r
}
