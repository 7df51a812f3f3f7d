package gate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// Screening is what the proxy may serve of one server.
type Screening struct {
	// Verdicts has one for each name that is declared or locked, and that the filters let through.
	Verdicts []Verdict
	// Objection is the finding for which the whole server is refused, if any.
	Objection *finding.Finding

	Capabilities []byte // as declared
	Prefix       string
	Resources    bool // concrete resources are locked
}

// Verdict says whether one item is served.
type Verdict struct {
	surface.Item        // the definition that is served, or else the one that is not
	Serve        []byte // nil unless Ground is Served
	Ground       Ground
	Rule         rules.ID // the worst on a change
}

// Ground is why an item is served or not.
type Ground uint8

// The grounds.
const (
	Served Ground = iota
	Changed
	Unapproved
	Absent  // it is approved, and the server does not list it
	Unnamed // it is only a first sight, and no policy names it
)

func (t *Terms) screening(server *project.Server, s surface.Surface) Screening {
	sc := Screening{Prefix: server.Exposure.Prefix, Resources: server.Resources || t.lock.Servers[server.Name].Resources}
	for _, it := range s.List(surface.Capabilities) {
		sc.Capabilities = it.Definition.Append(nil)
	}
	return sc
}

func (t *Terms) add(sc *Screening, server *project.Server, v Verdict) {
	isTool := v.Kind == surface.Tools
	if v.Kind == surface.ServerInfo || v.Kind == surface.Capabilities || isTool && !server.Exposure.Serves(v.Name) {
		return
	}
	if t.provisional && v.Ground == Served && (!isTool || t.gate.project.Settings.Policy.Tool(sc.Prefix+v.Name) == nil) {
		v.Ground, v.Serve = Unnamed, nil
	}
	sc.Verdicts = append(sc.Verdicts, v)
}

func asLocked(it surface.Item, place int) Verdict {
	it.Sent.Place = place
	return Verdict{Item: it, Serve: it.Definition.Append(nil)}
}

// Approved returns what stands in for a server that has not answered yet.
func (t *Terms) Approved(name string) Screening {
	server, locked := t.gate.project.Server(name), t.lock.Servers[name].Surface
	sc := t.screening(server, locked)
	for same := range namesakes(locked) {
		t.add(&sc, server, asLocked(same[0], 0))
	}
	return sc
}

// Screen compares what a server declares with the lock. With audit, it may refuse the whole server.
func (t *Terms) Screen(name string, raw surface.Surface, audit bool) Screening {
	server, entry := t.gate.project.Server(name), t.lock.Servers[name]
	if server == nil {
		return Screening{}
	}
	s := sighting{Server: server, raw: raw, surface: server.Varying.Mask(raw)}
	// Absent tools stay in the picture, so that the rest are judged as they were on approval.
	whole := s
	whole.surface = overlay(entry.Surface, s.surface)
	catalogue := drift.NewCatalogue(surfacesOf(t.lock, []sighting{whole}))
	varying := t.gate.excuse(t.lock, s.inVaryingParts())
	changes := t.gate.excuse(t.lock, catalogue.Compare(name, entry.Surface))

	sc := t.screening(server, s.surface)
	if audit && !t.gate.project.Settings.Lenient {
		found := slices.Concat(t.gate.excuse(t.lock, catalogue.Audit(name)), varying)
		if i := slices.IndexFunc(found, func(f finding.Finding) bool { return f.Severity >= rules.Security }); i >= 0 {
			sc.Objection = &found[i]
		}
	}
	worstVarying, worstChange := worstByItem(varying), worstByItem(changes)
	for same := range namesakes(s.surface) {
		v := t.judge(entry, s.surface.Era(), same, worstChange[same[0].Path()])
		if f := worstVarying[v.Path()]; f.Severity >= rules.Security {
			v = Verdict{Item: same[0], Ground: Changed, Rule: f.Rule}
		}
		t.add(&sc, server, v)
	}
	for same := range namesakes(entry.Surface) {
		if it := same[0]; len(s.surface.Named(it.Kind, it.Name)) == 0 {
			t.add(&sc, server, Verdict{Item: it, Ground: Absent})
		}
	}
	return sc
}

// judge decides on the items of one name, given the worst finding on how they differ from the lock.
func (t *Terms) judge(entry lockfile.Entry, era surface.Era, same []surface.Item, worst finding.Finding) Verdict {
	it := same[0]
	locked := entry.Surface.Named(it.Kind, it.Name)
	approved := slices.Concat(locked, entry.AtRuntime.Named(it.Kind, it.Name))
	switch {
	case len(same) > 1: // there is no telling which one a call would reach
		return Verdict{Item: it, Ground: Changed, Rule: rules.RepeatedName}
	case len(approved) == 0:
		return Verdict{Item: it, Ground: Unapproved}
	case slices.ContainsFunc(approved, func(a surface.Item) bool { return a.Hash == it.Hash }):
		return Verdict{Item: it, Serve: it.Sent.Bytes}
	}
	for _, a := range approved {
		if drift.Same(a, it) || era != entry.Surface.Era() && drift.Same(inEitherEra(a), inEitherEra(it)) {
			return asLocked(a, it.Sent.Place)
		}
	}
	if t.gate.project.Settings.ServeApproved && len(locked) == 1 && worst.Severity <= rules.Safe {
		return asLocked(locked[0], it.Sent.Place)
	}
	return Verdict{Item: it, Ground: Changed, Rule: cmp.Or(worst.Rule, rules.OtherChange)}
}

// inEitherEra leaves out the member that only the legacy era has.
func inEitherEra(it surface.Item) surface.Item {
	return it.Redefine(it.Definition.With("execution", nil))
}

func worstByItem(found []finding.Finding) map[tree.Pointer]finding.Finding {
	worst := map[tree.Pointer]finding.Finding{}
	for _, f := range found {
		at := append(tree.Pointer(f.Path).Tokens(), "", "")
		path := surface.Item{Kind: surface.Kind(at[0]), Name: at[1]}.Path()
		if was, met := worst[path]; !met || f.Severity > was.Severity {
			worst[path] = f
		}
	}
	return worst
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

// overlay returns top, and the items of base whose names top lacks.
func overlay(base, top surface.Surface) surface.Surface {
	items := slices.DeleteFunc(slices.Clone(base.Items()), func(it surface.Item) bool { return len(top.Named(it.Kind, it.Name)) > 0 })
	return top.WithItems(append(items, top.Items()...))
}
