package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// FindRoot returns the nearest directory with a lock, settings or servers, from
// dir up to the top of its git checkout, or else the nearest with a client's
// file. Outside a checkout it does not climb, since it would reach the user's own configs.
func FindRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err != nil {
		return "", err
	}
	top := cmp.Or(textfile.RepositoryRoot(dir), dir)
	var nearest string
	for d := dir; ; d = filepath.Dir(d) {
		if err := CheckSettingsName(d); err != nil {
			return "", err
		}
		if textfile.Exists(filepath.Join(d, LockFile)) || textfile.Exists(filepath.Join(d, SettingsFile)) {
			return d, nil
		}
		if slices.ContainsFunc(clients.All, func(c *clients.Client) bool { return len(c.FilesIn(d)) > 0 }) {
			if nearest = cmp.Or(nearest, d); nearest == top || mayHaveServers(d) {
				return d, nil
			}
		}
		if d == top {
			return cmp.Or(nearest, dir), nil
		}
	}
}

// mayHaveServers tells a project from a folder that only has editor settings of its own.
func mayHaveServers(dir string) bool {
	p, err := load(dir, nil, nil)
	return err != nil || slices.ContainsFunc(p.Servers, func(s *Server) bool { return !s.NamesProxy() })
}
