package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/rules"
)

// withdrawn notes the locked servers that the synced registry no longer stands
// behind. It is only advice, so a catalogue that cannot be read gives a warning.
func (g *Gate) withdrawn(ctx context.Context, lock *lockfile.Lock, names []string) (notes []finding.Finding) {
	synced, err := mirror.Open(g.opts.State)
	if err != nil {
		return nil // with no state directory, nothing was ever synced
	}
	var all []mirror.Address
	for _, name := range names {
		all = append(all, addresses(lock.Servers[name])...)
	}
	if len(all) == 0 {
		return nil
	}
	listings, err := synced.Withdrawn(ctx, all)
	if err != nil {
		g.opts.Log.Warn("withdrawn servers were not looked for", "error", err)
	}
	for _, name := range names {
		for _, address := range addresses(lock.Servers[name]) {
			if listing, ok := listings[address]; ok {
				notes = append(notes, withdrawal(name, listing))
			}
		}
	}
	g.locate(notes, lock)
	return distinct(notes)
}

func withdrawal(server string, listing mirror.Server) finding.Finding {
	fate := string(listing.Status)
	if listing.Erased {
		fate = "erased"
	}
	f := finding.New(rules.Withdrawn, server, baseline.LaunchPath, "the registry lists it as %s %s, which was %s", listing.Name, listing.Version, fate)
	f.Evidence = fmt.Sprintf("%.500s", listing.StatusMessage)
	return f
}

// addresses returns each way in which a registry may list what is locked.
func addresses(e lockfile.Entry) (all []mirror.Address) {
	if e.Launch.URL != "" {
		all = append(all, mirror.Remote{URL: e.Launch.URL}.Address())
	}
	for _, p := range e.Pin.Packages {
		if p.Ecosystem != lockfile.OCI {
			all = append(all, mirror.Package{Type: string(p.Ecosystem), Identifier: p.Name, Version: p.Version}.Address())
			continue
		}
		all = append(all, mirror.Package{Type: string(lockfile.OCI), Identifier: p.Name + "@" + p.Integrity}.Address())
		// Most listings give an image's host and tag, which only the command line has.
		for _, arg := range e.Launch.Args {
			if tagged, _, _ := strings.Cut(arg, "@"); strings.Contains(tagged, p.Name) {
				all = append(all, mirror.Package{Type: string(lockfile.OCI), Identifier: tagged}.Address())
			}
		}
	}
	return all
}
