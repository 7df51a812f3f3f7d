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

// publishWindow is how long after a release its dependencies may follow: a
// repository of many packages publishes them in no particular order.
const publishWindow = time.Hour

// Resolve asks the registries which code the command line stands for. If that is the locked code, Resolve returns
// the locked pin unchanged, since registries' mirrors disagree on dates.
func (l *CommandLine) Resolve(ctx context.Context, locked lockfile.Pin, aim Aim) (lockfile.Pin, error) {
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
		pkg, published, err := l.launcher.registry.resolve(ctx, l, l.requestFor(i, locked, aim), cache.Path)
		if err == nil && !pkg.Valid() {
			err = errors.New("the registry gives no exact version with a hash")
		}
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return lockfile.Pin{}, l.resolveError(r, err)
		}
		p.Packages = append(p.Packages, pkg)
		dates = append(dates, published)
	}
	if slices.Equal(p.Packages, locked.Packages) {
		return locked, nil
	}
	canFreeze := l.launcher.freeze != nil && !l.setsOwnDate()
	if canFreeze && !slices.ContainsFunc(dates, time.Time.IsZero) {
		p.Before = slices.MaxFunc(dates, time.Time.Compare).UTC().Truncate(time.Second).Add(publishWindow)
	}
	return p, nil
}

// requestFor returns the i-th request, adjusted to ask for the release that aim says.
func (l *CommandLine) requestFor(i int, locked lockfile.Pin, aim Aim) request {
	r := l.requests[i]
	registry := l.launcher.registry
	switch {
	case aim == Locked && !r.exact && l.matches(locked):
		r.value = registry.format(r, locked.Packages[i])
		r, _ = registry.parse(l, r.argument)
	case aim == Newest && r.exact && !slices.Contains(l.launcher.extraOptions, r.option):
		// An exact version beside the package is there to hold a dependency back.
		r = registry.orNewer(r)
	}
	return r
}

// setsOwnDate reports whether the config already holds the launcher to a date.
func (l *CommandLine) setsOwnDate() bool {
	return l.options.has("--before", "--min-release-age", "--exclude-newer")
}

// resolveError explains why r was not resolved. It quotes the tool or the registry, redacted and on one line.
func (l *CommandLine) resolveError(r request, err error) error {
	const maxLength = 400
	advice := cmp.Or(hint.Of(err),
		"check the name and the version, and that the registry can be reached with the server's own environment")
	message := cmp.Or(strings.TrimSpace(child.StderrOf(err)), err.Error())
	message, _, _ = strings.Cut(message, "npm error Log files were not written") // caused by --logs-max=0
	message = strings.ReplaceAll(l.redact(message), "npm error ", "")
	message = strings.Join(strings.Fields(message), " ")
	message = visible.Clip(message, maxLength)
	name := l.redact(l.launcher.registry.identify(r).Name)
	return hint.With(fmt.Errorf("%s cannot be resolved, so it was not started: %s", name, message), advice)
}

// toolCommand returns the command that runs a package manager in the launcher's directory and environment, so that
// both read the same settings. If the launcher is that program or its sibling, as npx is npm's, the package
// manager is taken from beside the launcher.
func (l *CommandLine) toolCommand(name, sibling string, args ...string) child.Command {
	c := l.command
	dir, _ := filepath.Split(c.Name)
	if l.launcher.program != name && l.launcher.program != sibling {
		dir = ""
	}
	c.Name = dir + name
	c.Args = args
	return c
}

// runTool runs a package manager and returns its output.
func runTool(ctx context.Context, c child.Command) ([]byte, error) {
	const maxOutput = 32 << 20
	out, err := child.Output(ctx.Done(), c, maxOutput)
	if _, ran := errors.AsType[*child.ExitError](err); err != nil && !ran {
		advice := fmt.Sprintf("Sentinel resolves this launch with %s; check that it is installed", programName(c.Name))
		return nil, hint.With(err, advice)
	}
	return out, err
}
