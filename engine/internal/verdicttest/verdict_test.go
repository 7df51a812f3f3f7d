package verdicttest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/rules"
)

// TestMain makes every run the same. -rapid.seed=0 -rapid.checks=1000 searches afresh.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestOneVerdict(t *testing.T) {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir()) // so that it is restored
	rapid.Check(t, func(rt *rapid.T) {
		h := &history{world: newWorld(rt, t.TempDir()), lastVerdict: map[string]monitor.Rating{}}
		h.approve("")
		for _, m := range h.servers {
			m.approve(m.tools(), false)
		}
		h.running = h.connect()
		defer h.running.stop()
		h.verify()
		h.verify() // a score takes three probes
		for range rapid.IntRange(15, 25).Draw(rt, "steps") {
			h.step()
		}
		h.verify()
		h.watch()
	})
}

// history is a world, with what a person has seen of it.
type history struct {
	*world
	running     *agent                    // connected throughout
	lastVerdict map[string]monitor.Rating // from before a server was removed
}

// actions are drawn evenly, so the commoner ones are listed more than once.
var actions = strings.Fields(`verify poison approve waive reword verify end-waiver poison approve-tool check mend
	tighten revert approve watch reword remove add probe approve-elsewhere verify waive`)

func (h *history) step() {
	// Rapid favours small numbers, and this spreads them.
	pick := func(label string, n int) int { return int(rapid.Uint32().Draw(h.t, label)*2654435761>>16) % n }
	action, name := actions[pick("action", len(actions))], names[pick("server", 3)/2]
	m := h.servers[name]
	tool, reason := m.tools()[pick("tool", 3)/2], []string{"", "reviewed"}[pick("reason", 2)]
	h.t.Logf("%s %s/%s %s", action, name, tool, reason)

	d := m.live[tool]
	switch action {
	case "reword":
		d.wording = (d.wording + 1) % 3
	case "tighten":
		d.strict = !d.strict
	case "poison", "mend":
		d.poisoned = action == "poison"
	case "revert":
		d = m.locked[tool]
	case "waive":
		d.poisoned = true
		m.waivers[waiver{tool, d.description()}] = true
	case "end-waiver":
		for waived := range m.waivers {
			m.waivers[waived] = false
		}
		if reason == "" {
			clear(m.waivers)
		}
	case "remove":
		if m.configured && h.servers["alpha"].configured == h.servers["beta"].configured { // a proxy needs one
			m.configured = false
		}
		if reason == "" {
			action = "approve-elsewhere"
		}
	case "add":
		m.configured = true
	}
	if d != m.live[tool] {
		h.mu.Lock()
		m.live[tool] = d
		h.mu.Unlock()
		m.edits++
	}
	h.writeSettings()

	switch action {
	case "approve":
		h.review(name, nil, reason)
	case "approve-tool":
		if m.configured && m.locked != nil {
			h.review(name, []string{tool}, reason)
		}
	case "approve-elsewhere": // and pull the lock
		h.useState("elsewhere")
		h.approve(reason)
		h.useState("here")
		for _, other := range h.servers {
			other.approve(other.tools(), reason != "")
		}
	case "check":
		h.audit()
	case "probe":
		if m.configured {
			_, _, err := h.gate().Probe(h.t.Context(), gate.Target{Name: name})
			h.check(err)
		}
	case "verify":
		h.verify()
	case "watch":
		h.watch()
	}
	for _, name := range names {
		if a := h.score(name); a.Status != monitor.Removed {
			h.lastVerdict[name] = a.Rating
		}
	}
}

func (h *history) want(name, what string, got, want any) {
	h.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		h.t.Fatalf("%s: %s is %v, want %v\nthe model: %+v\nthe score: %+v",
			name, what, got, want, h.servers[name], h.score(name))
	}
}

func on(name string, found []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool { return f.Server != name })
}

// review approves a server, or some of its tools.
func (h *history) review(name string, tools []string, reason string) {
	m, target := h.servers[name], name
	if !m.configured && m.locked == nil {
		return
	}
	if tools == nil {
		tools = m.tools()
	} else {
		target += "/" + tools[0]
	}
	other := names[1-slices.Index(names, name)]
	before := h.score(other)
	openElsewhere := slices.ContainsFunc(h.openFindings(h.score(name)), func(f monitor.RecordedFinding) bool {
		tool := strings.Split(f.Path+"//", "/")[2]
		return f.Severity == rules.Security && !slices.Contains(tools, tool) && m.open(tool)
	})
	r := h.approve(reason, target)
	refused := m.approve(tools, reason != "")
	h.want(name, "whether the review was refused", len(r.Refused) > 0, refused)

	after, a := h.score(other), h.score(name)
	h.want(other, "the history after a review of another server", after.History, before.History)
	h.want(other, "the open findings after a review of another server", after.Open, before.Open)
	switch {
	case !m.configured:
		h.wantRemoved(name, a)
	case len(r.Refused) > 0:
		h.want(name, "the verdict after a refusal", a.Rating, monitor.Dangerous)
	case len(r.Approved) > 0 && target == name:
		h.wantScore(name)
	case openElsewhere:
		h.want(name, "the verdict after another tool was approved", a.Rating, monitor.Dangerous)
	}
}

// audit runs check, which must agree with verify on every SECURITY finding.
func (h *history) audit() {
	r, err := h.gate().Check(h.t.Context(), nil)
	h.check(err)
	for name, m := range h.servers {
		h.want(name, "whether check fails", finding.Worst(on(name, r.Findings)) >= rules.Security, m.fails())
		if m.fails() {
			h.want(name, "the verdict after check", h.score(name).Rating, monitor.Dangerous)
		}
	}
}

func (h *history) verify() {
	r, err := h.gate().Verify(h.t.Context(), nil)
	h.check(err)
	var served []string
	for _, name := range names {
		m, found := h.servers[name], on(name, r.Findings)
		h.want(name, "whether verify fails", finding.Worst(found) >= rules.Security, m.fails())
		for _, tool := range m.tools() {
			if m.serves(tool) {
				served = append(served, name+"_"+tool)
			}
		}
		if m.configured && m.locked != nil {
			noted := slices.ContainsFunc(on(name, r.Notes), func(f finding.Finding) bool { return f.Rule == rules.Withheld })
			h.want(name, "whether verify says that something is withheld", noted, m.fails() || m.any(m.changed))
			unchanged := slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Unchanged })
			h.want(name, "whether verify says that the text has not changed", unchanged, m.any(func(tool string) bool {
				return m.open(tool) && m.live[tool].description() == m.locked[tool].description()
			}))
		}
		h.wantScore(name)
	}

	fresh := h.connect()
	defer fresh.stop()
	h.want("alpha", "what a new proxy serves", fresh.served(), served)
	h.wantRunningProxy(served)
}

// wantRunningProxy allows a proxy that was connected before a poisoned edit to go on serving the other tools.
func (h *history) wantRunningProxy(served []string) {
	got := h.running.served()
	for name, m := range h.servers {
		lockedPoison := m.any(func(tool string) bool { return m.open(tool) && m.locked[tool].poisoned })
		for _, tool := range m.tools() {
			full := name + "_" + tool
			if mayServe := m.configured && m.locked != nil && !m.changed(tool) && !lockedPoison; !mayServe || !m.fails() {
				h.want(name, "whether the running proxy serves "+tool, slices.Contains(got, full), slices.Contains(served, full))
			}
		}
	}
}

func (h *history) watch() {
	outcomes, open := h.watchOnce()
	for name, m := range h.servers {
		h.want(name, "whether watch has an open alert", slices.Contains(open, name), m.fails())
		calm := m.configured && !m.fails() && !m.any(m.changed)
		h.want(name, fmt.Sprintf("whether watch says unchanged (%s)", outcomes[name]),
			outcomes[name] == monitor.Unchanged, calm)
		h.wantScore(name)
	}
}

func (h *history) wantRemoved(name string, a monitor.Assessment) {
	h.want(name, "the status", a.Status, monitor.Removed)
	h.want(name, "the verdict once it is removed", a.Rating, h.lastVerdict[name])
	h.want(name, "whether it reads as approved", strings.Contains(fmt.Sprint(a.Components), "a person approved it"), false)
}

// wantScore holds the score and the page to the model, once the evidence is up to date.
func (h *history) wantScore(name string) {
	m, a := h.servers[name], h.score(name)
	h.wantPage(name, a)
	if !m.configured {
		h.wantRemoved(name, a)
		return
	}
	h.want(name, "the status", a.Status, "")
	h.want(name, "whether it is dangerous", a.Rating == monitor.Dangerous, m.fails())
	switch {
	case m.fails(), a.Score == nil && len(a.Components.Availability.Entries) < 3:
		// The rating is checked above, or there are too few probes for one.
	case m.objectionable():
		h.want(name, "the verdict", a.Rating, monitor.Caution)
	case a.Score == nil || *a.Score >= 70 && !h.sharesName(a):
		h.want(name, "the verdict", a.Rating, monitor.NoFindings)
	}
	changes := slices.DeleteFunc(a.History, func(c monitor.Change) bool { return c.Event != monitor.Drifted })
	h.want(name, "whether it has more changes than edits", len(changes) > m.edits, false)
}

func (h *history) openFindings(a monitor.Assessment) []monitor.RecordedFinding {
	found, err := h.monitor().Findings(context.Background(), a.Open...)
	h.check(err)
	return found
}

// sharesName reports whether check has found the name of a tool on both servers.
func (h *history) sharesName(a monitor.Assessment) bool {
	return slices.ContainsFunc(h.openFindings(a), func(f monitor.RecordedFinding) bool {
		return f.Rule == rules.SharedName
	})
}

type shown struct {
	Findings []struct {
		Seq        uint64
		Rule, Path string
	}
}

func (h *history) wantPage(name string, a monitor.Assessment) {
	var page struct {
		Verdict, Status string
		Open            shown
	}
	h.check(json.Unmarshal(h.get("/api/servers/"+a.ID), &page))
	h.want(name, "the page's verdict", page.Verdict+page.Status, string(a.Rating)+string(a.Status))
	html := string(h.get("/servers/" + a.ID))
	h.want(name, `whether the page says "no rule objects"`,
		strings.Contains(html, "no rule objects") && a.Rating != monitor.NoFindings, false)

	for _, f := range page.Open.Findings {
		var entry struct{ Payload struct{ Rule, Path string } }
		h.check(json.Unmarshal(h.get(fmt.Sprint("/api/ledger/", f.Seq)), &entry))
		h.want(name, "the entry that a finding links to", entry.Payload.Rule+entry.Payload.Path, f.Rule+f.Path)
	}
}
