package pin

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// inProject reports whether npx, run in dir and given a name with no version, would find it without a registry.
func inProject(dir, name string) bool {
	for dir := range ancestors(dir) {
		modules := filepath.Join(dir, "node_modules")
		if isFile(filepath.Join(modules, ".bin", name)) || isFile(filepath.Join(modules, name, "package.json")) {
			return true
		}
		if readManifest(filepath.Join(dir, "package.json")).hasCommand(name) {
			return true
		}
	}
	return false
}

// hasCommand reports whether the manifest declares a command, in any of the three forms of "bin".
func (m manifest) hasCommand(name string) bool {
	var commands []string
	switch bin := m.Bin.(type) {
	case string:
		if m.Name == name {
			return true
		}
		commands = []string{m.Name}
	case map[string]any:
		commands = slices.Collect(maps.Keys(bin))
	case []any:
		for _, path := range bin {
			commands = append(commands, fmt.Sprint(path))
		}
	}
	// npm drops the directories from the name of a command.
	return slices.ContainsFunc(commands, func(command string) bool {
		return command[strings.LastIndexAny(command, `/\:`)+1:] == name
	})
}

// SteeredBy reports whether a file can change what a launcher runs under the
// pin p. The launcher starts in dir, which is "" if it may be anywhere.
func SteeredBy(p lockfile.Pin, file, dir string) bool {
	if !slices.ContainsFunc(p.Packages, func(pkg lockfile.Package) bool { return pkg.Ecosystem == lockfile.NPM }) {
		return false // the other launchers ignore a project's settings
	}
	if strings.EqualFold(filepath.Base(file), "package.json") {
		// A workspace of that name is taken for the package.
		m := readManifest(file)
		if slices.ContainsFunc(p.Packages, func(pkg lockfile.Package) bool { return pkg.Name == m.Name }) {
			return true
		}
	}
	for path := range ancestors(file) {
		if !slices.Contains(launcherFiles, strings.ToLower(filepath.Base(path))) {
			continue
		}
		if dir == "" || slices.Contains(slices.Collect(ancestors(dir)), filepath.Dir(path)) {
			return true
		}
	}
	return false
}

// launcherFiles can each name a registry, a script to preload or a command that comes first on PATH.
var launcherFiles = []string{
	".npmrc", "node_modules", "bunfig.toml", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs",
}

// manifest is a package.json.
type manifest struct {
	Name, Version string
	Bin           any
}

// readManifest reads a package.json. Each member is decoded separately, so that a malformed one hides no other.
func readManifest(path string) manifest {
	var members map[string]jsontext.Value
	readJSON(path, &members)
	var m manifest
	decodeLenient(members["name"], &m.Name)
	decodeLenient(members["version"], &m.Version)
	decodeLenient(members["bin"], &m.Bin)
	return m
}

// checkInstalled returns an error if the launcher would run something from the project in place of the pinned code.
func (l *CommandLine) checkInstalled(p lockfile.Pin) error {
	if !l.launcher.prefersLocal {
		return nil
	}
	for i, r := range l.requests {
		// npx looks for a command of the whole name, version included, before it looks for a package.
		if r.option == "" && inProject(l.command.Dir, l.launcher.registry.format(r, p.Packages[i])) {
			err := fmt.Errorf("%s would run a command of the project in place of %s", l.launcher.program, r.name)
			return hint.With(err, "remove the command that is named after that version")
		}
	}
	for dir := range ancestors(l.command.Dir) {
		for _, pkg := range p.Packages {
			if err := l.checkLocalCopy(dir, pkg); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLocalCopy returns an error if dir has its own copy of a pinned version, unless npm installed that copy
// from the pinned bytes.
func (l *CommandLine) checkLocalCopy(dir string, pkg lockfile.Package) error {
	own := readManifest(filepath.Join(dir, "package.json"))
	if own.Name == pkg.Name && own.Version == pkg.Version {
		err := fmt.Errorf("%s would take the project itself for %s, and not fetch the pinned code",
			l.launcher.program, pkg.Name)
		return hint.With(err, "start the project's own server by its path")
	}
	if installedVersion(dir, pkg) != pkg.Version || hasPinnedHash(dir, pkg) {
		return nil
	}
	err := fmt.Errorf("%s would run the copy of %s in node_modules, which is not known to have the pinned hash",
		l.launcher.program, pkg.Name)
	return hint.With(err, "remove that copy, or take the version out of the config to rely on the project's own lockfile")
}

// installedVersion returns the version of a package in the node_modules of dir, or "".
func installedVersion(dir string, pkg lockfile.Package) string {
	return readManifest(filepath.Join(dir, "node_modules", pkg.Name, "package.json")).Version
}

// hasPinnedHash reports whether npm has recorded that it installed a package in dir from the pinned bytes.
func hasPinnedHash(dir string, pkg lockfile.Package) bool {
	var record struct {
		Packages map[string]struct {
			Integrity string `json:"integrity"`
		} `json:"packages"`
	}
	readJSON(filepath.Join(dir, "node_modules", ".package-lock.json"), &record)
	return slices.Contains(strings.Fields(record.Packages["node_modules/"+pkg.Name].Integrity), pkg.Integrity)
}

// ancestors yields a path, and then each directory above it.
func ancestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) {
			parent := filepath.Dir(dir)
			if parent == dir {
				return
			}
			dir = parent
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// readJSON decodes as much of a file as it can. A missing or broken file leaves into as it is.
func readJSON(path string, into any) {
	if text, err := textfile.Read(path); err == nil {
		decodeLenient(text, into)
	}
}

// decodeLenient accepts the same JSON as npm. Otherwise a file could be empty to Sentinel and still steer npm.
func decodeLenient(text []byte, into any) {
	_ = json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
