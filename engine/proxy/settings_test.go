package proxy_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/replay"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
)

// reconfigure replaces all of sentinel.yaml but its servers, and writes the lock again as an approval does.
func (p *fixture) reconfigure(yaml string) {
	p.configure(yaml)
	p.write("sentinel.lock", p.read("sentinel.lock"))
}

// editPolicy makes one replacement in officePolicy.
func (o office) editPolicy(from, to string) {
	o.reconfigure(strings.Replace(officePolicy, from, to, 1))
}

// replayed returns a word for each decision: "?" if it is unknown, and in capitals if it has changed.
func (p *fixture) replayed(policy string) string {
	p.t.Helper()
	run, _ := p.run()
	return p.replay(run, policy)
}

func (p *fixture) replay(run *ledger.Run, policy string) string {
	p.t.Helper()
	file := ""
	if policy != "" {
		p.write("other.yaml", policy)
		file = p.path("other.yaml")
	}
	all, err := replay.Run(context.Background(), run, file)
	check(p.t, err)
	var words []string
	for _, r := range all {
		switch {
		case r.Unknown != "":
			words = append(words, "?")
		case r.Changed:
			words = append(words, strings.ToUpper(string(r.Is)))
		default:
			words = append(words, string(r.Is))
		}
	}
	return strings.Join(words, " ")
}

func TestAFilterArrivesWithItsLock(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, search)
	p.approve()
	c := p.connect(legacy, overStdio)
	s.list("tools", search, count)
	s.configure("exclude_tools: [count], prefix: n_")
	p.approve()
	wantRefusal(t, c.call("count", `{}`), "unknown-tool")
	wantRefusal(t, c.call("n_count", `{}`), "unknown-tool")
	want(t, "the list", c.tools(), "n_search")
}

func TestARunningProxyFollowsThePolicy(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		const payment = `{"recipient":"x","amount":50}`
		o := newOffice(t, route{legacy, overHTTP})
		o.reconfigure("")
		c := o.connect(r.era, r.via)
		wantServed(t, c.call("unnamed", `{}`))
		o.editPolicy("> 500", "> 20")
		wantRefusal(t, c.call("unnamed", `{}`), "unnamed-tool")
		wantRefusal(t, c.call("send_money", payment), "cap")
		o.editPolicy("tools:\n", "tools:\n  misspelt: {}\n  unnamed: {}\n")
		wantServed(t, c.call("unnamed", `{}`))
		o.log.await(holding("misspelt"))
		c.stop()

		_, events := o.run()
		want(t, "the changes on record", len(ofKind(events, evidence.PolicySpan)), 2)
		inForce := events[0].PolicyHash
		for _, e := range events {
			if e.Kind == evidence.PolicySpan {
				inForce = e.PolicyHash
			}
			if e.Kind == evidence.DecisionSpan {
				want(t, "the policy of a decision", e.PolicyHash, inForce)
			}
		}
		want(t, "the replay", o.replayed(""), "allow deny deny allow")
	})
}

func TestBrokenSettingsLeaveThePolicyInForce(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	c := o.connect(legacy, overStdio)
	o.write("sentinel.yaml", o.read("sentinel.yaml")+"[")
	wantRefusal(t, c.call("unnamed", `{}`), "unnamed-tool")
	wantServed(t, c.call("get_contacts", `{}`))
}

func TestAToolThatLosesTrustNoLongerVouches(t *testing.T) {
	t.Parallel()
	const payment = `{"recipient":"DE01","amount":1}`
	o := newOffice(t, route{legacy, overHTTP})
	c := o.start(legacy, overStdio)
	c.capabilities = "{}"
	c.greet()
	o.returns(content("Ann: DE01"))
	c.call("get_contacts", `{}`)
	o.editPolicy("> 500", "> 400")
	want(t, "taint after an unrelated change", c.tainted(), false)
	o.editPolicy("{trusted_output: true}", "{}")
	wantRefusal(t, c.call("send_money", payment), "untrusted-payee", "no longer trusts")
	c.stop()
	want(t, "the replay", o.replayed(""), "allow deny ask")
}

func TestAResultIsTrustedOnlyIfBothPoliciesTrustIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	c := o.connect(legacy, overStdio)
	release := make(chan struct{})
	o.reader.on("tools/call", func(x *exchange) {
		<-release
		x.reply(content("Ann: DE01"))
	})
	id := c.begin("tools/call", `"name":"get_contacts"`)
	o.reader.got.await(method("tools/call"))
	o.editPolicy("{trusted_output: true}", "{}")
	want(t, "taint before the result", c.tainted(), false)
	close(release)
	wantServed(t, c.response(id))
	want(t, "taint", c.tainted(), true)
}

func TestAnApprovalDoesNotOverruleAChangedRule(t *testing.T) {
	t.Parallel()
	const key = "sentinel-approval"
	o, c := taintedOffice(t, route{modern, overStdio}, route{legacy, overHTTP})
	asked := c.call("send_money", payment)
	o.editPolicy("RETRIEVED_CONTENT in provenance(args.recipient)", "args.amount > 1")
	again := c.repeat(asked, payment, key, yes)
	question := again.text("result", "inputRequests", key, "params", "message")
	want(t, "whether the new rule is put to the person", strings.Contains(question, "args.amount > 1"), true)
	want(t, "the calls that were sent", o.sender.calls(), 0)
	wantServed(t, c.repeat(again, payment, key, yes))
}

func TestARunningProxyFollowsDropLogsAndTheThreshold(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overStdio})
	o.options.Quarantine = true
	c := o.connect(legacy, overStdio)
	o.reader.on("tools/call", func(x *exchange) {
		x.notify("notifications/message", `"level":"info"`, `"data":"x"`)
		x.reply(content("ok"))
	})
	o.reader.configure("drop_logs: true")
	o.reconfigure(officePolicy + "quarantine_threshold: 90")
	wantServed(t, c.call("get_contacts", `{}`))
	want(t, "taint", c.tainted(), false)
	wantRefusal(t, c.call("get_contacts", `{}`), "quarantine")
}
