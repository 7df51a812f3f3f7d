package proxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// newLinks returns a project whose directory has links, and a server with the tool "read".
func newLinks(t *testing.T, via transport) *fixture {
	p := newProject(t)
	for _, dir := range []string{"data/a/b", "secret/inner"} {
		check(t, os.MkdirAll(p.path(dir), 0o700))
	}
	for link, target := range map[string]string{
		"data/out": p.path("secret"), "data/inner": "../secret/inner", "data/dangling": "../secret/new",
		"data/deep": "a/b", "data/loop": "loop", "alias": "data", "data/caf\u00e9": "../secret",
	} {
		if err := os.Symlink(target, p.path(link)); err != nil {
			t.Skip("this system has no symbolic links:", err)
		}
	}
	p.server("files", legacy, via, `{"name":"read","inputSchema":{"type":"object","properties":{"path":{}}}}`)
	return p
}

func TestUnderFollowsLinks(t *testing.T) {
	t.Parallel()
	for condition, allowed := range map[string]map[string]bool{
		"not under(args.path, 'ROOT/data')": {
			"ROOT/data/k": true, "ROOT/data/new/file": true, "ROOT/data/deep/k": true, "ROOT/data/a/../k": true,
			"ROOT/data/out/k": false, "ROOT/data/out/new/file": false, "ROOT/data/dangling": false,
			"ROOT/data/inner/../k": false, "ROOT/data/deep/../out/k": false, "ROOT/data/new/../out/k": false,
			"ROOT/data/cafe\u0301/k": false, "ROOT/data/th\u00e9": true,
			"ROOT/data/loop": false, "ROOT/alias/k": false,
		},
		"not under(args.path, 'ROOT/alias')": {"ROOT/alias/k": true, "ROOT/alias/out/k": false},
		"not under(args.path, ['data'])":     {"data/k": true, "data/out/k": false},
		"under(args.path, 'ROOT/secret')":    {"ROOT/data/k": true, "ROOT/data/out/k": false, "ROOT/data/dangling": false},
		"under(args.path, 'ROOT/alias')":     {"ROOT/secret/k": true, "ROOT/data/k": false, "ROOT/alias/out/k": false},
	} {
		t.Run(condition, func(t *testing.T) {
			t.Parallel()
			p := newLinks(t, overStdio)
			rooted := strings.NewReplacer("ROOT", filepath.ToSlash(p.dir)).Replace
			p.configure(fmt.Sprintf("tools: {read: {rules: [{id: jail, deny_if: %q}]}}", rooted(condition)))
			p.approve()
			c := p.connect(legacy, overStdio)
			var outcomes []string
			for path, isAllowed := range allowed {
				m := c.call("read", `{"path":`+quote(rooted(path))+`}`)
				want(t, "whether "+path+" is allowed", m.get("result", "isError") == "", isAllowed)
				outcomes = append(outcomes, map[bool]string{true: "allow", false: "deny"}[isAllowed])
			}
			c.stop()
			check(t, os.RemoveAll(p.path("data")))
			want(t, "the replay", p.replayed(""), strings.Join(outcomes, " "))
		})
	}
}

func TestReplayDoesNotGuessWhereLinksLed(t *testing.T) {
	t.Parallel()
	rule := func(condition string) string {
		return fmt.Sprintf("tools: {read: {rules: [{id: jail, deny_if: %q}]}}", condition)
	}
	for via, outcomes := range map[transport][3]string{
		overStdio: {"allow deny", "allow DENY", "? ?"},
		overHTTP:  {"allow allow", "allow DENY", "allow allow"},
	} {
		p := newLinks(t, via)
		p.configure(rule("not under(args.path, 'data')"))
		p.approve()
		c := p.connect(legacy, overStdio)
		c.call("read", `{"path":"data/a/k"}`)
		c.call("read", `{"path":"data/out/k"}`)
		c.stop()
		want(t, "the replay", p.replayed(""), outcomes[0])
		narrower := p.replayed(rule("not under(args.path, 'data/a')"))
		want(t, "the replay with a narrower directory", strings.ToLower(narrower), strings.ToLower(outcomes[1]))
		want(t, "the replay with another directory", p.replayed(rule("under(args.path, 'secret')")), outcomes[2])
	}
}
