package clients

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Client describes one kind of config file of an MCP client. The zero value of each field is the common case.
type Client struct {
	Name string

	// Where the files are.

	projectFiles []string // globs, relative to the project's root
	userFiles    []string // how the paths of user-level files end; these are read only if the user names them

	// Where the servers are in a file.

	serverKeys [][]string // paths of keys to a map of servers
	// findMore finds the servers that serverKeys cannot describe.
	findMore func(root document.Node, projectRoot string) []Entry
	// moreKeys are the paths of keys that findMore and disables read; "*" is any key.
	moreKeys [][]string

	// How an entry is read.

	Syntax vars.Syntax // of its variables
	// disables reports whether the client leaves a server unstarted. Only the client's
	// own switch counts: one that it ignores must not hide a server from Sentinel.
	disables       func(name string, entry document.Node) bool
	expandsTilde   bool // a leading ~ in a path is the home directory
	appendsToPath  bool // a PATH in "env" is added to the inherited one
	prefersHTTPURL bool // "httpUrl" wins over "url" and "type"
	readsSurface   bool // an entry may name a recorded surface

	// How an entry is written, by wrap and unwrap.

	localType, remoteType string // the "type" of a command and of a URL, if the client needs one
	envKey                string // if not "env"
	headersKey            string // if not "headers"
	commandIsList         bool   // "command" holds the arguments too
	ignoresCwd            bool
	readsEnvFile          bool
	readsHeadersHelper    bool
	// NamesVariables is set if the client takes the names of variables
	// in "env_vars", "env_http_headers" and "bearer_token_env_var".
	NamesVariables bool

	// How the client starts a server, and so the proxy.

	remoteOnlyKeys []string // the client refuses these beside a command
	NeedsDir       bool     // the client promises no working directory, so the proxy is given -C
	NeedsHome      bool     // the client does not pass on HOME, under which the state directory is
	WithholdsEnv   bool     // the client passes on only a short list of variables
	InContainer    bool     // the client starts servers in a container
}

// ForFile returns the client that reads a file. The path decides, never the content:
// the key "mcp" alone means four things.
func ForFile(file string) *Client {
	for _, c := range All {
		if c.reads(file) {
			return c
		}
	}
	if filepath.Ext(file) == ".toml" {
		return codex
	}
	return unknown
}

// reads reports whether the path of a file ends as one of the client's does.
func (c *Client) reads(file string) bool {
	segments := strings.Split(filepath.ToSlash(file), "/")
	for _, pattern := range slices.Concat(c.projectFiles, c.userFiles) {
		length := strings.Count(pattern, "/") + 1
		end := segments[max(0, len(segments)-length):]
		if matched, _ := path.Match(pattern, path.Join(end...)); matched {
			return true
		}
	}
	return false
}

// FilesIn returns the paths of the client's configs in the project at dir.
func (c *Client) FilesIn(dir string) []string {
	var files []string
	for _, pattern := range c.projectFiles {
		if strings.Contains(pattern, "*") {
			matches, _ := fs.Glob(os.DirFS(dir), pattern)
			for _, match := range matches {
				files = append(files, filepath.Join(dir, match))
			}
			continue
		}
		// Glob would pass over a file that cannot be reached, which must be an error when it is read.
		file := filepath.Join(dir, pattern)
		parent, err := os.Stat(filepath.Dir(file))
		if err == nil && parent.IsDir() && textfile.Exists(file) {
			files = append(files, file)
		}
	}
	return files
}

// WantedKeys returns the paths of keys that must be parsed in the client's files, for [document.Parse].
func (c *Client) WantedKeys() [][]string {
	paths := slices.Concat(c.serverKeys, c.moreKeys)
	for _, keys := range c.serverKeys {
		paths = append(paths, inputsBeside(keys))
	}
	return paths
}

// inputsBeside returns the path of keys at which VS Code declares the inputs of the servers at serverKeys.
func inputsBeside(serverKeys []string) []string {
	last := len(serverKeys) - 1
	key := "inputs"
	if serverKeys[last] == "mcp.servers" {
		key = "mcp.inputs"
	}
	return slices.Concat(serverKeys[:last], []string{key})
}

// Disables reports whether the client leaves a server unstarted.
func (c *Client) Disables(e Entry) bool { return c.disables != nil && c.disables(e.Name, e.Node) }
