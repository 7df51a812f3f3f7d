package drift

import (
	"fmt"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

var (
	privateData = lazyregexp.New(`\b(?:file|e?mail|inbox|message|secret|database|sql|table|record|note` +
		`|calendar|contact|document|drive|memory|env|customer)s?\b`)
	untrustedInput = lazyregexp.New(`^fetch$|\b(?:web|webpage|url|browser|browse|navigate|scrape|crawl` +
		`|e?mail|inbox|issue|comment|ticket|tweet|review|rss)s?\b`)
	outboundChannel = lazyregexp.New(`^fetch$|\b(?:send|publish|upload|reply|forward|share|navigate` +
		`|http request|fetch url)\b|^post ` +
		`|\b(?:create|add) (?:\w+ )?(?:issue|comment|gist|pull request|post)\b`)
)

// toxicFlow notes a set of servers in which a stranger's text could send private
// data away. It judges by the names of tools, and gives one example of each part.
func (c *Classifier) toxicFlow() []finding.Finding {
	var private, untrusted, outward toolName
	eachTool(c.servers, func(server string, tool surface.Item) {
		name := reach.SpacedName(tool.Name)
		keep := func(part *toolName, pattern *lazyregexp.Regexp) {
			if part.name == "" && pattern.MatchString(name) {
				*part = toolName{server, tool.Name}
			}
		}
		keep(&outward, outboundChannel)
		if !wording.Mutates(tool.Name) {
			keep(&private, privateData)
			keep(&untrusted, untrustedInput)
		}
	})
	if private.name == "" || untrusted.name == "" || outward.name == "" {
		return nil
	}
	path := surface.Item{Kind: surface.Tools, Name: outward.name}.Path()
	f := finding.New(rules.ToxicFlow, outward.server, string(path),
		"together, these servers read private data, take untrusted input and can send out")
	f.Evidence = fmt.Sprintf("private data: %s; untrusted input: %s; way out: %s", private, untrusted, outward)
	return []finding.Finding{f}
}

func (t toolName) String() string { return t.server + "/" + clip(t.name) }
