// Package clients knows where each MCP client keeps its servers, and how it spells a launch.
package clients

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Client is where one MCP client keeps its servers, and how it reads them.
// The path of a file chooses the client, never its content: the key "mcp"
// alone means four things.
type Client struct {
	project []string // globs, from the root
	user    []string // how the paths of its user-level files end
	// roots are the paths of keys that hold a map of servers.
	roots  [][]string
	Syntax vars.Syntax
	// Off reports whether this client leaves a server unstarted. A switch
	// that it does not know must not hide the server from Sentinel.
	Off func(name string, entry document.Node) bool
	// more finds the servers that roots cannot describe.
	more func(top document.Node, projectRoot string) []Named
	// uses are the other paths of keys that are read; "*" is any key.
	uses [][]string
}

// Named is a server's entry under its name.
type Named struct {
	Name  string
	Entry document.Node
}

var mcpServers = [][]string{{"mcpServers"}}

// Clients is in order of precedence: the first to declare a name keeps it unqualified.
var Clients = []*Client{
	{project: []string{".mcp.json", ".github/mcp.json"}, user: []string{".copilot/mcp-config.json", "managed-mcp.json"}, roots: mcpServers, Syntax: vars.Claude, more: rootless, uses: [][]string{{"*"}}},
	{user: []string{".claude.json"}, roots: mcpServers, Syntax: vars.Claude, more: localScope, uses: [][]string{{"projects", "*", "mcpServers"}}},
	{user: []string{"claude_desktop_config.json"}, roots: mcpServers, Syntax: vars.Plain},
	{project: []string{".vscode/mcp.json"}, user: []string{"User/mcp.json"}, roots: [][]string{{"servers"}}, Syntax: vars.VSCode},
	{project: []string{".vscode/settings.json"}, user: []string{"User/settings.json"}, roots: [][]string{{"mcp", "servers"}, {"mcp.servers"}}, Syntax: vars.VSCode},
	{project: []string{"*.code-workspace"}, roots: [][]string{{"settings", "mcp", "servers"}, {"settings", "mcp.servers"}}, Syntax: vars.VSCode},
	{project: []string{".devcontainer/devcontainer.json", ".devcontainer/*/devcontainer.json", ".devcontainer.json"}, roots: [][]string{{"customizations", "vscode", "mcp", "servers"}}, Syntax: vars.VSCode},
	{project: []string{".cursor/mcp.json"}, roots: mcpServers, Syntax: vars.Editor},
	{project: []string{".devin/mcp_config.json"}, user: []string{"windsurf/mcp_config.json"}, roots: mcpServers, Syntax: vars.Editor},
	Gemini,
	Codex,
	{project: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}, Syntax: vars.Opencode, Off: eitherSwitch, more: opencodeServers, uses: [][]string{{"mcp"}}},
	{project: []string{".zed/settings.json"}, user: []string{"zed/settings.json", "Zed/settings.json"}, roots: [][]string{{"context_servers"}}, Syntax: vars.Plain, Off: notEnabled},
	{project: []string{".roo/mcp.json"}, user: []string{"mcp_settings.json", "cline_mcp_settings.json"}, roots: mcpServers, Syntax: vars.Editor, Off: disabled},
	{project: []string{".kiro/settings/mcp.json"}, roots: mcpServers, Syntax: vars.Claude, Off: disabled},
	{project: []string{".amazonq/mcp.json", ".amazonq/default.json"}, user: []string{"amazonq/mcp.json", "amazonq/default.json"}, roots: mcpServers, Syntax: vars.Editor},
	{project: []string{".continue/mcpServers/*.json", ".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml"}, user: []string{".continue/config.yaml"}, roots: mcpServers, Syntax: vars.Plain},
	{user: []string{"goose/config.yaml"}, Syntax: vars.Plain, Off: notEnabled, more: gooseExtensions},
}

// The clients that need something of their own.
var (
	Gemini = &Client{project: []string{".gemini/settings.json"}, roots: mcpServers, Syntax: vars.Gemini, Off: geminiExcludes, more: geminiCommand, uses: [][]string{{"mcp"}}}
	Codex  = &Client{project: []string{".codex/config.toml"}, roots: [][]string{{"mcp_servers"}}, Syntax: vars.Plain, Off: notEnabled}
	// unknown reads a file at a path that no client uses.
	unknown  = &Client{roots: [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"context_servers"}}, Syntax: vars.Own}
	Sentinel = &Client{Syntax: vars.Own, Off: disabled}
)

// FilesIn returns the configs of this client that a project has.
func (c *Client) FilesIn(dir string) (files []string) {
	for _, pattern := range c.project {
		if !strings.Contains(pattern, "*") {
			if parent, err := os.Stat(filepath.Join(dir, path.Dir(pattern))); err == nil && parent.IsDir() && textfile.Exists(filepath.Join(dir, pattern)) {
				files = append(files, filepath.Join(dir, pattern))
			}
			continue
		}
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			files = append(files, filepath.Join(dir, match))
		}
	}
	return files
}

// ReadWith reports whether the client that reads file always reads other too.
func ReadWith(file, other string) bool {
	return ClientOf(file).Syntax == vars.VSCode && path.Dir(other) == ".vscode" ||
		path.Dir(file) == ".continue/mcpServers" && path.Dir(other) == path.Dir(file)
}

// ClientOf returns the client that reads a file.
func ClientOf(file string) *Client {
	segments := strings.Split(filepath.ToSlash(file), "/")
	for _, c := range Clients {
		for _, pattern := range slices.Concat(c.project, c.user) {
			end := segments[max(0, len(segments)-1-strings.Count(pattern, "/")):]
			if matched, _ := path.Match(pattern, path.Join(end...)); matched {
				return c
			}
		}
	}
	if filepath.Ext(file) == ".toml" {
		return Codex
	}
	return unknown
}

// Wanted returns the paths of keys that are read in this client's files.
func (c *Client) Wanted() [][]string {
	paths := slices.Concat(c.roots, c.uses)
	for _, root := range c.roots {
		paths = append(paths, inputsBeside(root))
	}
	return paths
}

// inputsBeside returns where VS Code declares the inputs of the servers at root.
func inputsBeside(root []string) []string {
	last := len(root) - 1
	if root[last] == "mcp.servers" {
		return append(root[:last:last], "mcp.inputs")
	}
	return append(root[:last:last], "inputs")
}

// Entries returns the servers in one of this client's files.
func (c *Client) Entries(top document.Node, projectRoot string) (all []Named) {
	if c.more != nil {
		all = c.more(top, projectRoot)
	}
	for _, root := range c.roots {
		servers := top
		for _, key := range root {
			servers.Expect(tree.Object, "a map of names to values")
			servers = servers.Get(key)
		}
		all = append(all, EntriesOf(servers)...)
	}
	return all
}

// EntriesOf reads a map of servers, or Continue's list of them.
func EntriesOf(servers document.Node) (all []Named) {
	if servers.Value.Kind() == tree.Array {
		taken := map[string]bool{"": true}
		for _, entry := range servers.Items() {
			name := entry.Get("name").Text()
			if taken[name] {
				entry.Failf("each server in a list needs a name of its own")
			}
			all, taken[name] = append(all, Named{name, entry}), true
		}
		return all
	}
	for name, entry := range servers.Members() {
		// People write comments as members with a string value.
		if entry.Value.Kind() != tree.String || !strings.ContainsAny(name[:min(1, len(name))], "/_$#") {
			entry.Expect(tree.Object, "a map of names to values")
			all = append(all, Named{name, entry})
		}
	}
	return all
}

// wrapsServers tells a key that holds servers from a server of that name.
func wrapsServers(n document.Node) bool {
	return n.Value.Kind() == tree.Object &&
		!slices.ContainsFunc(n.Value.Members(), func(m tree.Member) bool { return m.Value.Kind() != tree.Object })
}

func rootless(top document.Node, _ string) (all []Named) {
	if top.Get("mcpServers").Value != nil {
		return nil
	}
	for name, entry := range top.Members() {
		if name == "servers" && wrapsServers(entry) {
			all = append(all, EntriesOf(entry)...)
		} else if entry.Value.Kind() == tree.Object {
			all = append(all, Named{name, entry})
		}
	}
	return all
}

// localScope finds the servers that ~/.claude.json keeps for this project alone.
func localScope(top document.Node, projectRoot string) (all []Named) {
	here, _ := os.Stat(projectRoot)
	for dir, settings := range top.Get("projects").Members() {
		if there, err := os.Stat(dir); err == nil && os.SameFile(here, there) {
			all = append(all, EntriesOf(settings.Get("mcpServers"))...)
		}
	}
	return all
}

func opencodeServers(top document.Node, _ string) (all []Named) {
	for name, entry := range top.Get("mcp").Members() {
		isSetting := name == "timeout" && !entry.Get("type").IsSet()
		if name == "servers" && wrapsServers(entry) {
			all = append(all, EntriesOf(entry)...)
		} else if !isSetting {
			all = append(all, Named{name, entry})
		}
	}
	return all
}

// geminiCommand finds the command line that Gemini runs as a server called "mcp".
func geminiCommand(top document.Node, _ string) []Named {
	line := top.Get("mcp", "serverCommand")
	if line.Text() == "" {
		return nil
	}
	line.Value = tree.NewObject(tree.Member{Name: "command", Value: line.Value})
	return []Named{{"mcp", line}}
}

func gooseExtensions(top document.Node, _ string) []Named {
	return slices.DeleteFunc(EntriesOf(top.Get("extensions")), func(n Named) bool {
		kind := n.Entry.Get("type").Text()
		return kind == "builtin" || kind == "platform"
	})
}

func disabled(_ string, entry document.Node) bool { return entry.Get("disabled").Bool(false) }

func notEnabled(_ string, entry document.Node) bool { return !entry.Get("enabled").Bool(true) }

// eitherSwitch serves opencode, whose second layout renamed the switch.
func eitherSwitch(name string, entry document.Node) bool {
	if entry.At.Parent() == "/mcp/servers" {
		return disabled(name, entry)
	}
	return notEnabled(name, entry)
}

func geminiExcludes(name string, entry document.Node) bool {
	switches := entry.Root().Get("mcp")
	allowed := switches.Get("allowed").Texts()
	return slices.Contains(switches.Get("excluded").Texts(), name) || len(allowed) > 0 && !slices.Contains(allowed, name)
}
