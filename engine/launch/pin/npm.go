package pin

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// npm is the registry of npm packages. It resolves with "npm view", for pnpm and Bun too: all three read .npmrc.
type npm struct{}

var (
	npmSpec = lazyregexp.New(`^((?:@[\w~-][\w.~-]*/)?[\w~][\w.~-]*)(?:@([\w.+*^~<>=| -]*))?$`)
	npmPath = lazyregexp.New(`(?i)@\.|\.(?:tgz|tar|tar\.gz)$`)
)

const notFromRegistry = "it comes from a URL, a repository, a path or an alias, and not by name from a registry"

func (npm) parse(l *CommandLine, spec argument) (request, string) {
	parts := npmSpec.FindStringSubmatch(spec.value)
	if parts == nil || npmPath.MatchString(spec.value) {
		return request{}, notFromRegistry
	}
	r := request{argument: spec, name: parts[1], constraint: parts[2]}
	if version := strings.TrimLeft(r.constraint, "=v"); lockfile.NPMVersion.MatchString(version) {
		r.constraint = version
		r.exact = true
	}
	if r.constraint == "" && l.launcher.prefersLocal && inProject(l.command.Dir, r.name) {
		return request{}, "it runs the project's own copy, which only the project's own lockfile pins"
	}
	return r, ""
}

func (npm) identify(r request) lockfile.Package {
	return lockfile.Package{Ecosystem: lockfile.NPM, Name: r.name}
}

func (npm) format(r request, p lockfile.Package) string {
	if r.exact && r.constraint == p.Version {
		return r.value
	}
	return r.name + "@" + p.Version
}

func (npm) orNewer(r request) request {
	r.constraint = ">=" + r.constraint
	r.exact = false
	return r
}

// npmRelease is one release in the output of "npm view".
type npmRelease struct {
	Version    string            `json:"version"`
	Tags       map[string]string `json:"dist-tags"`
	Deprecated any               `json:"deprecated"`
	Integrity  string            `json:"dist.integrity"`
	SHA1       string            `json:"dist.shasum"`
	Times      map[string]any    `json:"time"`
}

func (r npmRelease) deprecated() bool {
	return r.Deprecated != nil && r.Deprecated != "" && r.Deprecated != false
}

// published returns when a version of r's package came out, or the zero time: some mirrors keep no times.
func (r npmRelease) published(version string) time.Time {
	date, _ := r.Times[version].(string)
	published, _ := time.Parse(time.RFC3339, date)
	return published
}

func (n npm) resolve(
	ctx context.Context, l *CommandLine, r request, scratch string,
) (lockfile.Package, time.Time, error) {
	p := n.identify(r)
	p.Version = r.constraint
	if !r.exact {
		version, err := n.choose(ctx, l, r, scratch)
		if err != nil {
			return p, time.Time{}, err
		}
		p.Version = version
	}
	matches, err := n.view(ctx, l, scratch, r.name+"@"+p.Version, "dist.integrity", "dist.shasum", "time")
	if err != nil {
		return p, time.Time{}, err
	}
	p.Integrity = matches[0].integrity()
	return p, matches[0].published(p.Version), nil
}

// integrity returns the strongest hash. Old releases have only a SHA-1.
func (r npmRelease) integrity() string {
	hashes := strings.Fields(r.Integrity)
	if sum, err := hex.DecodeString(r.SHA1); err == nil {
		hashes = append(hashes, "sha1-"+base64.StdEncoding.EncodeToString(sum))
	}
	return slices.Max(append(hashes, "")) // sha512 sorts last
}

// view returns the given fields of the releases that match a spec. It is an error if none matches.
func (n npm) view(ctx context.Context, l *CommandLine, scratch, spec string, fields ...string) ([]npmRelease, error) {
	// With a single field, npm would print its value alone.
	out, err := runTool(ctx, n.command(l, scratch, "view", append([]string{spec, "name", "version"}, fields...)...))
	if err != nil {
		return nil, err
	}
	out = bytes.TrimSpace(out)
	if !bytes.HasPrefix(out, []byte("[")) {
		out = slices.Concat([]byte("["), out, []byte("]"))
	}
	var matches []npmRelease
	if err := json.Unmarshal(out, &matches); err != nil || len(matches) == 0 {
		return nil, errors.New("npm lists no release that matches")
	}
	return matches, nil
}

// command returns an npm command that repeats the launcher's options on where and what to fetch.
func (npm) command(l *CommandLine, scratch, subcommand string, operands ...string) child.Command {
	args := []string{
		subcommand, "--json", "--cache=" + scratch, "--no-update-notifier", "--logs-max=0", "--loglevel=error",
		"--fetch-retries=1", "--fetch-retry-mintimeout=1000",
	}
	for _, w := range l.options {
		w.option = strings.Replace(w.option, "--config.", "--", 1) // as pnpm spells them
		if npmRegistryOption.MatchString(w.option) {
			args = append(args, w.format())
		}
	}
	return l.toolCommand("npm", "npx", slices.Concat(args, []string{"--"}, operands)...)
}

// npmRegistryOption matches the options that change where and what npm fetches.
var npmRegistryOption = lazyregexp.New(`^--(?:registry|tag|before|min-release-age(?:-exclude)?|` +
	`userconfig|globalconfig|prefix|(?:https-|no)?proxy|cafile|(?:no-)?strict-ssl|[@/].*:.*)$`)
