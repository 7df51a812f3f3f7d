package guard

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Selection is what the proxy may serve of one server.
type Selection struct {
	// Decisions has one for each name that is declared or locked, and that the filters let through.
	Decisions []Decision
	// Objection is the finding for which the whole server is refused, if any.
	Objection *finding.Finding
	// Alarms are the SECURITY findings that nobody has accepted or waived.
	Alarms []finding.Finding

	Capabilities []byte // as declared
	Prefix       string
	Resources    bool // concrete resources are locked
}

// Decision says whether one item is served.
type Decision struct {
	surface.Item        // the definition that is served, or else the one that is not
	Serve        []byte // nil unless Ground is Served
	Status       Status
	Rule         rules.ID // the worst on a change
}

// Status is why an item is served or not.
type Status uint8

// The grounds.
const (
	Served Status = iota
	Changed
	Unapproved
	Absent      // it is approved, and the server does not list it
	NotInPolicy // it is only a first sight, and no policy names it
)

func (w *View) screening(server *project.Server, s surface.Surface) Selection {
	sc := Selection{Prefix: server.Exposure.Prefix, Resources: server.Resources || w.Lock.Servers[server.Name].Resources}
	for _, it := range s.List(surface.Capabilities) {
		sc.Capabilities = it.Definition.Append(nil)
	}
	return sc
}

func (w *View) add(sc *Selection, server *project.Server, v Decision) {
	isTool := v.Kind == surface.Tools
	if v.Kind == surface.ServerInfo || v.Kind == surface.Capabilities || isTool && !server.Exposure.Serves(v.Name) {
		return
	}
	if v.IsStandIn() && v.Status != Absent {
		v.Status, v.Serve, v.Rule = Changed, nil, rules.Oversize
	}
	if w.provisional && v.Status == Served && (!isTool || w.Project.Settings.Policy.Tool(sc.Prefix+v.Name) == nil) {
		v.Status, v.Serve = NotInPolicy, nil
	}
	sc.Decisions = append(sc.Decisions, v)
}

func asLocked(it surface.Item, place int) Decision {
	it.Sent.Index = place
	return Decision{Item: it, Serve: it.Definition.Append(nil)}
}

// SelectLocked returns what stands in for a server that has not answered yet.
func (w *View) SelectLocked(name string) Selection {
	server, locked := w.Project.Server(name), w.Lock.Servers[name].Surface
	sc := w.screening(server, locked)
	sc.Objection = w.objection(w.Review(baseline.Observation{Server: server, Raw: locked, Surface: locked})[0], false)
	for same := range namesakes(locked) {
		w.add(&sc, server, asLocked(same[0], 0))
	}
	return sc
}

// Select compares what a server declares with the lock, and may refuse the whole server.
// On a connection that is already trusted, a change costs only the item that it is in.
func (w *View) Select(name string, raw surface.Surface, trusted bool) Selection {
	server := w.Project.Server(name)
	if server == nil {
		return Selection{}
	}
	s := baseline.Observation{Server: server, Raw: raw, Surface: server.Varying.Mask(raw)}
	return w.screen(s, w.Review(s)[0], trusted)
}

// Preview returns what a proxy that started now would serve of a server.
func Preview(t baseline.Baseline, s baseline.Observation, review baseline.Review) Selection {
	return (&View{Baseline: t}).screen(s, review, false)
}

// objection returns the finding for which a server is refused, or nil.
func (w *View) objection(review baseline.Review, trusted bool) *finding.Finding {
	if len(review.Objections) == 0 || w.Project.Settings.Lenient {
		return nil
	}
	first := review.Objections[0]
	if trusted && !baseline.ContainsFinding(review.Audit, first) {
		return nil
	}
	if w.provisional { // nobody has approved the text
		first.Unchanged = false
		first.Message = strings.TrimSuffix(first.Message, " ("+baseline.UnchangedText+")")
	}
	return &first
}

func (w *View) screen(s baseline.Observation, review baseline.Review, trusted bool) Selection {
	server, entry := s.Server, w.Lock.Servers[s.Name]
	sc := w.screening(server, s.Surface)
	sc.Objection = w.objection(review, trusted)
	sc.Alarms = slices.DeleteFunc(slices.Concat(review.Changes, review.Audit, review.Varying), func(f finding.Finding) bool {
		// A definition that was approved as shown only to the proxy always differs from the probed one.
		return f.Severity < rules.Security || !f.Unchanged && approvedAtRuntime(entry, s.Surface, f)
	})
	// A locked definition that has an open finding cannot stand in for a changed one.
	inLock := slices.DeleteFunc(slices.Clone(review.InLock), func(f finding.Finding) bool {
		return f.Severity < rules.Security
	})
	worstVarying := baseline.WorstByItem(review.Varying)
	worstChange := baseline.WorstByItem(slices.Concat(review.Changes, inLock))
	for same := range namesakes(s.Surface) {
		v := w.judge(entry, s.Surface.Era(), same, worstChange[same[0].Path()])
		if f := worstVarying[v.Path()]; f.Severity >= rules.Security {
			v = Decision{Item: same[0], Status: Changed, Rule: f.Rule}
		}
		w.add(&sc, server, v)
	}
	for same := range namesakes(entry.Surface) {
		if it := same[0]; len(s.Surface.Named(it.Kind, it.Name)) == 0 {
			w.add(&sc, server, Decision{Item: it, Status: Absent})
		}
	}
	return sc
}

func approvedAtRuntime(entry lockfile.Entry, shown surface.Surface, f finding.Finding) bool {
	return slices.ContainsFunc(shown.ItemsAt(tree.Pointer(f.Path)), func(it surface.Item) bool { return baseline.HasDefinition(entry.AtRuntime, it) })
}

// judge decides on the items of one name, given the worst finding on how they differ from the lock.
func (w *View) judge(entry lockfile.Entry, era surface.Era, same []surface.Item, worst finding.Finding) Decision {
	it := same[0]
	locked := entry.Surface.Named(it.Kind, it.Name)
	approved := slices.Concat(locked, entry.AtRuntime.Named(it.Kind, it.Name))
	switch {
	case len(same) > 1: // there is no telling which one a call would reach
		return Decision{Item: it, Status: Changed, Rule: rules.RepeatedName}
	case len(approved) == 0:
		return Decision{Item: it, Status: Unapproved}
	case slices.ContainsFunc(approved, func(a surface.Item) bool { return a.Hash == it.Hash }):
		return Decision{Item: it, Serve: it.Sent.Bytes}
	}
	for _, a := range approved {
		if drift.Same(a, it) || era != entry.Surface.Era() && drift.Same(inEitherEra(a), inEitherEra(it)) {
			return asLocked(a, it.Sent.Index)
		}
	}
	if w.Project.Settings.ServeApproved && len(locked) == 1 && worst.Severity <= rules.Safe {
		return asLocked(locked[0], it.Sent.Index)
	}
	return Decision{Item: it, Status: Changed, Rule: cmp.Or(worst.Rule, rules.OtherChange)}
}

// inEitherEra leaves out the member that only the legacy era has.
func inEitherEra(it surface.Item) surface.Item {
	return it.Redefine(it.Definition.With("execution", nil))
}

// namesakes yields the items of a surface, those of one name together.
func namesakes(s surface.Surface) iter.Seq[[]surface.Item] {
	return func(yield func([]surface.Item) bool) {
		for rest := s.Items(); len(rest) > 0; {
			same := s.Named(rest[0].Kind, rest[0].Name)
			if rest = rest[len(same):]; !yield(same) {
				return
			}
		}
	}
}
