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

// checkWithdrawn notes the locked servers that the registry has withdrawn, as of the last sync.
// That is only advice, so a mirror that cannot be read gives a warning and no finding.
func checkWithdrawn(ctx context.Context, v *verification) []finding.Finding {
	synced, err := mirror.Open(v.opts.State)
	if err != nil {
		return nil // with no state directory, nothing was ever synced
	}
	var all []mirror.Address
	for _, name := range v.names {
		all = append(all, registryAddresses(v.lock.Servers[name])...)
	}
	if len(all) == 0 {
		return nil
	}
	listings, err := synced.Withdrawn(ctx, all)
	if err != nil {
		v.opts.Log.Warn("withdrawn servers were not looked for", "error", err)
	}
	var notes []finding.Finding
	for _, name := range v.names {
		for _, address := range registryAddresses(v.lock.Servers[name]) {
			if listing, ok := listings[address]; ok {
				notes = append(notes, withdrawnNote(name, listing))
			}
		}
	}
	locate(v.project, v.lock, notes)
	return distinct(notes)
}

func withdrawnNote(server string, listing mirror.Server) finding.Finding {
	status := string(listing.Status)
	if listing.Erased {
		status = "erased"
	}
	f := finding.New(rules.Withdrawn, server, baseline.LaunchPath,
		"the registry lists it as %s %s, which was %s", listing.Name, listing.Version, status)
	f.Evidence = fmt.Sprintf("%.500s", listing.StatusMessage)
	return f
}

// registryAddresses returns each way in which a registry may list a locked server.
func registryAddresses(entry lockfile.Entry) []mirror.Address {
	var all []mirror.Address
	if entry.Launch.URL != "" {
		all = append(all, mirror.Remote{URL: entry.Launch.URL}.Address())
	}
	for _, p := range entry.Pin.Packages {
		kind := string(p.Ecosystem)
		if p.Ecosystem != lockfile.OCI {
			all = append(all, mirror.Package{Type: kind, Identifier: p.Name, Version: p.Version}.Address())
			continue
		}
		all = append(all, mirror.Package{Type: kind, Identifier: p.Name + "@" + p.Integrity}.Address())
		// Most listings give an image's host and tag, which only the command line has.
		for _, arg := range entry.Launch.Args {
			if tagged, _, _ := strings.Cut(arg, "@"); strings.Contains(tagged, p.Name) {
				all = append(all, mirror.Package{Type: kind, Identifier: tagged}.Address())
			}
		}
	}
	return all
}
