package pin

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// Target returns what starts a server at the code that p pins, however its
// config spells the version. It asks no registry. It fails if p does not cover
// what the launch fetches, so the zero Pin starts only what cannot be pinned.
func Target(s *project.Server, p Pin) (*project.Target, error) {
	t, err := s.Target()
	if err != nil {
		return nil, err
	}
	l := Read(t)
	if !l.fits(p) {
		return nil, hint.New("its launch does not fetch the packages that the lock pins", `run "sentinel approve"`)
	}
	if p.IsZero() {
		return t, nil
	}
	if err := l.checkInstalled(p); err != nil {
		return nil, err
	}
	t.Command.Args = l.Args(p)
	if f := l.launcher.freeze; f != nil {
		options, err := l.freezing(f, s.Name, p)
		if err != nil {
			return nil, err
		}
		t.Command.Args = slices.Insert(t.Command.Args, l.front, options...)
		if f.variable != "" && !p.Before.IsZero() {
			t.Command.Env = slices.Insert(t.Command.Env, 0, f.variable+"="+p.date()) // the config's own comes later, and wins
		}
	}
	return t, nil
}

// freezing returns the options that hold an installation to p, less those that the config sets.
func (l *Launch) freezing(f *freezer, server string, p Pin) (options []string, err error) {
	add := func(option, value string) {
		if option != "" && !l.options.has(option) {
			options = append(options, word{option: option, value: value}.spelled())
		}
	}
	add(f.fresh, "")
	if !p.Before.IsZero() {
		add(f.before, p.date())
	}
	if f.cache != "" {
		caches, err := os.UserCacheDir()
		if err != nil {
			return nil, hint.New("there is no cache directory to install it in: "+err.Error(), "set HOME")
		}
		// Servers start together, and two runs of npx break each other's installation in one cache.
		sum := sha256.Sum256([]byte(server + "\n" + p.String()))
		add(f.cache, filepath.Join(caches, "sentinel", "pins", fmt.Sprintf("%x", sum[:8])))
	}
	return options, nil
}
