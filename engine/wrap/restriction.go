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
	"github.com/sentinel/sentinel/engine/project/document"
)

// A client knows a tool by the name of its server, which the proxy hides. So a
// setting that restricts such a tool needs a twin under the proxy's name.

// notInToolNames is what clients replace when they build a tool's name from its server's.
var notInToolNames = regexp.MustCompile(`[^\w-]`)

// twin respells the rules of one client that are about one server.
type twin struct {
	*project.Server
	naming           *regexp.Regexp // its groups are what comes before and after the server's name
	proxy, separator string
}

func twinOf(s *project.Server, proxy, before, separator string) twin {
	names := regexp.QuoteMeta(s.Name) + "|" + notInToolNames.ReplaceAllString(s.Name, "_")
	return twin{s, regexp.MustCompile(`(` + before + `)(?:` + names + `)(` + separator + `|[^\w-]|$)`), proxy, separator}
}

// of returns the rule that says the same behind the proxy, and "" if none is needed.
func (t twin) of(rule string) string {
	m := t.naming.FindStringSubmatchIndex(rule)
	if m == nil {
		return ""
	}
	rest := rule[m[4]:]
	if tool, ok := strings.CutPrefix(rest, t.separator); ok {
		if tool != "" && !notInToolNames.MatchString(tool) && !t.Exposure.Serves(tool) {
			return ""
		}
		rest = t.separator + t.Exposure.Prefix + tool
	}
	return rule[:m[3]] + t.proxy + rest
}

func (w *wrapping) needTwin(s *project.Server, file, rule, twin string) {
	w.refuse(s, fmt.Sprintf("%s restricts %s, which would no longer match", file, rule), "add "+twin+" beside it")
}

// checkClaude refuses a server that Claude Code's settings switch off, restrict or guard with a hook.
func (w *wrapping) checkClaude(s *project.Server, proxy string) {
	const group = `(?:\((?:\?:)?(?:[\w-]+\|)*)?` // a matcher may say mcp__(a|b)__
	t := twinOf(s, proxy, "mcp__"+group, "__")
	viaProxy := twinOf(&project.Server{Name: proxy}, proxy, "mcp__"+group, "__").naming
	for _, file := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		top, err := w.ReadDocument(filepath.Join(w.Root, file), file, [][]string{{"disabledMcpjsonServers"}, {"permissions"}, {"hooks"}})
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) { // Claude Code may be more lenient
				w.refuse(s, fmt.Sprintf("its restrictions cannot be checked: %v", err), "mend "+file)
			}
			continue
		}
		if slices.Contains(top.Get("disabledMcpjsonServers").Texts(), s.Name) {
			w.refuse(s, file+" switches it off, but Claude Code would reach it through the proxy", "remove it from that list, or from "+s.Sources[0].File)
		}
		var asStrict []string
		for _, list := range []string{"deny", "ask"} {
			rules := top.Get("permissions", list).Texts()
			asStrict = append(asStrict, rules...)
			for _, rule := range rules {
				if twin := t.of(rule); twin != "" && !slices.Contains(asStrict, twin) {
					w.needTwin(s, file, rule, twin)
				}
			}
		}
		for event, groups := range top.Get("hooks").Members() {
			var matchers []string
			for _, group := range groups.Items() {
				matchers = append(matchers, group.Get("matcher").Text())
			}
			for _, matcher := range matchers {
				if twin := t.of(matcher); twin != "" && !viaProxy.MatchString(matcher) && !slices.Contains(matchers, twin) {
					w.refuse(s, fmt.Sprintf("%s has a %s hook for %s, which would no longer match", file, event, matcher), "add |"+twin+" to its matcher")
				}
			}
		}
	}
}

// checkOpencode refuses a server whose tools opencode withholds or asks about, for all agents or for one.
func (w *wrapping) checkOpencode(s *project.Server, d *document.Draft, proxy string) {
	top, err := document.Parse([]byte(d.Text), d.Name, [][]string{{"tools"}, {"permission"}, {"agent"}})
	if err != nil {
		w.refuse(s, err.Error(), "mend the file")
		return
	}
	t, scopes := twinOf(s, proxy, "^", "_"), []document.Node{top}
	for _, agent := range top.Get("agent").Members() {
		scopes = append(scopes, agent)
	}
	for _, scope := range scopes {
		for _, rules := range []document.Node{scope.Get("tools"), scope.Get("permission")} {
			for rule, verdict := range rules.Members() {
				restricts := slices.Contains([]string{"false", `"deny"`, `"ask"`}, verdict.Value.String())
				// The name alone is that of a built-in tool.
				if twin := t.of(rule); restricts && twin != "" && twin != proxy && !rules.Get(twin).Value.Equal(verdict.Value) {
					w.needTwin(s, d.Name, rule, fmt.Sprintf("%q: %s", twin, verdict.Value))
				}
			}
		}
	}
}
