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

// inProject reports whether npx, given a name with no version, would find it without a registry.
func inProject(dir, name string) bool {
	for dir := range upward(dir) {
		own := readManifest(filepath.Join(dir, "package.json"))
		_, single := own.Bin.(string)
		// npm drops the directories from the name of a command.
		named := func(command string) bool { return command[strings.LastIndexAny(command, `/\:`)+1:] == name }
		if slices.ContainsFunc(commandsOf(own), named) || single && own.Name == name ||
			isFile(filepath.Join(dir, "node_modules", ".bin", name)) || isFile(filepath.Join(dir, "node_modules", name, "package.json")) {
			return true
		}
	}
	return false
}

// commandsOf returns the commands that a manifest declares, in any of the three forms of "bin".
func commandsOf(m manifest) (commands []string) {
	switch bin := m.Bin.(type) {
	case string:
		commands = []string{m.Name}
	case map[string]any:
		commands = slices.Collect(maps.Keys(bin))
	case []any:
		for _, path := range bin {
			commands = append(commands, fmt.Sprint(path))
		}
	}
	return commands
}

// SteeredBy reports whether a file can change what a launcher runs under the
// pin p. The launcher starts in dir, which is "" if it may be anywhere.
func SteeredBy(p lockfile.Pin, file, dir string) bool {
	if !slices.ContainsFunc(p.Packages, func(pkg lockfile.Package) bool { return pkg.Ecosystem == lockfile.NPM }) {
		return false // the other launchers pass over a project's settings
	}
	if strings.EqualFold(filepath.Base(file), "package.json") {
		// A workspace of that name is taken for the package.
		if m := readManifest(file); slices.ContainsFunc(p.Packages, func(pkg lockfile.Package) bool { return pkg.Name == m.Name }) {
			return true
		}
	}
	for path := range upward(file) {
		if slices.Contains(launcherFiles, strings.ToLower(filepath.Base(path))) &&
			(dir == "" || slices.Contains(slices.Collect(upward(dir)), filepath.Dir(path))) {
			return true
		}
	}
	return false
}

// launcherFiles can each name a registry, a script to preload or a command that comes first on PATH.
var launcherFiles = []string{".npmrc", "node_modules", "bunfig.toml", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs"}

// manifest is a package.json.
type manifest struct {
	Name, Version string
	Bin           any
}

// readManifest reads each member by itself, so that an odd one hides no other.
func readManifest(path string) (m manifest) {
	var members map[string]jsontext.Value
	readJSON(path, &members)
	for name, into := range map[string]any{"name": &m.Name, "version": &m.Version, "bin": &m.Bin} {
		decode(members[name], into)
	}
	return m
}

// checkInstalled refuses whatever in the project would be run in place of a
// pinned version, unless npm installed it from the pinned bytes.
func (l *Launch) checkInstalled(p lockfile.Pin) error {
	if !l.launcher.prefersLocal {
		return nil
	}
	for i, r := range l.requests {
		// npx looks for a command of the whole name, version included, before it looks for a package.
		if r.option == "" && inProject(l.command.Dir, l.launcher.registry.spell(r, p.Packages[i])) {
			return hint.With(fmt.Errorf("%s would run a command of the project in place of %s", l.launcher.program, r.name), "remove the command that is named after that version")
		}
	}
	for dir := range upward(l.command.Dir) {
		for _, pkg := range p.Packages {
			if own := readManifest(filepath.Join(dir, "package.json")); own.Name == pkg.Name && own.Version == pkg.Version {
				return hint.With(
					fmt.Errorf("%s would take the project itself for %s, and not fetch the pinned code", l.launcher.program, pkg.Name),
					"start the project's own server by its path",
				)
			}
			if readManifest(filepath.Join(dir, "node_modules", pkg.Name, "package.json")).Version != pkg.Version {
				continue
			}
			var record struct {
				Packages map[string]struct {
					Integrity string `json:"integrity"`
				} `json:"packages"`
			}
			readJSON(filepath.Join(dir, "node_modules", ".package-lock.json"), &record)
			if !slices.Contains(strings.Fields(record.Packages["node_modules/"+pkg.Name].Integrity), pkg.Integrity) {
				return hint.With(
					fmt.Errorf("%s would run the copy of %s in node_modules, which is not known to have the pinned hash", l.launcher.program, pkg.Name),
					"remove that copy, or take the version out of the config to rely on the project's own lockfile",
				)
			}
		}
	}
	return nil
}

func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// readJSON fills in what it can: a file that is missing or broken says nothing.
func readJSON(path string, into any) {
	if text, err := textfile.Read(path); err == nil {
		decode(text, into)
	}
}

// decode is as lenient as npm, or a file could say nothing here and something there.
func decode(text []byte, into any) {
	_ = json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
