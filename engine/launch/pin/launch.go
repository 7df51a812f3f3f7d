package pin

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// Launch is a command line, read for the code that it fetches.
type Launch struct {
	command  child.Command
	redact   func(string) string // removes the server's secrets from an error
	unpinned string
	launcher launcher
	options  words
	front    int // where the launcher takes more options
	requests []request
}

// request is one package or image on a command line.
type request struct {
	word
	name   string // as written
	extras string // of a Python package, in their brackets
	want   string // a version, range or tag; for an image, its tag
	digest string // of an image
	exact  bool
}

// registry is what differs between ecosystems.
type registry interface {
	// parse reads the spec of a package. For anything else, it says why that has no pin.
	parse(l *Launch, spec word) (r request, unpinned string)
	// identify returns the ecosystem and the name that a pin gives to r.
	identify(r request) lockfile.Package
	// spell writes r so that it stands for p alone.
	spell(r request, p lockfile.Package) string
	// onward returns the request for an exact release or anything newer.
	onward(r request) request
	// resolve may keep files in scratch. The time of publication is zero if it is not known.
	resolve(ctx context.Context, l *Launch, r request, scratch string) (p lockfile.Package, published time.Time, err error)
}

// fetches matches a command line that runs code from a registry.
var fetches = regexp.MustCompile(`(?i)(?:^|[\s"'/\\;&|(])(?:(?:p?npx|bunx|uvx|pipx|docker|podman|nerdctl|dnx)(?:\.\w+)?\s|` +
	`(?:npm (?:exec|x)|(?:pnpm|yarn) dlx|bun x|uv tool)\s|uv run .*--with|(?:npm|jsr):@?\w)`)

// Read finds what a command fetches. It looks at files, but starts nothing.
func Read(command child.Command, redact func(string) string) *Launch {
	l := &Launch{command: command, redact: redact}
	for _, candidate := range launchers {
		if candidate.program == program(command.Name) && l.readAs(candidate) {
			return l
		}
	}
	if fetches.MatchString(command.Name + " " + strings.Join(command.Args, " ")) {
		l.unpinned = "it is fetched through a shell, a wrapper or a command that Sentinel does not resolve"
	}
	return l
}

// program returns the name of a command as it is on every system.
func program(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// readAs reports whether the command line is one of this launcher's.
func (l *Launch) readAs(launcher launcher) bool {
	subcommand := strings.Fields(launcher.subcommand)
	all, understood := launcher.scan(l.command.Args, len(subcommand)+1, launcher.permutes)
	operands := all.named("")
	if len(operands) < len(subcommand) || !slices.EqualFunc(operands[:len(subcommand)], subcommand, func(w word, s string) bool { return w.value == s }) {
		return false
	}
	if !understood {
		l.unpinned = "Sentinel does not know whether one of its launcher's options takes a value; write it as --option=value"
		return true
	}
	l.launcher, l.options = launcher, all
	if len(subcommand) > 0 {
		l.front = operands[len(subcommand)-1].arg + 1
	}
	specs := all.named(launcher.from...)
	if operands = operands[len(subcommand):]; len(specs) == 0 && len(operands) > 0 {
		specs = operands[:1]
	}
	for _, spec := range append(specs, all.named(launcher.with...)...) {
		if r, unpinned := launcher.registry.parse(l, spec); unpinned != "" {
			l.unpinned = unpinned
		} else {
			l.requests = append(l.requests, r)
		}
	}
	if all.has("--with-requirements", "--with-editable") {
		l.unpinned = "it adds packages from a file or a directory"
	}
	return true
}

// Unpinned says why some or all of the code cannot be pinned, or is "".
func (l *Launch) Unpinned() string { return l.unpinned }

// Floats reports whether a new release would change what a client runs.
func (l *Launch) Floats() bool {
	return slices.ContainsFunc(l.requests, func(r request) bool { return !r.exact })
}

// fits reports whether p pins the packages that l asks for.
func (l *Launch) fits(p lockfile.Pin) bool {
	return slices.EqualFunc(l.requests, p.Packages, func(r request, pkg lockfile.Package) bool {
		asked := l.launcher.registry.identify(r)
		return asked.Ecosystem == pkg.Ecosystem && asked.Name == pkg.Name
	})
}

// Written returns the arguments as the config gives them.
func (l *Launch) Written() []string { return l.command.Args }

// Args returns the arguments with each package at its version in p, which must be a resolution of l.
func (l *Launch) Args(p lockfile.Pin) []string {
	args := slices.Clone(l.Written())
	for i, r := range l.requests {
		args[r.arg] = strings.TrimSuffix(args[r.arg], r.value) + l.launcher.registry.spell(r, p.Packages[i])
	}
	return args
}

// Moved returns Args, except that what floats is left as it is written.
func (l *Launch) Moved(p lockfile.Pin) []string {
	args := l.Args(p)
	for _, r := range l.requests {
		if !r.exact {
			args[r.arg] = l.Written()[r.arg]
		}
	}
	return args
}
