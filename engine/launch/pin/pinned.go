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
		caches, err := os.UserCacheDir()
		if err != nil {
			return nil, hint.New("failed to find a cache directory to install the server in: "+err.Error(), "set HOME")
		}
		// Servers start together, and two runs of npx break each other's installation in one cache.
		sum := sha256.Sum256([]byte(server + "\n" + p.String()))
		add(f.cache, filepath.Join(caches, "sentinel", "pins", fmt.Sprintf("%x", sum[:8])))
	}
	return options, nil
}
