package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/rules"
)

// waiversFor returns the settings that waive the SECURITY findings among found.
func waiversFor(found []finding.Finding) string {
	var b strings.Builder
	b.WriteString("waivers:\n")
	for _, f := range found {
		if f.Severity == rules.Security {
			fmt.Fprintf(&b, "  - {rule: %s, server: %s, path: %s, hash: %q, reason: for now}\n",
				f.Rule, f.Server, f.Path, f.Hash)
		}
	}
	return b.String()
}

func (p *fixture) verifyFails() bool {
	r, err := p.gate().Verify(p.t.Context(), nil)
	check(p.t, err)
	return r.Verdict(rules.Security) == finding.Failed
}

func TestLockedPoisonDoesNotStandInOnceItsWaiverEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, poisoned, count)
	p.configure(waiversFor(p.review(gate.Decision{})))
	p.approve()
	s.list("tools", search, count)
	p.configure("on_safe_drift: serve_approved")
	want(t, "whether verify fails on the mended server", p.verifyFails(), false)
	want(t, "the list", p.connect(legacy, overStdio).tools(), "count")
}

func TestLockedPoisonIsNotListedForAServerThatIsSlowToStart(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, poisoned)
	p.configure(waiversFor(p.review(gate.Decision{})))
	p.approve()
	p.configure("")
	s.on("initialize", func(*exchange) {})
	p.options.SetServerTimeout(1)
	want(t, "the list", p.connect(legacy, overStdio).tools(), "")
}

func TestVerifyAuditsWhatOnlyTheProxyIsShown(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	twoFaced(p.server("notes", legacy, overStdio, search), poisoned)
	p.approve()
	c := p.connect(legacy, overStdio)
	wantRefusal(t, c.call("search", `{}`), "catalogue-strict")
	p.configure(waiversFor(p.review(gate.Decision{Approve: true})))
	p.approve()
	wantServed(t, c.call("search", `{}`))
	want(t, "whether verify fails under the waiver", p.verifyFails(), false)

	p.configure("")
	wantRefusal(t, c.call("search", `{}`), "catalogue-strict", "the text has not changed")
	want(t, "whether verify fails without it", p.verifyFails(), true)
	p.approve()
	wantServed(t, c.call("search", `{}`))
	want(t, "whether verify fails once it is accepted", p.verifyFails(), false)
}
