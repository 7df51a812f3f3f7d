package guard

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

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
	// Decisions has one element for each name that is declared or locked, and that the tool filters let through.
	Decisions []Decision
	// Objection is the finding for which the whole server is refused, or nil.
	Objection *finding.Finding
	// Alarms are the SECURITY findings that nobody has accepted or waived.
	Alarms []finding.Finding

	Capabilities []byte // as the server declares them
	Prefix       string // of the names of the server's tools, as the client sees them
	Resources    bool   // concrete resources are locked
}

// Decision says whether one item is served.
type Decision struct {
	surface.Item        // the definition that is served, or else the one that is withheld
	Serve        []byte // what the client is sent; nil unless Status is Served
	Status       Status
	Rule         rules.ID // of the worst finding, if Status is Changed
}

// Status says that an item is served, or why it is not.
type Status uint8

// The statuses of an item.
const (
	Served      Status = iota
	Changed            // it differs from its approved definition
	Unapproved         // the lock has no item of that name
	Absent             // it is approved, and the server does not list it
	NotInPolicy        // it is pinned only at first sight, and no policy names it
)

// Select compares what a server declares with the lock, and may refuse the whole server. established is set for a
// connection that has already passed once: there, a change costs only the item that it is in.
func (v *View) Select(name string, declared surface.Surface, established bool) Selection {
	server := v.Project.Server(name)
	if server == nil {
		return Selection{}
	}
	o := baseline.Observation{Server: server, Raw: declared, Surface: server.Varying.Mask(declared)}
	locked := v.Lock.Servers[name].Surface
	isAsLocked := declared.Root() == locked.Root() && declared.ServerVersion == locked.ServerVersion
	if isAsLocked && len(server.Varying) == 0 {
		return v.selectObserved(o, v.reviewLocked(server), established)
	}
	return v.selectObserved(o, v.Review(o)[0], established)
}

// reviewLocked returns the review of a server's locked surface. It is the costliest step of a start, so it is kept.
func (v *View) reviewLocked(server *project.Server) baseline.Review {
	locked := v.Lock.Servers[server.Name].Surface
	review, _ := v.lockedReviews.LoadOrStore(server.Name, sync.OnceValue(func() baseline.Review {
		return v.Review(baseline.Observation{Server: server, Raw: locked, Surface: locked})[0]
	}))
	return review.(func() baseline.Review)()
}

// SelectLocked returns the selection that stands in for a server which has not answered yet: its locked surface.
func (v *View) SelectLocked(name string) Selection {
	server := v.Project.Server(name)
	locked := v.Lock.Servers[name].Surface
	review := v.reviewLocked(server)
	var decisions []Decision
	for items := range groupByName(locked) {
		decisions = append(decisions, serveApproved(items[0], 0))
	}
	selection := v.newSelection(server, locked, decisions)
	selection.Objection = v.objection(review, false)
	return selection
}

// Preview returns what a proxy that started now would serve of a server. It lets the gate warn of what is withheld.
func Preview(b baseline.Baseline, o baseline.Observation, review baseline.Review) Selection {
	return (&View{Baseline: b}).selectObserved(o, review, false)
}

func (v *View) selectObserved(o baseline.Observation, review baseline.Review, established bool) Selection {
	entry := v.Lock.Servers[o.Name]
	// A locked definition that has an open finding cannot stand in for a changed one.
	openInLock := slices.DeleteFunc(slices.Clone(review.InLock), func(f finding.Finding) bool {
		return f.Severity < rules.Security
	})
	worstChange := baseline.WorstByItem(slices.Concat(review.Changes, openInLock))
	worstVarying := baseline.WorstByItem(review.Varying)

	var decisions []Decision
	for items := range groupByName(o.Surface) {
		path := items[0].Path()
		if f := worstVarying[path]; f.Severity >= rules.Security {
			decisions = append(decisions, Decision{Item: items[0], Status: Changed, Rule: f.Rule})
		} else {
			decisions = append(decisions, v.decide(entry, o.Surface.Era(), items, worstChange[path]))
		}
	}
	for items := range groupByName(entry.Surface) {
		if item := items[0]; len(o.Surface.Named(item.Kind, item.Name)) == 0 {
			decisions = append(decisions, Decision{Item: item, Status: Absent})
		}
	}
	selection := v.newSelection(o.Server, o.Surface, decisions)
	selection.Objection = v.objection(review, established)
	selection.Alarms = alarms(entry, o.Surface, review)
	return selection
}

// decide is where an item is served or withheld. items are all that the server, speaking era, declares under one name.
// worst is the worst finding on how they differ from the lock.
func (v *View) decide(entry lockfile.Entry, era surface.Era, items []surface.Item, worst finding.Finding) Decision {
	item := items[0]
	locked := entry.Surface.Named(item.Kind, item.Name)
	approved := slices.Concat(locked, entry.AtRuntime.Named(item.Kind, item.Name))
	switch {
	case len(items) > 1: // there is no telling which one a call would reach
		return Decision{Item: item, Status: Changed, Rule: rules.RepeatedName}
	case len(approved) == 0:
		return Decision{Item: item, Status: Unapproved}
	case slices.ContainsFunc(approved, func(a surface.Item) bool { return a.Hash == item.Hash }):
		return Decision{Item: item, Status: Served, Serve: item.Sent.Bytes}
	}
	// From here on the server's own bytes are not approved, so only an approved definition is ever served.
	otherEra := era != entry.Surface.Era()
	for _, a := range approved {
		if drift.Same(a, item) || otherEra && drift.Same(withoutEra(a), withoutEra(item)) {
			return serveApproved(a, item.Sent.Index)
		}
	}
	if v.Project.Settings.ServeApproved && len(locked) == 1 && worst.Severity <= rules.Safe {
		return serveApproved(locked[0], item.Sent.Index)
	}
	return Decision{Item: item, Status: Changed, Rule: cmp.Or(worst.Rule, rules.OtherChange)}
}

// serveApproved returns the decision to serve a definition from the lock, at that index in the server's list.
func serveApproved(approved surface.Item, index int) Decision {
	approved.Sent.Index = index
	return Decision{Item: approved, Status: Served, Serve: approved.Definition.Append(nil)}
}

// withoutEra returns an item without "execution", the member that only the legacy era has.
func withoutEra(item surface.Item) surface.Item {
	return item.Redefine(item.Definition.With("execution", nil))
}

// newSelection returns the selection of a server that declares s. It leaves out the decisions on what the client is not
// shown, and withholds what cannot be served whatever the lock says.
func (v *View) newSelection(server *project.Server, s surface.Surface, decisions []Decision) Selection {
	selection := Selection{Prefix: server.Exposure.Prefix, Resources: v.LocksResources(server)}
	for _, capabilities := range s.List(surface.Capabilities) {
		selection.Capabilities = capabilities.Definition.Append(nil)
	}
	for _, d := range decisions {
		if !isExposed(server, d.Item) {
			continue
		}
		if d.IsStandIn() && d.Status != Absent { // nobody has seen the oversize definition that it stands for
			d = Decision{Item: d.Item, Status: Changed, Rule: rules.Oversize}
		}
		if v.provisional && d.Status == Served && !v.isInPolicy(server, d.Item) {
			d = Decision{Item: d.Item, Status: NotInPolicy}
		}
		selection.Decisions = append(selection.Decisions, d)
	}
	return selection
}

// isExposed reports whether the proxy passes such an item on. It describes itself, and not its servers, to the client.
func isExposed(server *project.Server, item surface.Item) bool {
	switch item.Kind {
	case surface.ServerInfo, surface.Capabilities:
		return false
	case surface.Tools:
		return server.Exposure.Serves(item.Name)
	default:
		return true
	}
}

// isInPolicy reports whether item is a tool that the policy names.
func (v *View) isInPolicy(server *project.Server, item surface.Item) bool {
	name := server.Exposure.Prefix + item.Name
	return item.Kind == surface.Tools && v.Project.Settings.Policy.Tool(server.Name, name) != nil
}

// objection returns the finding for which a whole server is refused, or nil.
func (v *View) objection(review baseline.Review, established bool) *finding.Finding {
	if len(review.Objections) == 0 || v.Project.Settings.Lenient {
		return nil
	}
	first := review.Objections[0]
	if established && !baseline.ContainsFinding(review.Audit, first) {
		return nil // every objection is to a change, and the changed items are withheld
	}
	if v.provisional { // nobody has approved the text
		first.Unchanged = false
		first.Message = strings.TrimSuffix(first.Message, " ("+baseline.UnchangedText+")")
	}
	return &first
}

// alarms returns the open SECURITY findings of a review of the surface declared.
func alarms(entry lockfile.Entry, declared surface.Surface, review baseline.Review) []finding.Finding {
	// A definition that was approved as shown only to the proxy always differs from the probed one.
	approvedAtRuntime := func(item surface.Item) bool { return baseline.HasDefinition(entry.AtRuntime, item) }
	return slices.DeleteFunc(slices.Concat(review.Changes, review.Audit, review.Varying), func(f finding.Finding) bool {
		if f.Severity < rules.Security {
			return true
		}
		return !f.Unchanged && slices.ContainsFunc(declared.ItemsAt(tree.Pointer(f.Path)), approvedAtRuntime)
	})
}

// groupByName yields the items of a surface, those of one kind and name together.
func groupByName(s surface.Surface) iter.Seq[[]surface.Item] {
	return func(yield func([]surface.Item) bool) {
		rest := s.Items()
		for len(rest) > 0 {
			group := s.Named(rest[0].Kind, rest[0].Name)
			if !yield(group) {
				return
			}
			rest = rest[len(group):]
		}
	}
}
