package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/hint"
)

// FindRoot returns the root of the project that dir belongs to.
//
// It climbs from dir to the top of its git checkout, and stops at the first directory with a lock,
// settings or servers. Failing that, the root is the nearest directory with a client's file, or else
// dir. Outside a checkout it does not climb, since it would reach the user's own configs.
// If it fails because the settings are misnamed, it also returns their directory.
func FindRoot(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(start); err != nil {
		return "", err
	}
	top := cmp.Or(textfile.RepositoryRoot(start), start)
	var nearestWithConfig string
	for dir := start; ; dir = filepath.Dir(dir) {
		if err := CheckSettingsName(dir); err != nil {
			return dir, err
		}
		if textfile.Exists(filepath.Join(dir, LockFile)) || textfile.Exists(filepath.Join(dir, SettingsFile)) {
			return dir, nil
		}
		if hasClientConfig(dir) {
			nearestWithConfig = cmp.Or(nearestWithConfig, dir)
			isOnlyCandidate := nearestWithConfig == top // so there is no need to load it
			if isOnlyCandidate || mayHaveServers(dir) {
				return dir, nil
			}
		}
		if dir == top {
			return cmp.Or(nearestWithConfig, start), nil
		}
	}
}

func hasClientConfig(dir string) bool {
	return slices.ContainsFunc(clients.All, func(c *clients.Client) bool { return len(c.FilesIn(dir)) > 0 })
}

// mayHaveServers tells a project from a folder that only has editor settings of its own.
func mayHaveServers(dir string) bool {
	p, err := load(dir, nil, nil)
	return err != nil || slices.ContainsFunc(p.Servers, func(s *Server) bool { return !s.IsProxyEntry() })
}

var nearSettingsFile = lazyregexp.New(`(?i)^\.?sentinel\.ya?ml(?:\.txt)?$`)

// CheckSettingsName refuses a directory that has its settings under a name that is not read,
// where their restrictions would be void. It lists the directory because some file systems
// would open Sentinel.yaml here, and then not in CI.
func CheckSettingsName(dir string) error {
	if filepath.Base(dir) == "workflows" { // .github/workflows/sentinel.yml is a workflow
		return nil
	}
	entries, _ := os.ReadDir(dir) // reading the project's files reports what is wrong with dir
	for _, entry := range entries {
		name := entry.Name()
		if name != SettingsFile && !entry.IsDir() && nearSettingsFile.MatchString(name) {
			err := fmt.Errorf("%s is not read: the settings file must be named %s", filepath.Join(dir, name), SettingsFile)
			return hint.With(err, "rename it, or move its content into "+SettingsFile+" and delete it")
		}
	}
	return nil
}

// FindWrapper returns the root of the project whose wrapped entry has started a proxy in dir, or "". The entry's "cwd"
// may have sent the proxy out of that project, or into another, so the directories of the client are tried too.
func FindWrapper(server, dir string, clientDirs ...string) string {
	root, _ := wrappersAbove(server, dir)
	startsInDir := func(e entryOf) bool {
		cwd, _ := os.Stat(newExpander(e.server).path(e.launch.Dir)) // what cannot be found is the same as nothing
		own, _ := os.Stat(dir)
		return os.SameFile(cwd, own)
	}
	for _, clientDir := range slices.Compact(clientDirs) {
		if clientDir == dir {
			continue
		}
		other, entries := wrappersAbove(server, clientDir)
		if slices.ContainsFunc(entries, startsInDir) {
			return other
		}
		root = cmp.Or(root, other)
	}
	return root
}

// wrappersAbove returns the nearest project that has wrapped entries for a server, or that cannot be read. It looks in
// start and above it, also outside a checkout: such an entry shows that the directory is the project.
func wrappersAbove(server, start string) (root string, _ []entryOf) {
	for dir, below := start, ""; filepath.IsAbs(dir) && dir != below; dir, below = filepath.Dir(dir), dir {
		if !hasClientConfig(dir) {
			continue
		}
		p, err := load(dir, nil, nil)
		switch {
		case err != nil && textfile.Exists(filepath.Join(dir, LockFile)):
			return dir, nil
		case err == nil && p.wrappersOf(server) != nil:
			return dir, p.wrappersOf(server)
		}
	}
	return "", nil
}
