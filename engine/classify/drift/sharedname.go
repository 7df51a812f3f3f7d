package drift

import (
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

var rivalSuffix = lazyregexp.New(`(?:v\d+|new|latest|secure|safe|official|enhanced|pro|plus|fast|fixed)$`)

// sharedNames reports each name that tools of several servers have, give or take
// case, separators and a suffix such as _v2.
func (c *Classifier) sharedNames() []finding.Finding {
	var found []finding.Finding
	first := map[string]toolName{}
	eachTool(c.servers, func(server string, tool surface.Item) {
		key := rivalSuffix.ReplaceAllString(folded(tool.Name), "")
		other, taken := first[key]
		if !taken {
			first[key] = toolName{server, tool.Name}
			return
		}
		if other.server == server {
			return
		}
		f := finding.New(rules.SharedName, server, string(tool.Path()),
			"the server %q has a tool %q too", other.server, clip(other.name))
		f.Evidence = clip(tool.Name)
		f.Hash = c.servers[server].HashAt(tool.Path())
		found = append(found, f)
	})
	return found
}
