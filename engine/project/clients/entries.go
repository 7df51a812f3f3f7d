package clients

import (
	"os"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Entry is what a config says about one server.
type Entry struct {
	Name string
	Node document.Node
}

// Entries returns the servers in one of the client's files.
func (c *Client) Entries(root document.Node, projectRoot string) []Entry {
	var entries []Entry
	if c.findMore != nil {
		entries = c.findMore(root, projectRoot)
	}
	for _, keys := range c.serverKeys {
		servers := root
		for _, key := range keys {
			servers.Expect(tree.Object, "a map of names to values")
			servers = servers.Get(key)
		}
		entries = append(entries, EntriesIn(servers)...)
	}
	return entries
}

// EntriesIn reads a map of servers, or a list of them as Continue has.
func EntriesIn(servers document.Node) []Entry {
	if servers.Value.Kind() == tree.Array {
		return entriesInList(servers)
	}
	var entries []Entry
	for name, node := range servers.Members() {
		if isCommentKey(name) && node.Value.Kind() == tree.String {
			continue
		}
		node.Expect(tree.Object, "a map of names to values")
		entries = append(entries, Entry{name, node})
	}
	return entries
}

// isCommentKey reports whether a key looks like those that people use for comments in JSON, such as "//" or "_note".
func isCommentKey(key string) bool { return strings.IndexAny(key, "/_$#") == 0 }

func entriesInList(servers document.Node) []Entry {
	var entries []Entry
	seen := map[string]bool{}
	for _, node := range servers.Items() {
		name := node.Get("name").Text()
		if name == "" || seen[name] {
			node.Failf("each server in a list needs a name of its own")
		}
		seen[name] = true
		entries = append(entries, Entry{name, node})
	}
	return entries
}

// The functions below are values of Client.findMore.

// topLevelServers finds the servers of a file without "mcpServers": at its top level, or under "servers".
func topLevelServers(root document.Node, _ string) []Entry {
	if root.Get("mcpServers").Value != nil {
		return nil
	}
	var entries []Entry
	for name, node := range root.Members() {
		if isServersKey(name, node) {
			entries = append(entries, EntriesIn(node)...)
		} else if node.Value.Kind() == tree.Object {
			entries = append(entries, Entry{name, node})
		}
	}
	return entries
}

// isServersKey tells a key "servers" that holds servers from a server of that name.
func isServersKey(name string, node document.Node) bool {
	isNoObject := func(m tree.Member) bool { return m.Value.Kind() != tree.Object }
	return name == "servers" && node.Value.Kind() == tree.Object &&
		!slices.ContainsFunc(node.Value.Members(), isNoObject)
}

// claudeLocalScope finds the servers that ~/.claude.json keeps for this project alone.
func claudeLocalScope(root document.Node, projectRoot string) []Entry {
	var entries []Entry
	here, _ := os.Stat(projectRoot)
	for dir, settings := range root.Get("projects").Members() {
		if there, err := os.Stat(dir); err == nil && os.SameFile(here, there) {
			entries = append(entries, EntriesIn(settings.Get("mcpServers"))...)
		}
	}
	return entries
}

// opencodeServers reads both of opencode's layouts: servers under "mcp", and under "servers" in "mcp".
func opencodeServers(root document.Node, _ string) []Entry {
	var entries []Entry
	for name, node := range root.Get("mcp").Members() {
		isSetting := name == "timeout" && !node.Get("type").IsSet()
		if isServersKey(name, node) {
			entries = append(entries, EntriesIn(node)...)
		} else if !isSetting {
			entries = append(entries, Entry{name, node})
		}
	}
	return entries
}

// geminiServerCommand finds the command line that Gemini CLI runs as a server called "mcp".
func geminiServerCommand(root document.Node, _ string) []Entry {
	node := root.Get("mcp", "serverCommand")
	if node.Text() == "" {
		return nil
	}
	node.Value = tree.NewObject(tree.Member{Name: "command", Value: node.Value})
	return []Entry{{"mcp", node}}
}

// gooseExtensions finds the extensions that are not a part of Goose itself.
func gooseExtensions(root document.Node, _ string) []Entry {
	var entries []Entry
	for _, e := range EntriesIn(root.Get("extensions")) {
		if kind := e.Node.Get("type").Text(); kind != "builtin" && kind != "platform" {
			entries = append(entries, e)
		}
	}
	return entries
}

// The functions below are values of Client.disables.

func disabledIsTrue(_ string, entry document.Node) bool { return entry.Get("disabled").Bool(false) }

func enabledIsFalse(_ string, entry document.Node) bool { return !entry.Get("enabled").Bool(true) }

// opencodeDisables reads the switch of the entry's layout: the second layout renamed it.
func opencodeDisables(name string, entry document.Node) bool {
	if entry.At.Parent() == "/mcp/servers" {
		return disabledIsTrue(name, entry)
	}
	return enabledIsFalse(name, entry)
}

// geminiExcludes reads the lists "allowed" and "excluded", which are outside the entry.
func geminiExcludes(name string, entry document.Node) bool {
	lists := entry.Root().Get("mcp")
	allowed := lists.Get("allowed").Texts()
	excluded := lists.Get("excluded").Texts()
	return slices.Contains(excluded, name) || len(allowed) > 0 && !slices.Contains(allowed, name)
}
