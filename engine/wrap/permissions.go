package wrap

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// A client knows a tool by the name of its server, which the proxy hides. So a rule of the client
// that restricts such a tool stops matching, unless the same rule is there under the proxy's name.

// checkNewlyReached checks the servers that the client of host will now reach through the proxy.
// One that the client has switched off or restricted must stay so. entries are all that the client has.
func (pl *planner) checkNewlyReached(host *document.Draft, entries []entry, hadProxy bool) {
	client := clients.ForFile(host.Name)
	proxyName := proxyNameAmong(entries)
	for _, s := range pl.served {
		if hadProxy && s.InSettings() {
			continue // the client reaches it already
		}
		own := find(entries, func(e entry) bool { return e.name == s.Name })
		switch {
		case own != nil && own.server.Disabled:
			pl.refuse(own.server, "it is switched off here, but this client would reach it through the proxy",
				"switch it on here, remove this entry, or switch it off everywhere")
		case client.Proxy.AllowList != nil && client.Disables(clients.Entry{Name: s.Name, Node: host.Root()}):
			pl.refuse(s, host.Name+" does not allow it, but "+client.Name+" would reach it through the proxy",
				fmt.Sprintf("allow it under %q in that file", client.Proxy.AllowList[0]))
		case own == nil:
			pl.plan.addNote("%s will also reach %s", host.Name, s.Name)
		}
		switch client {
		case clients.ClaudeCode:
			pl.checkClaudeSettings(s, ".claude/settings.json", proxyName)
			pl.checkClaudeSettings(s, ".claude/settings.local.json", proxyName)
		case clients.Opencode:
			pl.checkOpencodeRules(s, host, proxyName)
		}
	}
}

// notInToolNames matches what clients replace when they build a tool's name from its server's.
var notInToolNames = regexp.MustCompile(`[^\w-]`)

// ruleRenamer rewrites a client's rules about one server's tools, so that they match behind the proxy.
type ruleRenamer struct {
	server    *project.Server
	proxyName string
	separator string         // between the names of the server and the tool
	pattern   *regexp.Regexp // from serverInRule
}

func newRuleRenamer(s *project.Server, proxyName, before, separator string) ruleRenamer {
	pattern := serverInRule(s.Name, before, separator)
	return ruleRenamer{server: s, proxyName: proxyName, separator: separator, pattern: pattern}
}

// serverInRule matches a server's name in a rule, after the pattern before.
// Its two groups are what precedes and follows the name.
func serverInRule(name, before, separator string) *regexp.Regexp {
	spellings := regexp.QuoteMeta(name) + "|" + notInToolNames.ReplaceAllString(name, "_")
	return regexp.MustCompile(`(` + before + `)(?:` + spellings + `)(` + separator + `|[^\w-]|$)`)
}

// rename returns the rule that says the same behind the proxy. It returns "" if
// none is needed: the rule is not about the server, or the proxy filters its tool out.
func (r ruleRenamer) rename(rule string) string {
	match := r.pattern.FindStringSubmatchIndex(rule)
	if match == nil {
		return ""
	}
	head, tail := rule[:match[3]], rule[match[4]:]
	if tool, ok := strings.CutPrefix(tail, r.separator); ok {
		isOneTool := tool != "" && !notInToolNames.MatchString(tool)
		if isOneTool && !r.server.Exposure.Serves(tool) {
			return ""
		}
		tail = r.separator + r.server.Exposure.Prefix + tool
	}
	return head + r.proxyName + tail
}

func (pl *planner) refuseLostRule(s *project.Server, file, rule, renamed string) {
	pl.refuse(s, fmt.Sprintf("%s restricts %s, which would no longer match", file, rule), "add "+renamed+" beside it")
}

// Claude Code calls a tool mcp__SERVER__TOOL. The matcher of a hook may say mcp__(a|b)__TOOL.
const (
	claudeBeforeServer = `mcp__(?:\((?:\?:)?(?:[\w-]+\|)*)?`
	claudeSeparator    = "__"
)

// checkClaudeSettings refuses a server that one of Claude Code's settings files switches off, restricts or hooks.
func (pl *planner) checkClaudeSettings(s *project.Server, file, proxyName string) {
	wanted := [][]string{{"disabledMcpjsonServers"}, {"permissions"}, {"hooks"}}
	settings, err := pl.project.ReadDocument(filepath.Join(pl.project.Root, file), file, wanted)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil { // Claude Code may be more lenient, and find restrictions there
		pl.refuse(s, fmt.Sprintf("its restrictions cannot be checked: %v", err), "mend "+file)
		return
	}
	if slices.Contains(settings.Get("disabledMcpjsonServers").Texts(), s.Name) {
		pl.refuse(s, file+" switches it off, but Claude Code would reach it through the proxy",
			"remove it from that list, or from "+s.Sources[0].File)
	}
	renamer := newRuleRenamer(s, proxyName, claudeBeforeServer, claudeSeparator)
	pl.checkClaudePermissions(renamer, file, settings.Get("permissions"))
	pl.checkClaudeHooks(renamer, file, settings.Get("hooks"))
}

func (pl *planner) checkClaudePermissions(r ruleRenamer, file string, permissions document.Node) {
	var atLeastAsStrict []string
	for _, list := range []string{"deny", "ask"} {
		rules := permissions.Get(list).Texts()
		atLeastAsStrict = append(atLeastAsStrict, rules...)
		for _, rule := range rules {
			if renamed := r.rename(rule); renamed != "" && !slices.Contains(atLeastAsStrict, renamed) {
				pl.refuseLostRule(r.server, file, rule, renamed)
			}
		}
	}
}

func (pl *planner) checkClaudeHooks(r ruleRenamer, file string, hooks document.Node) {
	namesProxy := serverInRule(r.proxyName, claudeBeforeServer, claudeSeparator)
	for event, groups := range hooks.Members() {
		var matchers []string
		for _, group := range groups.Items() {
			matchers = append(matchers, group.Get("matcher").Text())
		}
		for _, matcher := range matchers {
			renamed := r.rename(matcher)
			if renamed == "" || namesProxy.MatchString(matcher) || slices.Contains(matchers, renamed) {
				continue
			}
			cause := fmt.Sprintf("%s has a %s hook for %s, which would no longer match", file, event, matcher)
			pl.refuse(r.server, cause, "add |"+renamed+" to its matcher")
		}
	}
}

// checkOpencodeRules refuses a server whose tools opencode withholds or asks about, for all agents or for one.
func (pl *planner) checkOpencodeRules(s *project.Server, d *document.Draft, proxyName string) {
	root, err := document.Parse([]byte(d.Text), d.Name, [][]string{{"tools"}, {"permission"}, {"agent"}})
	if err != nil {
		pl.refuse(s, err.Error(), "mend the file")
		return
	}
	ruleSets := []document.Node{root.Get("tools"), root.Get("permission")}
	for _, agent := range root.Get("agent").Members() {
		ruleSets = append(ruleSets, agent.Get("tools"), agent.Get("permission"))
	}
	renamer := newRuleRenamer(s, proxyName, "^", "_") // opencode calls a tool SERVER_TOOL
	for _, rules := range ruleSets {
		for rule, action := range rules.Members() {
			restricts := slices.Contains([]string{"false", `"deny"`, `"ask"`}, action.Value.String())
			renamed := renamer.rename(rule)
			isBuiltInTool := renamed == proxyName // the rule is the server's name alone
			if !restricts || renamed == "" || isBuiltInTool || rules.Get(renamed).Value.Equal(action.Value) {
				continue
			}
			pl.refuseLostRule(s, d.Name, rule, fmt.Sprintf("%q: %s", renamed, action.Value))
		}
	}
}
