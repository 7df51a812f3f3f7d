package pin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// CommandLine is a server's command, parsed to find the code that it fetches.
type CommandLine struct {
	command  child.Command
	redact   func(string) string // removes the server's secrets from an error
	unpinned string              // see Unpinned
	launcher launcher
	options  arguments
	insertAt int // the index in command.Args at which options for the launcher can be added
	requests []request
}

// request is one package or image that a command line asks for.
type request struct {
	argument
	name       string // as written
	extras     string // of a Python package, in their brackets
	constraint string // a version, range or tag; for an image, its tag
	digest     string // of an image
	exact      bool   // it allows only one release
}

// registry is what differs between ecosystems.
type registry interface {
	// parse reads the spec of a package. If the spec cannot be pinned, unpinned says why.
	parse(l *CommandLine, spec argument) (r request, unpinned string)
	// identify returns the ecosystem and the name that a pin gives to r.
	identify(r request) lockfile.Package
	// format returns the spec that asks for exactly p in place of r.
	format(r request, p lockfile.Package) string
	// orNewer widens the request for an exact release to that release or any newer one.
	orNewer(r request) request
	// resolve returns the release that r stands for today, and when it was published, if that is known.
	// It may keep files in the directory scratch.
	resolve(ctx context.Context, l *CommandLine, r request, scratch string) (lockfile.Package, time.Time, error)
}

// fetchesCode matches a command line that runs code from a registry.
var fetchesCode = lazyregexp.New(`(?i)(?:^|[\s"'/\\;&|(])` +
	`(?:(?:p?npx|bunx|uvx|pipx|docker|podman|nerdctl|dnx)(?:\.\w+)?\s|` +
	`(?:npm (?:exec|x)|(?:pnpm|yarn) dlx|bun x|uv tool)\s|uv run .*--with|(?:npm|jsr):@?\w)`)

// steersLauncher matches a variable that can make a launcher fetch, or its runtime load, other code than the pin.
var steersLauncher = lazyregexp.New(`(?i)^(?:(?:NPM|PNPM|YARN|BUN|COREPACK|UV|PIP|PIPX|LD|DYLD)_|PYTHON|` +
	`(?:NODE_OPTIONS|NODE_PATH|VIRTUAL_ENV|CONDA_PREFIX|PREFIX|DESTDIR|BASH_ENV|ENV)=)`)

// Read finds what a command fetches. It looks at files, but starts nothing.
//
// inherited are the entries of the command's environment that nobody has approved. If the
// command has a launcher, it loses those that could defeat a pin.
func Read(command child.Command, inherited []string, redact func(string) string) *CommandLine {
	l := &CommandLine{command: command, redact: redact}
	for _, candidate := range launchers {
		if candidate.program != programName(command.Name) {
			continue
		}
		parsed, understood := candidate.scan(command.Args, len(candidate.subcommand)+1, candidate.optionsAfterOperand)
		if !candidate.hasSubcommand(parsed) {
			continue
		}
		l.command.Env = slices.DeleteFunc(slices.Clone(command.Env), func(entry string) bool {
			return steersLauncher.MatchString(entry) && slices.Contains(inherited, entry)
		})
		if understood {
			l.readRequests(candidate, parsed)
		} else {
			l.unpinned = "Sentinel does not know whether one of its launcher's options takes a value; " +
				"write it as --option=value"
		}
		return l
	}
	if fetchesCode.MatchString(command.Name + " " + strings.Join(command.Args, " ")) {
		l.unpinned = "it is fetched through a shell, a wrapper or a command that Sentinel does not resolve"
	}
	return l
}

// programName returns the name of a command without its directory or a Windows extension, in lower case.
func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// readRequests fills in l from the launcher's parsed arguments.
func (l *CommandLine) readRequests(launcher launcher, parsed arguments) {
	l.launcher = launcher
	l.options = parsed
	operands := parsed.named("")
	if n := len(launcher.subcommand); n > 0 {
		l.insertAt = operands[n-1].index + 1
		operands = operands[n:]
	}
	specs := parsed.named(launcher.packageOptions...)
	if len(specs) == 0 && len(operands) > 0 {
		specs = operands[:1]
	}
	for _, spec := range slices.Concat(specs, parsed.named(launcher.extraOptions...)) {
		r, unpinned := launcher.registry.parse(l, spec)
		if unpinned != "" {
			l.unpinned = unpinned
			continue
		}
		l.requests = append(l.requests, r)
	}
	if parsed.has("--with-requirements", "--with-editable") {
		l.unpinned = "it adds packages from a file or a directory"
	}
}

// Unpinned says why some or all of the code cannot be pinned, or is "".
func (l *CommandLine) Unpinned() string { return l.unpinned }

// Floats reports whether a new release would change what a client runs.
func (l *CommandLine) Floats() bool {
	return slices.ContainsFunc(l.requests, func(r request) bool { return !r.exact })
}

// matches reports whether p pins the packages that l asks for.
func (l *CommandLine) matches(p lockfile.Pin) bool {
	return slices.EqualFunc(l.requests, p.Packages, func(r request, pkg lockfile.Package) bool {
		asked := l.launcher.registry.identify(r)
		return asked.Ecosystem == pkg.Ecosystem && asked.Name == pkg.Name
	})
}

// Written returns the arguments as the config gives them.
func (l *CommandLine) Written() []string { return l.command.Args }

// Args returns the arguments with each package at its version in p, which must be a resolution of l.
func (l *CommandLine) Args(p lockfile.Pin) []string {
	args := slices.Clone(l.Written())
	for i, r := range l.requests {
		args[r.index] = strings.TrimSuffix(args[r.index], r.value) + l.launcher.registry.format(r, p.Packages[i])
	}
	return args
}

// Moved is like Args, but changes only the exact versions. A request that floats stays as it is written.
func (l *CommandLine) Moved(p lockfile.Pin) []string {
	args := l.Args(p)
	for _, r := range l.requests {
		if !r.exact {
			args[r.index] = l.Written()[r.index]
		}
	}
	return args
}
