package gate

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/engine/internal/terms"
	"github.com/sentinel/sentinel/rules"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// Verify compares the named servers, or all, with the lock. With Options.Base,
// that revision's lock decides what may be started and what is accepted.
func (g *Gate) Verify(ctx context.Context, names []string) (*finding.Report, error) {
	lock, err := g.requireLock()
	if err != nil {
		return nil, err
	}
	if names, err = choose(names, g.under(lock).Known()); err != nil {
		return nil, err
	}
	steered, err := g.steered()
	if err != nil {
		return nil, err
	}
	r, authority := new(finding.Report), g.authority(lock)
	seen := g.observe(ctx, r, authority, g.startable(r, names, lock, authority, steered))
	surfaces := terms.SurfacesOf(lock, seen)
	catalogue := drift.NewCatalogue(surfaces)
	var found []finding.Finding
	for _, s := range seen {
		found = slices.Concat(found, catalogue.Compare(s.Name, lock.Servers[s.Name].Surface), s.InVaryingParts())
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
	if g.base != nil {
		found = append(slices.DeleteFunc(g.objections(lock), func(f finding.Finding) bool {
			refused := func(g finding.Finding) bool { return g.Server == f.Server && g.Severity == rules.Identity }
			return f.Server != "" && !slices.Contains(names, f.Server) || f.Severity == rules.Identity && slices.ContainsFunc(r.Findings, refused)
		}), found...)
	}
	r.Add(distinct(found)...)
	r.Add(g.proxyNotes(names, found)...)
	if len(g.project.Proxies) > 0 || g.project.Settings.Policy != nil {
		r.Add(slices.DeleteFunc(g.under(lock).Contested(), func(f finding.Finding) bool { return !slices.Contains(names, f.Server) })...)
	}
	r.Add(g.under(lock).PolicyGaps(names)...)
	r.Add(g.voidFilters(lock, names, seen)...)
	r.Add(g.waitingNotes(lock, names)...)
	r.Add(g.withdrawn(lock, names)...)
	r.Add(g.idleSettings(surfaces, seen)...)
	if g.conclude(r); ctx.Err() == nil { // an interruption says nothing of a server
		g.record("verify", r, seen)
	}
	return r, nil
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
				Server: name, Reason: fmt.Sprintf("%s is not set, and sentinel.yaml lets the server be skipped without it", s.SkipWithout), Location: g.project.ConfigLine(s),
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

// proxyNotes says where the proxy is stricter than the gate, and where it is out of the way.
func (g *Gate) proxyNotes(names []string, found []finding.Finding) (notes []finding.Finding) {
	for _, name := range names {
		s := g.project.Server(name)
		if s == nil {
			continue
		}
		for _, source := range g.project.Bypasses(s) {
			f := finding.New(rules.Bypass, name, terms.LaunchPath, "%s starts this server itself, so its calls bypass the proxy", source.File)
			notes = append(notes, g.project.AtSource(source, f))
		}
		if !g.project.Proxied(s) || s.Launch.Surface != "" {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool { return f.Server != name })
		for path, worst := range terms.WorstByItem(own) {
			kind := surface.Kind(path.Tokens()[0])
			if worst.Severity != rules.Safe || kind == surface.ServerInfo || kind == surface.Capabilities ||
				g.project.Settings.ServeApproved && worst.Rule != rules.ItemAdded {
				continue
			}
			f := finding.New(rules.Withheld, name, string(path), "the proxy withholds this %s until it is approved", kind.Noun())
			if worst.Rule != rules.ItemAdded {
				f.Message += `; with "on_safe_drift: serve_approved" it would serve the approved one`
			}
			f.Location = worst.Location
			notes = append(notes, f)
		}
	}
	return notes
}
