// Package drift classifies what a server declares, against an approved
// baseline or with none.
//
// A structural diff states what changed, and separate checks judge it. A change
// that no check names is still reported.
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

// Classifier is the servers that one agent sees together. Each definition is
// judged in the light of all of them.
type Classifier struct {
	servers map[string]surface.Surface
	reader  *wording.Reader
	names   *nameIndex
}

// NewClassifier returns the catalogue of these surfaces, by server name.
func NewClassifier(servers map[string]surface.Surface) *Classifier {
	return &Classifier{servers: servers, reader: wording.NewReader(servers), names: newNameIndex(servers)}
}

// Compare classifies every difference between a server and its approved surface.
func (c *Classifier) Compare(server string, approved surface.Surface) []finding.Finding {
	j := c.judge(server, approved)
	j.versions()
	for was, is := range namesakes(approved, j.observed) {
		if j.refuseOversize(is) {
			continue
		}
		if len(is) > 0 && slices.ContainsFunc(was, surface.Item.IsStandIn) {
			was = nil // the approved text is not known, so the new one is judged by itself
		}
		if slices.EqualFunc(was, is, func(a, b surface.Item) bool { return a.Hash == b.Hash }) {
			continue
		}
		j.repeatedName(is)
		for i := range max(len(was), len(is)) {
			switch {
			case i >= len(is):
				j.removed(was[i])
			case i >= len(was):
				j.added(is[i])
				j.newPower(is[i])
			default:
				j.changed(was[i], is[i])
			}
		}
	}
	return j.finish()
}

// Audit judges a server that has no baseline.
func (c *Classifier) Audit(server string) []finding.Finding {
	j := c.judge(server, surface.Surface{})
	j.inspectVersion()
	for _, items := range namesakes(surface.Surface{}, j.observed) {
		if j.refuseOversize(items) {
			continue
		}
		j.repeatedName(items)
		for _, it := range items {
			j.report(j.inspect(it), surface.Item{}, it)
			j.powerfulParameters(it)
		}
	}
	return j.finish()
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
	j := c.judge(server, surface.Surface{})
	for _, it := range j.observed.Items() {
		if !it.IsStandIn() {
			j.list(it)
		}
	}
	return append(c.Audit(server), j.finish()...)
}

// judge gathers the findings on one server.
type judge struct {
	*Classifier
	quotes
	server             string
	approved, observed surface.Surface
	approvedPowers     map[reach.Reach]bool // filled on first use
	recent             [2]parameters
	expansion          expansion
	found              []finding.Finding
}

func (c *Classifier) judge(server string, approved surface.Surface) *judge {
	return &judge{Classifier: c, server: server, approved: approved, observed: c.servers[server]}
}

// add returns a new finding, which the caller may complete before the next.
func (j *judge) add(rule rules.ID, path tree.Pointer, format string, args ...any) *finding.Finding {
	j.found = append(j.found, finding.New(rule, j.server, string(path), format, args...))
	return &j.found[len(j.found)-1]
}

func (j *judge) finish() []finding.Finding {
	slices.SortStableFunc(j.found, finding.Compare)
	for i, f := range j.found {
		switch {
		case f.Severity < rules.Compatibility:
		case i > 0 && j.found[i-1].Path == f.Path:
			j.found[i].Hash = j.found[i-1].Hash
		default:
			j.found[i].Hash = j.observed.HashAt(tree.Pointer(f.Path))
		}
	}
	return j.found
}
