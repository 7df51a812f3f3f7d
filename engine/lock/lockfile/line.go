package lockfile

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// index describes the file itself, whose order is not that of Lock.Servers
// once a merge has moved an item or a caller has changed an entry.
type index struct {
	file  file
	lines map[string]int
}

// Line returns the line of the file that names the item which path lies in.
// For an item that is not locked, it is the line of its list or its server.
func (l *Lock) Line(server, path string) int {
	if l.index == nil {
		const itemNames = 5 // /servers/notes/tools/0/name
		l.index = &index{lines: textfile.Lines(l.text, itemNames)}
		_ = json.Unmarshal(l.text, &l.index.file) // fails only for a lock that has no file yet
	}
	at := tree.Pointer("/servers").Child(server)
	if tokens := tree.Pointer(path).Tokens(); len(tokens) > 0 {
		at = at.Child(tokens[0])
		entry := l.index.file.Servers[server]
		if list := entry.lists()[surface.Kind(tokens[0])]; list != nil && len(tokens) > 1 {
			if i := slices.IndexFunc(*list, func(it item) bool { return it.Name == tokens[1] }); i >= 0 {
				at = at.Index(i).Child("name")
			}
		}
	}
	for at != "" && l.index.lines[string(at)] == 0 {
		at = at.Parent()
	}
	return max(1, l.index.lines[string(at)])
}
