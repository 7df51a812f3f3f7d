package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/scratch"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// Aim says which release to resolve.
type Aim uint8

// The aims.
const (
	AsWritten Aim = iota // the one that a client would fetch today
	Locked               // the locked one, where the command line floats
	Newest               // the newest, even where the command line is exact
)

// siblingTime is how long after a release its dependencies may follow: a
// repository of many packages publishes them in no particular order.
const siblingTime = time.Hour

// Resolve asks the registries what the launch stands for. If that is the locked
// code, it returns the locked pin, since mirrors differ on dates.
func (l *Launch) Resolve(ctx context.Context, locked lockfile.Pin, aim Aim) (lockfile.Pin, error) {
	if len(l.requests) == 0 {
		return lockfile.Pin{}, nil
	}
	// A tool that cannot reach its registry answers from its cache, so it gets an empty one.
	cache, err := scratch.New(os.TempDir())
	if err != nil {
		return lockfile.Pin{}, err
	}
	defer cache.Remove() //nolint:errcheck // what stays is swept later
	var p lockfile.Pin
	var dates []time.Time
	for i, r := range l.requests {
		pkg, published, err := l.launcher.registry.resolve(ctx, l, l.aimed(i, locked, aim), cache.Path)
		if err == nil && !pkg.Valid() {
			err = errors.New("the registry gives no exact version with a hash")
		}
		if err != nil {
			return lockfile.Pin{}, l.unresolved(r, cmp.Or(context.Cause(ctx), err))
		}
		p.Packages, dates = append(p.Packages, pkg), append(dates, published)
	}
	if slices.Equal(p.Packages, locked.Packages) {
		return locked, nil
	}
	if f := l.launcher.freeze; f != nil && !l.setsOwnDate() && !slices.ContainsFunc(dates, time.Time.IsZero) {
		p.Before = slices.MaxFunc(dates, time.Time.Compare).UTC().Truncate(time.Second).Add(siblingTime)
	}
	return p, nil
}

func (l *Launch) aimed(i int, locked lockfile.Pin, aim Aim) request {
	r, registry := l.requests[i], l.launcher.registry
	switch {
	case aim == Locked && !r.exact && l.fits(locked):
		r.value = registry.spell(r, locked.Packages[i])
		r, _ = registry.parse(l, r.word)
	case aim == Newest && r.exact && !slices.Contains(l.launcher.with, r.option):
		// An exact version beside the package is there to hold a dependency back.
		r = registry.onward(r)
	}
	return r
}

func (l *Launch) setsOwnDate() bool {
	return l.options.has("--before", "--min-release-age", "--exclude-newer")
}

// unresolved words an error, which quotes a tool or a registry.
func (l *Launch) unresolved(r request, err error) error {
	const longest = 400
	advice := cmp.Or(hint.Of(err), "check the name and the version, and that the registry can be reached with the server's own environment")
	said := cmp.Or(strings.TrimSpace(child.StderrOf(err)), err.Error())
	said, _, _ = strings.Cut(said, "npm error Log files were not written") // as Sentinel asked
	said = strings.Join(strings.Fields(strings.ReplaceAll(l.redact(said), "npm error ", "")), " ")
	name := l.redact(l.launcher.registry.identify(r).Name)
	return hint.With(fmt.Errorf("%s cannot be resolved, so it was not started: %s", name, visible.Clip(said, longest)), advice)
}

// tool returns the command that runs a package manager as the launcher would be
// run, so that both read the same settings. It takes the one beside the launcher, if that is its kin.
func (l *Launch) tool(name, kin string, args ...string) child.Command {
	c := l.command
	dir, _ := filepath.Split(c.Name)
	if l.launcher.program != name && l.launcher.program != kin {
		dir = ""
	}
	c.Name, c.Args = dir+name, args
	return c
}

func output(ctx context.Context, c child.Command) ([]byte, error) {
	const most = 32 << 20
	out, err := child.Output(ctx.Done(), c, most)
	if _, ran := errors.AsType[*child.ExitError](err); err != nil && !ran {
		return nil, hint.With(err, fmt.Sprintf("Sentinel resolves this launch with %s; check that it is installed", program(c.Name)))
	}
	return out, err
}
