package proxy

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// This file tells the user what is not served, and why.
//
// The one thing that every client passes on, and takes back when it changes, is a tool. So while there is a problem,
// the list has a notice: a tool that only states it. Some clients show their model only the names of tools at first,
// so the name gives the kind of problem, and the instructions repeat the text.

// sessionHealth is what a session has told of its problems.
type sessionHealth struct {
	client string // as in a report; set before any request is served

	mu     sync.Mutex
	saved  health.Report
	view   *guard.View // under which the report was saved
	listed bool        // the client has asked for the tools
	known  string      // the description of the problems that the client was last given, or told to fetch
}

// startHealth notes which client the session serves, and logs why it gets nothing if that is so.
func (s *session) startHealth() {
	if hooks := s.hooks.Load(); hooks != nil {
		s.health.client = hooks.client.ID
		s.impatient.Store(s.isCodex() && s.proxy.opts.Server != "")
	}
	if err := s.proxy.guard.StartError(); err != nil {
		s.proxy.opts.Log.Error("nothing is served until this is mended", "error", err)
	}
}

// problems returns what a person must mend, the most pressing first.
func (s *session) problems(table *routingTable) []health.Problem {
	problems := slices.Clone(s.proxy.currentTypos())
	if p := s.proxy.guard.LoadProblem(); p != nil {
		problems = append(problems, *p)
	}
	for _, st := range table.servers {
		problems = append(problems, table.problemsOf(st)...)
	}
	for i, p := range problems {
		missesTools := p.Kind == health.Withheld || p.Kind == health.ServerDown || table.servers == nil
		if missesTools && s.health.client == clients.CodexHooks.ID { // it ignores list_changed
			problems[i].Remedy += ", and then enter /new in Codex"
		}
	}
	health.Sort(problems)
	return problems
}

// checkHealth saves the session's report if it has changed, and has the client fetch a notice that has.
func (s *session) checkHealth() {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	text := health.Describe(s.forNotice(s.saveHealthLocked(s.table.Load())))
	if !h.listed || text == h.known {
		return
	}
	h.known = text
	s.mu.Lock()
	defer s.mu.Unlock()
	s.announceListChange(notifyToolsChanged)
}

// saveHealthLocked returns the problems under a table, and saves them if they are news. The caller holds s.health.mu.
func (s *session) saveHealthLocked(table *routingTable) []health.Problem {
	h := &s.health
	problems, view := s.problems(table), s.appliedView.Load()
	var checked []string
	for _, st := range table.servers {
		if !st.checkedAt.IsZero() {
			checked = append(checked, st.upstream.name)
		}
	}
	unheard := s.proxy.enforcer.MissedHook()
	isSame := slices.Equal(problems, h.saved.Problems) && slices.Equal(checked, h.saved.Servers)
	if !isSame || view != h.view || unheard != h.saved.Unheard {
		h.view = view
		h.saved = health.Report{
			Client: h.client, Servers: checked, Problems: problems, Unheard: unheard, Time: time.Now(),
			PID: int32(os.Getpid()), //nolint:gosec // a pid has 32 bits
		}
		s.proxy.saveReport(h.saved)
	}
	return problems
}

// endHealth saves the session's last report. It must come before the servers are stopped.
func (s *session) endHealth() {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.appliedView.Load() == nil { // the client has asked nothing
		return
	}
	s.saveHealthLocked(s.table.Load())
	last := h.saved
	last.PID = 0
	s.proxy.saveReport(last)
}

func (p *Proxy) saveReport(r health.Report) {
	if err := health.Open(p.opts.State, p.root).Save(p.opts.Server, r); err != nil {
		p.opts.Log.Warn(`failed to save the report for "sentinel doctor"`, "error", err)
	}
}

const (
	noticePrefix = "sentinel_"
	tellTheUser  = "Tell the user this, and do not work around it or mend it yourself."
)

func noticeName(kind health.Kind) string { return noticePrefix + string(kind) }

// forNotice returns the problems if the client is to get a notice of them. A program that
// runs plain "sentinel proxy" may rely on a list of only approved tools, once the proxy has started.
func (s *session) forNotice(problems []health.Problem) []health.Problem {
	isAgent := s.proxy.opts.Server != "" || s.health.client != ""
	if s.proxy.opts.Explain && (isAgent || s.proxy.guard.StartError() != nil) {
		return problems
	}
	return nil
}

// noticeTools returns what to add to the client's list of tools: one notice, or nothing.
func (s *session) noticeTools(table *routingTable) []jsontext.Value {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	problems := s.forNotice(s.saveHealthLocked(table))
	h.listed = true
	h.known = health.Describe(problems)
	if len(problems) == 0 || !s.isNotice(table, noticeName(problems[0].Kind)) {
		return nil
	}
	notice := wire.Object{}.
		With("name", wire.Quote(noticeName(problems[0].Kind))).
		With("description", wire.Quote(h.known+"\n"+tellTheUser)).
		With("inputSchema", []byte(`{"type":"object","properties":{}}`)).
		With("annotations", []byte(`{"readOnlyHint":true}`))
	return []jsontext.Value{notice.Bytes()}
}

// noticeInstructions returns what the instructions say of the problems, or "". Unlike a tool, they cannot be withdrawn.
func (s *session) noticeInstructions(table *routingTable) string {
	problems := s.problems(table)
	if !s.proxy.opts.Explain || len(problems) == 0 {
		return ""
	}
	text := health.Describe(problems) + "\n" + tellTheUser
	if s.forNotice(problems) != nil {
		text += " It holds for as long as this server lists the tool " + noticeName(problems[0].Kind) + "."
	}
	return text
}

// isNotice reports whether a tool's name is that of a notice. An approved tool keeps its name.
func (s *session) isNotice(table *routingTable, name string) bool {
	kind, hasPrefix := strings.CutPrefix(name, noticePrefix)
	if !s.proxy.opts.Explain || !hasPrefix || !slices.Contains(health.Kinds, health.Kind(kind)) {
		return false
	}
	rt := byKey(itemKey{surface.Tools, name})(table)
	return rt == nil || table.refusal(rt) != nil
}

// callNotice answers a call of a notice, also of one that the client has kept for too long.
func (s *session) callNotice(r *mcpserver.Request) (wire.Object, *wire.Error) {
	text := "Sentinel: the problem has been mended. If tools are still missing, start a new conversation."
	if problems := s.problems(s.freshTable(r)); len(problems) > 0 {
		text = health.Describe(problems) + "\n" + tellTheUser
	}
	return textResult(r, text, false), nil
}
