package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// This file words the refusals that come from the lock or from a server's failure.
// Those of the policy and the quarantine are in package enforce.

const (
	ruleIntegrity   = "catalogue-integrity"
	ruleUnavailable = "server-unavailable"

	remedyReview = `review it with "sentinel approve"`
	remedyVerify = `run "sentinel verify" for the cause`
	remedyCheck  = "check what it did"

	notSent      = ", so the request was not sent"
	sessionEnded = "the session ended"
)

// refusalResponse answers a refused request. A tool call gets a failed result,
// which a client shows its model, and anything else gets an error.
func refusalResponse(r *mcpserver.Request, refusal *enforce.Refusal) (wire.Object, *wire.Error) {
	if r.Method != enforce.MethodCallTool {
		return wire.Object{}, refusalError(r, refusal)
	}
	return textResult(r, refusal.String(), true), nil
}

// textResult returns the result of a tool call that the proxy answers itself.
func textResult(r *mcpserver.Request, text string, isError bool) wire.Object {
	type textBlock struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	type toolResult struct {
		Content []textBlock `json:"content"`
		IsError bool        `json:"isError"`
	}
	result := toolResult{Content: []textBlock{{Type: "text", Text: text}}, IsError: isError}
	return markComplete(r, wire.Marshal(result))
}

// refusalError answers a refused request that is not a tool call.
func refusalError(r *mcpserver.Request, refusal *enforce.Refusal) *wire.Error {
	switch {
	case refusal.Rule == ruleUnavailable, refusal.Rule == enforce.RuleUnrecorded:
		return wire.Errorf(wire.InternalError, "%s", refusal)
	case r.Method == enforce.MethodReadResource && !r.Modern:
		return wire.Errorf(wire.NoSuchResource, "%s", refusal)
	default:
		return wire.Errorf(wire.InvalidParams, "%s", refusal)
	}
}

func newRefusal(rule, remedy, format string, args ...any) *enforce.Refusal {
	return &enforce.Refusal{Rule: rule, Cause: fmt.Sprintf(format, args...), Remedy: remedy}
}

func cite(id rules.ID) string { return fmt.Sprintf("%s, %s", id, id.Rule().Title) }

// withheld returns the refusal for an item that the guard does not serve, or nil for one that it does.
func withheld(serverName string, d guard.Decision) *enforce.Refusal {
	noun, server := d.Kind.Noun(), enforce.DescribeServer(serverName)
	switch d.Status {
	case guard.Changed:
		return newRefusal(ruleIntegrity, remedyReview,
			"this %s of %s has changed since it was approved (%s)", noun, server, cite(d.Rule))
	case guard.Unapproved:
		return newRefusal(ruleIntegrity, remedyReview, "this %s of %s is not approved in sentinel.lock", noun, server)
	case guard.Absent:
		return newRefusal("not-offered", `run "sentinel verify"`, "%s does not offer this %s now", server, noun)
	case guard.NotInPolicy:
		r := newRefusal("first-sight", remedyReview, "nobody has approved %s, and no policy names this %s", server, noun)
		r.Misuse = true
		return r
	default:
		return nil
	}
}

// reasonWithheld says why an item waits for approval, or returns "".
func reasonWithheld(d guard.Decision) string {
	switch d.Status {
	case guard.Changed:
		return "changed since approval (" + cite(d.Rule) + ")"
	case guard.Unapproved:
		return "not approved in sentinel.lock"
	case guard.NotInPolicy:
		return "the project has no sentinel.lock"
	default:
		return ""
	}
}

// problemsOf sums up what a server does not serve. It counts items, since their names are the server's text.
func (t *routingTable) problemsOf(st *serverState) []health.Problem {
	server := st.upstream.name
	if r := st.refusal; r != nil {
		p := health.Problem{Kind: health.Withheld, Server: server, Cause: r.Cause, Remedy: r.Remedy}
		if r.Rule == ruleUnavailable {
			p.Kind = health.ServerDown
			p.Cause = strings.TrimSuffix(p.Cause, notSent)
		}
		if r.Remedy == remedyVerify { // the client's environment may differ from a terminal's
			p.Remedy += fmt.Sprintf(`, or "sentinel runs show %s"`, st.upstream.session.proxy.Run())
		}
		return []health.Problem{p}
	}
	type group struct {
		kind           surface.Kind
		reason, remedy string
	}
	counts := map[group]int{}
	for _, rt := range st.routes {
		if t.collides(rt.key) {
			counts[group{rt.key.kind, "another server uses the same name", t.refusal(rt).Remedy}]++
		} else if rt.reason != "" {
			counts[group{rt.key.kind, rt.reason, remedyReview}]++
		}
	}
	var problems []health.Problem
	for g, count := range counts {
		cause := fmt.Sprintf("%s has %s withheld: %s", enforce.DescribeServer(server), countItems(g.kind, count), g.reason)
		problems = append(problems, health.Problem{Kind: health.Withheld, Server: server, Cause: cause, Remedy: g.remedy})
	}
	return problems
}

func countItems(kind surface.Kind, count int) string {
	switch {
	case kind == surface.Instructions:
		return "its instructions"
	case count == 1:
		return "1 " + kind.Noun()
	default:
		return fmt.Sprintf("%d %ss", count, kind.Noun())
	}
}

// failedAudit refuses a whole server for a finding.
func failedAudit(server string, f finding.Finding) *enforce.Refusal {
	r := newRefusal("catalogue-strict", remedyReview,
		"%s has a SECURITY finding that nobody has accepted (%s)", enforce.DescribeServer(server), cite(f.Rule))
	if f.Unchanged {
		r.Cause += "; " + baseline.UnchangedText
	}
	return r
}

// notConnected refuses a whole server because of the error that kept it from being started or checked.
func notConnected(server string, err error) *enforce.Refusal {
	if mismatch, ok := errors.AsType[*guard.MismatchError](err); ok {
		return newRefusal(ruleIntegrity, cmp.Or(mismatch.Remedy, remedyReview),
			"%s was not started (%s)", enforce.DescribeServer(server), cite(mismatch.Rule))
	}
	if errors.Is(err, checkout.ErrWaiting) {
		return newRefusal(ruleIntegrity, remedyReview,
			"%s was not started: a change that came with a checkout waits for review", enforce.DescribeServer(server))
	}
	r := unavailable(server)
	if _, ok := errors.AsType[guard.SetupError](err); ok {
		r.Cause = fmt.Sprintf("%s was not started: %s", enforce.DescribeServer(server), health.Quote(err.Error()))
		r.Remedy = "correct its entry or the environment, and restart the client"
		return r
	}
	if advice := hint.Of(err); strings.HasPrefix(advice, `run "sentinel login`) { // other advice may quote the server
		r.Remedy = advice
	}
	return r
}

func unavailable(server string) *enforce.Refusal {
	return newRefusal(ruleUnavailable, remedyVerify,
		"%s cannot be reached or checked"+notSent, enforce.DescribeServer(server))
}

// serverFailed answers a request whose server failed after it was sent.
func serverFailed(server string) *enforce.Refusal {
	return newRefusal(ruleUnavailable, remedyCheck,
		"%s failed before it answered. The request may have run, and was not repeated", enforce.DescribeServer(server))
}

// abandoned answers a request that the proxy no longer waits for.
func abandoned(server string) *enforce.Refusal {
	return newRefusal(ruleUnavailable, remedyCheck,
		"%s before %s answered. The request may have run, and was cancelled",
		sessionEnded, enforce.DescribeServer(server))
}

// nameCollision refuses a name that two servers claim.
func nameCollision(kind surface.Kind, one, other string) *enforce.Refusal {
	remedy := "remove one of them"
	if kind == surface.Tools || kind == surface.Prompts {
		remedy = `give one of them a "prefix" in sentinel.yaml`
	}
	return newRefusal("name-collision", remedy, "%s and %s both claim this %s, so neither is served",
		enforce.DescribeServer(one), enforce.DescribeServer(other), kind.Noun())
}

// unknown refuses a name that no server claims.
func unknown(kind surface.Kind) *enforce.Refusal {
	rule := "unknown-" + strings.TrimSuffix(string(kind), "s")
	r := newRefusal(rule, `check the name, or to run "sentinel verify"`, "no approved server offers this %s", kind.Noun())
	r.Misuse = true
	return r
}

// noRoute is like unknown, but says if the project is broken, or if the name's server may be waiting for review.
func (s *session) noRoute(kind surface.Kind) *enforce.Refusal {
	g := s.proxy.guard
	if servers := s.table.Load().servers; s.proxy.opts.Server != "" && len(servers) == 1 && servers[0].refusal != nil {
		return servers[0].refusal
	}
	if p := g.LoadProblem(); p != nil && g.StartError() != nil {
		return newRefusal("config-broken", p.Remedy, "%s", p.Cause)
	}
	r := unknown(kind)
	if len(g.View().PendingChanges()) > 0 {
		r.Cause += ", and a change that came with a checkout waits for review"
		r.Remedy = remedyReview
	}
	return r
}
