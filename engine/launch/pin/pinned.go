package pin

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// Pinned returns the command that runs exactly the code that p pins, however the config spells the version. It asks no
// registry. It fails if p does not cover what the launch fetches, so the zero Pin starts only what cannot be pinned.
func (l *CommandLine) Pinned(server string, p lockfile.Pin) (child.Command, error) {
	if !l.matches(p) {
		return child.Command{}, hint.New("its launch does not fetch the packages that the lock pins",
			`run "sentinel approve"`)
	}
	command := l.command
	if p.IsZero() {
		return command, nil
	}
	if err := l.checkInstalled(p); err != nil {
		return child.Command{}, err
	}
	command.Args = l.Args(p)
	if f := l.launcher.freeze; f != nil {
		options, err := l.freezeOptions(f, server, p)
		if err != nil {
			return child.Command{}, err
		}
		command.Args = slices.Insert(command.Args, l.insertAt, options...)
		if f.variable != "" && !p.Before.IsZero() {
			// The config's own value comes later, and wins.
			command.Env = append([]string{f.variable + "=" + p.Date()}, command.Env...)
		}
	}
	return command, nil
}

// freezeOptions returns the options that hold an installation to p, except those that the config already sets.
func (l *CommandLine) freezeOptions(f *freezeSettings, server string, p lockfile.Pin) ([]string, error) {
	var options []string
	add := func(option, value string) {
		if option != "" && !l.options.has(option) {
			options = append(options, argument{option: option, value: value}.format())
		}
	}
	add(f.fresh, "")
	if !p.Before.IsZero() {
		add(f.before, p.Date())
	}
	if f.cache != "" {
		cache, err := cacheOf(server, p)
		if err != nil {
			return nil, err
		}
		add(f.cache, cache)
	}
	return options, nil
}

// cacheOf returns the directory in which a server is installed.
// Servers start together, and two runs of npx break each other's installation in one cache.
func cacheOf(server string, p lockfile.Pin) (string, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", hint.New("failed to find a cache directory to install the server in: "+err.Error(), "set HOME")
	}
	sum := sha256.Sum256([]byte(server + "\n" + p.String()))
	return filepath.Join(caches, "sentinel", "pins", fmt.Sprintf("%x", sum[:8])), nil
}

// IsInstalled reports whether npx has installed every package of p from the pinned bytes, in the server's own cache.
// The other launchers keep no record of a hash.
func (l *CommandLine) IsInstalled(server string, p lockfile.Pin) bool {
	cache, err := cacheOf(server, p)
	if err != nil || l.launcher.freeze != npx.freeze || l.options.has(npx.freeze.cache) || !l.matches(p) {
		return false
	}
	installations, _ := os.ReadDir(filepath.Join(cache, "_npx"))
	if len(installations) != 1 {
		return false
	}
	dir := filepath.Join(cache, "_npx", installations[0].Name())
	return !slices.ContainsFunc(p.Packages, func(pkg lockfile.Package) bool {
		return installedVersion(dir, pkg) != pkg.Version || !hasPinnedHash(dir, pkg)
	})
}
