package pin

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// npm resolves with "npm view", for pnpm and Bun too: all three read .npmrc.
type npm struct{}

var (
	npmSpec = regexp.MustCompile(`^((?:@[\w~-][\w.~-]*/)?[\w~][\w.~-]*)(?:@([\w.+*^~<>=| -]*))?$`)
	npmPath = regexp.MustCompile(`(?i)@\.|\.(?:tgz|tar|tar\.gz)$`)
)

const notFromRegistry = "it comes from a URL, a repository, a path or an alias, and not by name from a registry"

func (npm) parse(l *Launch, spec word) (request, string) {
	parts := npmSpec.FindStringSubmatch(spec.value)
	if parts == nil || npmPath.MatchString(spec.value) {
		return request{}, notFromRegistry
	}
	r := request{word: spec, name: parts[1], want: parts[2]}
	if version := strings.TrimLeft(r.want, "=v"); lockfile.NPMVersion.MatchString(version) {
		r.want, r.exact = version, true
	}
	if r.want == "" && l.launcher.prefersLocal && inProject(l.command.Dir, r.name) {
		return request{}, "it runs the project's own copy, which only the project's own lockfile pins"
	}
	return r, ""
}

func (npm) identify(r request) lockfile.Package {
	return lockfile.Package{Ecosystem: lockfile.NPM, Name: r.name}
}

func (npm) spell(r request, p lockfile.Package) string {
	if r.exact && r.want == p.Version {
		return r.value
	}
	return r.name + "@" + p.Version
}

func (npm) onward(r request) request {
	r.want, r.exact = ">="+r.want, false
	return r
}

// npmRelease is an answer of "npm view".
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

// published returns when a version of r's package came out. Some mirrors keep no times.
func (r npmRelease) published(version string) time.Time {
	date, _ := r.Times[version].(string)
	published, _ := time.Parse(time.RFC3339, date)
	return published
}

func (n npm) resolve(ctx context.Context, l *Launch, r request, scratch string) (p lockfile.Package, _ time.Time, err error) {
	p = n.identify(r)
	if p.Version = r.want; !r.exact {
		if p.Version, err = n.choose(ctx, l, r, scratch); err != nil {
			return p, time.Time{}, err
		}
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

// view returns the releases that match a spec, of which there is at least one.
func (n npm) view(ctx context.Context, l *Launch, scratch, spec string, fields ...string) (matches []npmRelease, err error) {
	// With a single field, npm would print its value alone.
	out, err := output(ctx, n.command(l, scratch, "view", append([]string{spec, "name", "version"}, fields...)...))
	if err != nil {
		return nil, err
	}
	if out = bytes.TrimSpace(out); !bytes.HasPrefix(out, []byte("[")) {
		out = slices.Concat([]byte("["), out, []byte("]"))
	}
	if json.Unmarshal(out, &matches) != nil || len(matches) == 0 {
		return nil, errors.New("npm lists no release that matches")
	}
	return matches, nil
}

// command returns an npm command that has the launch's options on where and what to fetch.
func (npm) command(l *Launch, scratch, subcommand string, operands ...string) child.Command {
	args := []string{subcommand, "--json", "--cache=" + scratch, "--no-update-notifier", "--logs-max=0", "--loglevel=error", "--fetch-retries=1", "--fetch-retry-mintimeout=1000"}
	for _, w := range l.options {
		w.option = strings.Replace(w.option, "--config.", "--", 1) // as pnpm spells them
		if npmRegistryOption.MatchString(w.option) {
			args = append(args, w.spelled())
		}
	}
	return l.tool("npm", "npx", slices.Concat(args, []string{"--"}, operands)...)
}

var npmRegistryOption = regexp.MustCompile(`^--(?:registry|tag|before|min-release-age(?:-exclude)?|userconfig|globalconfig|prefix|(?:https-|no)?proxy|cafile|(?:no-)?strict-ssl|[@/].*:.*)$`)
