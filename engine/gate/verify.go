package gate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// Verify compares the named servers, or all, with the lock. With Options.Base,
// that revision's lock decides what may be started and what is accepted.
func (g *Gate) Verify(ctx context.Context, names []string) (*finding.Report, error) {
	r, entries, err := g.Inspect(ctx, names)
	if err == nil && ctx.Err() == nil { // an interruption says nothing of a server
		g.store(entries)
	}
	return r, err
}

// Inspect is Verify for a caller that keeps the ledger itself. It returns the entries to add.
func (g *Gate) Inspect(ctx context.Context, names []string) (*finding.Report, []evidence.Payload, error) {
	lock, err := g.requireLock()
	if err != nil {
		return nil, nil, err
	}
	if names, err = choose(names, g.under(lock).ServerNames()); err != nil {
		return nil, nil, err
	}
	steered, err := g.steered()
	if err != nil {
		return nil, nil, err
	}
	r, authority := new(finding.Report), g.authority(lock)
	seen := g.observe(ctx, r, authority, g.startable(r, names, lock, authority, steered))
	surfaces := baseline.SurfacesOf(lock, seen)
	catalogue := drift.NewClassifier(surfaces)
	var found []finding.Finding
	for _, s := range seen {
		found = slices.Concat(found, catalogue.Compare(s.Name, lock.Servers[s.Name].Surface), s.VaryingFindings())
		if g.base != nil {
			// Two harmless steps, one in the branch's lock and one since, may add up.
			found = append(found, slices.DeleteFunc(catalogue.Compare(s.Name, authority.Servers[s.Name].Surface),
				func(f finding.Finding) bool { return f.Severity < rules.Security })...)
		}
	}
	if g.opts.CrossCheck {
		found = append(found, g.crossCheck(ctx, r, seen)...)
	}
	g.locate(found, lock)
	found = g.under(authority).Excuse(found)
	found = append(found, g.audit(lock, authority, seen, found)...)
	if g.base != nil {
		found = append(slices.DeleteFunc(g.objections(lock), func(f finding.Finding) bool {
			refused := func(g finding.Finding) bool { return g.Server == f.Server && g.Severity == rules.Identity }
			return f.Server != "" && !slices.Contains(names, f.Server) || f.Severity == rules.Identity && slices.ContainsFunc(r.Findings, refused)
		}), found...)
	}
	r.Add(distinct(found)...)
	r.Add(g.bypassNotes(names)...)
	r.Add(g.contestedNotes(lock, names, surfaces)...)
	r.Add(g.under(lock).PolicyGaps(names)...)
	r.Add(g.voidFilters(lock, names, seen)...)
	r.Add(g.waitingNotes(lock, names)...)
	r.Add(g.withdrawn(ctx, lock, names)...)
	r.Add(g.exposedLiterals(lock, names)...)
	r.Add(g.idleSettings(surfaces, seen)...)
	g.conclude(r)
	// The roster is how the ledger learns of a server that a pulled lock has removed.
	roster := evidence.Roster{Project: g.Root(), Servers: g.under(lock).ServerNames()}
	return r, append(g.evidenceOf(evidence.VerifyCommand, r, seen), roster), nil
}

// audit returns what the proxy holds against the servers besides the changes that were found,
// with notes on what it withholds and on what only a waiver lets pass.
func (g *Gate) audit(
	lock, authority *lockfile.Lock, seen []baseline.Observation, changes []finding.Finding,
) []finding.Finding {
	var found, notes []finding.Finding
	add := func(more []finding.Finding) {
		for _, f := range more {
			if f.Disposition != finding.Accepted && !baseline.ContainsFinding(changes, f) && !baseline.ContainsFinding(found, f) {
				found = append(found, f)
			}
		}
	}
	own := g.under(lock)
	if g.base != nil {
		// The branch's acceptances and waivers excuse nothing, but what it takes away will stop the proxy.
		for _, review := range g.under(authority).Review(seen...) {
			add(review.Objections)
		}
		own.Project = g.base.branch
	}
	for i, review := range own.Review(seen...) {
		add(slices.Concat(review.Audit, review.Objections))
		notes = append(notes, g.withheldNotes(own, seen[i], review)...)
	}
	found = append(found, notes...)
	g.locate(found, lock)
	return found
}

// authority returns the lock that says what may be started.
func (g *Gate) authority(lock *lockfile.Lock) *lockfile.Lock {
	if g.base == nil {
		return lock
	}
	base := &lockfile.Lock{Servers: maps.Clone(g.base.lock.Servers)}
	for name, entry := range base.Servers {
		entry.Resources = entry.Resources || lock.Servers[name].Resources // a branch may ask for more checking
		base.Servers[name] = entry
	}
	return base
}

// startable returns the named servers that are to be probed, and adds the rest to r.
func (g *Gate) startable(r *finding.Report, names []string, lock, authority *lockfile.Lock, steered map[string]finding.Finding) (admitted []*project.Server) {
	for _, name := range names {
		var own finding.Report // on the working tree's lock, which must hold the launch too
		stranger, isSteered := steered[name]
		switch s := g.project.Server(name); {
		case s == nil:
			g.undeclared(r, lock, name)
		case !g.admit(r, authority, s):
		case !g.admit(&own, lock, s):
			r.Add(own.Findings...)
		case isSteered:
			stranger.Message += ", so it was not started"
			r.Add(stranger)
		case s.SkipWithout != "" && !variableName.MatchString(s.SkipWithout):
			// No such variable is ever set, so the server would always be skipped.
			g.unchecked(r, s, hint.New("its skip_without is not the name of a variable", "write the bare name, as in skip_without: NOTES_TOKEN"))
		case s.SkipWithout == "" || os.Getenv(s.SkipWithout) != "":
			admitted = append(admitted, s)
		case g.opts.Skip:
			// CI gives a fork an empty string for each secret, so empty is absent.
			r.Skipped = append(r.Skipped, finding.Incomplete{
				Server: name, Reason: fmt.Sprintf("%s is not set, and sentinel.yaml lets the server be skipped without it", s.SkipWithout), Location: g.project.ServerLocation(s),
			})
		default:
			g.unchecked(r, s, project.Missing(s.SkipWithout))
		}
	}
	return admitted
}

// distinct keeps the first of the findings that several comparisons make of one thing.
func distinct(found []finding.Finding) []finding.Finding {
	type key struct {
		rule                   rules.ID
		server, path, evidence string
	}
	met := map[key]bool{}
	return slices.DeleteFunc(found, func(f finding.Finding) bool {
		k := key{f.Rule, f.Server, f.Path, f.Evidence}
		again := met[k]
		met[k] = true
		return again
	})
}
