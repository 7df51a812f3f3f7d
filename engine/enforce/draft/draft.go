package draft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Tool is a locked tool, under the name that the agent sees.
type Tool struct {
	Name, Server string
	Definition   *tree.Value
}

// Shape returns the arguments that the tool declares.
func (t Tool) Shape() *policy.Shape { return policy.ShapeOf(t.Definition.Get("inputSchema")) }

// conditions goes by the server's own name for the tool, since a prefix says nothing of what the tool does.
func (t Tool) conditions() map[string]string {
	return conditions(cmp.Or(t.Definition.Get("name").Text(), t.Name), t.Definition)
}

// Entry returns what a draft says of the tool.
func (t Tool) Entry() *policy.Tool {
	entry := new(policy.Tool)
	conditions := t.conditions()
	var source []tree.Member
	for _, id := range slices.Sorted(maps.Keys(conditions)) {
		condition, _ := policy.Compile(conditions[id], nil) // join has compiled it before
		entry.Rules = append(entry.Rules, policy.Rule{ID: id, If: condition, Ask: true, IfTainted: true})
		source = append(source, tree.Member{Name: id, Value: tree.NewString(conditions[id])})
	}
	entry.Drafted = tree.NewObject().With("ask_if_tainted", tree.NewObject(source...)).Append(nil)
	return entry
}

// Channels are those that a draft leaves open to a tainted conversation. The user chooses prompts and completions,
// and clients ask before they sample. A resource's URI outside an approved template could carry data to any host.
var Channels = []policy.Channel{policy.Templates, policy.Prompts, policy.Completions, policy.Sampling}

// ChannelsYAML returns the line of a sentinel.yaml that allows the [Channels].
func ChannelsYAML() string {
	var names []string
	for _, channel := range Channels {
		names = append(names, string(channel))
	}
	return "allow_tainted: [" + strings.Join(names, ", ") + "]\n"
}

const preamble = `# This is the default policy, written out. It goes by each tool's name, annotations and parameters.
# - The proxy denies a tool that is not named here.
# - "ask_if_tainted" puts a call to a person if the agent has read untrusted content and a condition holds.
# - Add "trusted_output: true" to a tool only if no outsider can write to what it returns.
tools:
`

// YAML returns the entries of some tools, as the "tools" of a sentinel.yaml.
func YAML(tools []Tool) string {
	owners := map[string]int{}
	for _, t := range tools {
		owners[t.Name]++
	}
	tools = slices.Clone(tools)
	slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Server, b.Server) })

	var b strings.Builder
	b.WriteString(preamble)
	for i, t := range tools {
		if i == 0 || t.Server != tools[i-1].Server {
			fmt.Fprintf(&b, "  # %s\n", yamlKey(t.Server))
		}
		key := t.Name
		if owners[key] > 1 || strings.Contains(key, "/") {
			key = policy.QualifiedName(t.Server, t.Name)
		}
		b.WriteString("  " + yamlKey(key) + ":" + entryYAML(t.conditions()))
	}
	return b.String()
}

// entryYAML returns a tool's entry. One with a single short rule takes one line.
func entryYAML(conditions map[string]string) string {
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(conditions)) {
		condition := conditions[id]
		if len(conditions) == 1 && plainKey.MatchString(condition) {
			return fmt.Sprintf(" {ask_if_tainted: {%s: %s}}\n", id, condition)
		}
		if !plainCondition.MatchString(condition) {
			condition = strconv.QuoteToASCII(condition)
		}
		lines = append(lines, fmt.Sprintf("      %s: %s\n", id, condition))
	}
	if lines == nil {
		return " {}\n"
	}
	return "\n    ask_if_tainted:\n" + strings.Join(lines, "")
}

var (
	plainKey       = lazyregexp.New(`^[A-Za-z_][\w./-]*$`)
	plainCondition = lazyregexp.New(`^[a-z][\w ./(),"\[\]-]*$`)
	yamlKeyword    = lazyregexp.New(`(?i)^(?:null|true|false)$`)
)

// yamlKey quotes a name unless YAML would read it as that text.
func yamlKey(name string) string {
	if plainKey.MatchString(name) && !yamlKeyword.MatchString(name) {
		return name
	}
	return strconv.QuoteToASCII(name)
}
