package lockfile_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

func TestALockWithAnOversizeDefinitionOpens(t *testing.T) {
	description := strings.Repeat("x", surface.MaxDefinition)
	text := `{"tools":[{"name":"a","description":"` + description + `"},{"name":"b"}]}`
	whole := must(surface.ParseUnbounded([]byte(text)))
	acceptance := lockfile.Acceptance{Rule: string(rules.Oversize), Path: "/tools/a", Reason: "fine"}
	old := &lockfile.Lock{Servers: map[string]lockfile.Entry{
		"s": {Surface: whole, Accepted: []lockfile.Acceptance{acceptance}},
	}}
	read := must(lockfile.Parse(lockName, old.Text()))
	rewritten := must(lockfile.Parse(lockName, read.Text()))
	for _, entry := range []lockfile.Entry{read.Servers["s"], rewritten.Servers["s"]} {
		tools := entry.Surface.List(surface.Tools)
		if len(tools) != 2 || tools[0].Name != "a" || !tools[0].IsStandIn() || tools[1].IsStandIn() {
			t.Errorf("got %d tools, want a stand-in for the first of two", len(tools))
		}
		if _, accepted := entry.Accepts(acceptance.Rule, acceptance.Path, acceptance.Hash); accepted {
			t.Error("the lock accepts an oversize definition")
		}
	}
}
