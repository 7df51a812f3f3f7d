package pin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// python is the registry of Python packages. It resolves with uv, for pipx too, because pip sees only this
// platform's files of a release, and builds a source distribution in order to read it.
type python struct {
	pip bool // the indexes are pip's
}

var (
	// requirement captures a name, its extras, and either a version after "@" or a list of comparisons.
	requirement = lazyregexp.New(`^([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*` +
		`(?:@(latest|\d[\w.!+]*)|((?:,? *(?:[=!~]=|[<>]=?) *\d[\w.!+*]* *)*))$`)
	pythonFile  = lazyregexp.New(`(?i)\.(?:py|whl|zip|tgz|tar\.\w+)$`)
	interpreter = lazyregexp.New(`^(?:pythonw?|pypy)[\d.]*$`)
	separators  = lazyregexp.New(`[-_.]+`)
)

func (python) parse(_ *CommandLine, spec argument) (request, string) {
	parts := requirement.FindStringSubmatch(spec.value)
	switch {
	case parts == nil || pythonFile.MatchString(spec.value):
		return request{}, "it is not one requirement by name, but a URL, a repository, a path or a list"
	case spec.option == "" && interpreter.MatchString(parts[1]):
		return request{}, "it runs a Python interpreter, and not a package's command"
	}
	r := request{argument: spec, name: parts[1], extras: parts[2], constraint: strings.ReplaceAll(parts[4], " ", "")}
	if at := parts[3]; at != "" && at != "latest" {
		r.constraint = "==" + at
	}
	version, equal := strings.CutPrefix(r.constraint, "==")
	r.exact = equal && lockfile.PythonVersion.MatchString(version)
	return r, ""
}

func (python) identify(r request) lockfile.Package {
	return lockfile.Package{Ecosystem: lockfile.PyPI, Name: separators.ReplaceAllString(strings.ToLower(r.name), "-")}
}

func (py python) format(r request, p lockfile.Package) string {
	switch {
	case r.constraint == "=="+p.Version:
		return r.value
	case r.option == "" && !py.pip && !strings.Contains(r.value, "=="):
		return r.name + r.extras + "@" + p.Version // older releases of uv take no other form here
	default:
		return r.name + r.extras + "==" + p.Version
	}
}

func (python) orNewer(r request) request {
	r.constraint = ">=" + strings.TrimPrefix(r.constraint, "==")
	r.exact = false
	return r
}

// pythonRelease is a package in a pylock.toml.
type pythonRelease struct {
	Version string
	Sdist   *distribution
	Wheels  []distribution
}

type distribution struct {
	Uploaded time.Time `toml:"upload-time"`
	Hashes   struct{ SHA256 string }
}

func (py python) resolve(
	ctx context.Context, l *CommandLine, r request, scratch string,
) (lockfile.Package, time.Time, error) {
	p := py.identify(r)
	uv, err := py.resolver(ctx, l, scratch)
	if err != nil {
		return p, time.Time{}, err
	}
	releases, err := compile(ctx, uv, scratch, r.name+r.constraint)
	if len(releases) > 1 {
		// Older Pythons get older releases. Asking again gives the newest the hash that it has when named.
		releases, err = compile(ctx, uv, scratch, r.name+"=="+releases[len(releases)-1].Version)
	}
	if err != nil {
		return p, time.Time{}, err
	}
	p.Version = releases[0].Version
	var published time.Time
	p.Integrity, published = releases[0].integrity()
	return p, published, nil
}

// integrity returns one hash over the release's files for all platforms, and when the last file was uploaded.
// The hash is empty if any file has none.
func (r pythonRelease) integrity() (hash string, published time.Time) {
	files := r.Wheels
	if r.Sdist != nil {
		files = append(files, *r.Sdist)
	}
	var lines []string
	for _, f := range files {
		if f.Hashes.SHA256 == "" {
			return "", time.Time{}
		}
		lines = append(lines, f.Hashes.SHA256+"\n")
		if f.Uploaded.After(published) {
			published = f.Uploaded
		}
	}
	if lines == nil {
		return "", time.Time{}
	}
	slices.Sort(lines)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, "")))), published
}

// uvIndexOptions are the options of uvx that change where and what it fetches.
var uvIndexOptions = strings.Fields(`
	--index --default-index -i --index-url --extra-index-url -f --find-links --no-index --index-strategy
	--keyring-provider --resolution --prerelease --exclude-newer --exclude-newer-package -c --constraints
	--overrides --native-tls --system-certs --allow-insecure-host --directory --config-file --no-config`)

// resolver returns the uv command that reads a release from the launcher's indexes.
func (py python) resolver(ctx context.Context, l *CommandLine, scratch string) (child.Command, error) {
	// Without dependencies, uv fetches and builds nothing. Like uvx, it must
	// ignore the project's settings and its virtual environment.
	uv := l.toolCommand("uv", "uvx", "pip", "compile",
		"--no-deps", "--universal", "--format=pylock.toml", "--quiet", "--color=never",
		"--system", "--project="+scratch, "--cache-dir="+filepath.Join(scratch, "cache"))
	if py.pip {
		return withPipIndexes(ctx, l, uv)
	}
	for _, w := range l.options.named(uvIndexOptions...) {
		uv.Args = append(uv.Args, w.format())
	}
	return uv, nil
}

// compile resolves a requirement for every platform, and for every Python from the oldest that has a release, so
// that the result does not depend on this machine. It returns the releases in ascending order.
func compile(ctx context.Context, uv child.Command, scratch, requirement string) ([]pythonRelease, error) {
	input := filepath.Join(scratch, "requirements.in")
	if err := os.WriteFile(input, []byte(requirement+"\n"), 0o600); err != nil {
		return nil, err
	}
	const oldest, newest = 9, 20 // minor versions of Python 3
	common := slices.Clip(uv.Args)
	for minor := oldest; ; minor++ {
		uv.Args = append(common, fmt.Sprintf("--python-version=3.%d", minor), input)
		out, err := runTool(ctx, uv)
		stderr := child.StderrOf(err)
		needsNewerPython := strings.Contains(stderr, "No solution") && strings.Contains(stderr, "Python")
		if needsNewerPython && minor < newest {
			continue
		}
		if err != nil {
			return nil, err
		}
		var lock struct{ Packages []pythonRelease }
		if err := toml.Unmarshal(out, &lock); err != nil || len(lock.Packages) == 0 {
			return nil, errors.New("uv lists no release that matches")
		}
		return lock.Packages, nil
	}
}
