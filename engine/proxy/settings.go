package proxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/project"
)

// settings is what one guard.View says about calls. It never changes. A request is decided under
// the settings of the View that screened its server, so the lock and sentinel.yaml act as one unit.
type settings struct {
	view       *guard.View
	policy     *policy.Policy
	policyHash chain.Hash // zero if there is no policy
	quarantine trust.Settings
	recordFull bool
}

func (p *Proxy) newSettings(view *guard.View) *settings {
	from := view.Project.Settings
	threshold := cmp.Or(from.QuarantineThreshold, trust.DefaultThreshold)
	set := &settings{
		view:       view,
		policy:     from.Policy,
		recordFull: from.Record == project.RecordFull,
		quarantine: trust.Settings{Threshold: threshold, Enforce: p.opts.Quarantine},
	}
	if set.policy != nil {
		set.policyHash = sha256.Sum256(set.policy.Source.Append(nil))
	}
	return set
}

// currentSettings returns the settings of the guard's View. If the View is new, it
// records a changed policy, and logs the gaps between policy and lock that are new.
func (p *Proxy) currentSettings() *settings {
	p.settingsMu.Lock()
	defer p.settingsMu.Unlock()
	view := p.guard.View()
	if p.latest != nil && p.latest.view == view {
		return p.latest
	}
	p.latest = p.newSettings(view)
	p.rec.full.Store(p.latest.recordFull)
	_ = p.rec.declarePolicy(p.latest) // each decision tries again, and is refused if that fails

	gaps := map[string]bool{}
	for _, gap := range view.Gaps() {
		what := gap.Path + ": " + gap.Message
		if !p.loggedGaps[what] {
			p.rec.log.Warn("{file}: line {line}: {gap}", "file", gap.File, "line", gap.Line, "gap", what)
		}
		gaps[what] = true
	}
	p.loggedGaps = gaps
	return p.latest
}

// settingsFor returns the settings for a request to an entry, which is nil if the request found none.
func (s *session) settingsFor(e *entry) *settings {
	if e != nil && e.standing.phase == up {
		return e.standing.settings
	}
	return s.currentSettings()
}

// reliance is a tool whose output the agent was shown without taint.
type reliance struct {
	tool      *policy.Tool // as the policy had it then
	inContext bool         // no reset has followed
}

// adopt moves the scope to the policy of its next decision. If that policy no longer trusts a
// tool whose output the agent has read, the output counts as untrusted from now on: it taints the
// session, and no trusted output vouches any more, since the tool may have chosen what was fetched.
// The caller holds sc.mu.
func (sc *scope) adopt(set *settings) {
	changed := sc.settings != nil && sc.settings.policyHash != set.policyHash
	sc.settings = set
	if !changed {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(sc.relied)) {
		relied := sc.relied[name]
		if set.policy.Tool(name).TrustsAsMuch(relied.tool) {
			continue
		}
		delete(sc.relied, name)
		sc.trace.ForgetTrusted()
		if relied.inContext && !sc.tainted() {
			sc.taintBy(fmt.Sprintf("the tool %q, which the policy no longer trusts", name), name)
			sc.remember()
		}
	}
}

// labelResult labels the result of a tool. It relies on the tool only if both the policy
// of the call's decision and the latest policy do. The caller holds sc.mu.
func (sc *scope) labelResult(x *errand, tool *policy.Tool, result []byte) provenance.Node {
	if !sc.settings.policy.Tool(x.name).TrustsAsMuch(tool) {
		tool = nil
	}
	sc.trace.UseSources(x.sources)
	defer sc.trace.UseSources(nil)
	node := tool.LabelResult(&sc.trace, x.action, result)
	if node.Label == provenance.System {
		sc.relied[x.name] = reliance{tool: tool, inContext: true}
	}
	return node
}

// withPolicy returns a span that also holds the policy of some settings.
func (rec *recorder) withPolicy(span evidence.Span, set *settings) evidence.Span {
	if set.policy == nil {
		return span
	}
	x := rec.excerpt()
	source := set.policy.Source.MapText(func(text string) string { return x.text("", text, policy.MaxCondition) })
	span.Policy = source.Append(nil)
	span.PolicyHash = set.policyHash
	span.Partial = x.partial
	return span
}

// declarePolicy records the policy of some settings, unless it is the last one that was recorded.
func (rec *recorder) declarePolicy(set *settings) error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.policyHash == set.policyHash {
		return nil
	}
	if err := rec.emit(rec.withPolicy(evidence.Span{Kind: evidence.PolicySpan}, set)); err != nil {
		return err
	}
	rec.policyHash = set.policyHash
	return nil
}
