package drift

import (
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Classifier judges the servers that one agent sees together. It reads each
// definition in the light of all of them, and is safe for concurrent use.
type Classifier struct {
	servers map[string]surface.Surface
	reader  *wording.Reader
	names   *nameIndex
}

// NewClassifier returns a classifier for the observed surfaces, by server name.
func NewClassifier(servers map[string]surface.Surface) *Classifier {
	return &Classifier{servers: servers, reader: wording.NewReader(servers), names: newNameIndex(servers)}
}

// Compare classifies every difference between a server and its approved surface.
func (c *Classifier) Compare(server string, approved surface.Surface) []finding.Finding {
	a := c.newAnalysis(server, approved)
	a.checkVersions()
	for was, is := range itemsByName(approved, a.observed) {
		a.compareItems(was, is)
	}
	return a.finish()
}

// compareItems compares the approved and the observed items of one name. There is rarely more than one of each.
func (a *analysis) compareItems(was, is []surface.Item) {
	if i := slices.IndexFunc(is, surface.Item.IsStandIn); i >= 0 {
		a.addOversize(is[i])
		return
	}
	if len(is) > 0 && slices.ContainsFunc(was, surface.Item.IsStandIn) {
		was = nil // the approved text is not known, so the new one is judged by itself
	}
	if slices.EqualFunc(was, is, func(old, new surface.Item) bool { return old.Hash == new.Hash }) {
		return
	}
	a.checkRepeatedName(is)
	for i := range max(len(was), len(is)) {
		switch {
		case i >= len(is):
			a.checkRemoved(was[i])
		case i >= len(was):
			a.checkAdded(is[i])
			a.checkNewToolPowers(is[i])
		default:
			a.checkChanged(was[i], is[i])
		}
	}
}

// Audit judges a server that has no approved surface.
func (c *Classifier) Audit(server string) []finding.Finding {
	a := c.newAnalysis(server, surface.Surface{})
	a.inspectVersion()
	for _, items := range itemsByName(surface.Surface{}, a.observed) {
		if i := slices.IndexFunc(items, surface.Item.IsStandIn); i >= 0 {
			a.addOversize(items[i])
			continue
		}
		a.checkRepeatedName(items)
		for _, it := range items {
			a.addHits(a.inspect(it), surface.Item{}, it)
			a.notePowerfulParameters(it)
		}
	}
	return a.finish()
}

// AuditAll judges every server, alone and together.
func (c *Classifier) AuditAll() []finding.Finding {
	names := slices.Sorted(maps.Keys(c.servers))
	found := make([][]finding.Finding, len(names))
	var audits errgroup.Group
	audits.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		audits.Go(func() error {
			found[i] = c.Audit(name)
			return nil
		})
	}
	together := c.AcrossServers()
	_ = audits.Wait() // none fails
	return append(together, slices.Concat(found...)...)
}

// Introduce audits a server, and lists each of its items for a first approval.
func (c *Classifier) Introduce(server string) []finding.Finding {
	a := c.newAnalysis(server, surface.Surface{})
	for _, it := range a.observed.Items() {
		if !it.IsStandIn() {
			a.addNewItem(it)
		}
	}
	return append(c.Audit(server), a.finish()...)
}

// analysis gathers the findings on one server.
type analysis struct {
	classifier         *Classifier
	server             string
	approved, observed surface.Surface
	found              []finding.Finding

	budget           expansionBudget
	quotes           quoteCache
	recentParameters [2]parameters        // of the last two tools, the latest first
	approvedPowers   map[reach.Reach]bool // filled on first use
}

func (c *Classifier) newAnalysis(server string, approved surface.Surface) *analysis {
	return &analysis{classifier: c, server: server, approved: approved, observed: c.servers[server]}
}

// add returns a new finding, which the caller may complete before the next.
func (a *analysis) add(rule rules.ID, path tree.Pointer, format string, args ...any) *finding.Finding {
	a.found = append(a.found, finding.New(rule, a.server, string(path), format, args...))
	return &a.found[len(a.found)-1]
}

// finish sorts the findings. One that can fail a run gets the hash of the value
// at its path, so that a waiver holds for that value only.
func (a *analysis) finish() []finding.Finding {
	slices.SortStableFunc(a.found, finding.Compare)
	for i, f := range a.found {
		if f.Severity < rules.Compatibility {
			continue
		}
		if i > 0 && a.found[i-1].Path == f.Path {
			a.found[i].Hash = a.found[i-1].Hash // hashing is costly
		} else {
			a.found[i].Hash = a.observed.HashAt(tree.Pointer(f.Path))
		}
	}
	return a.found
}

// AcrossServers returns the findings that concern several servers at once.
func (c *Classifier) AcrossServers() []finding.Finding {
	return append(c.sharedNames(), c.toxicFlow()...)
}
