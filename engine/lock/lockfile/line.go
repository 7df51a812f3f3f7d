package lockfile

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// lineIndex locates items in the text of a lock. It describes the file itself, whose order is not that of Lock.Servers
// once a merge has moved an item or a caller has changed an entry.
type lineIndex struct {
	file  storedLock
	lines map[string]int // by JSON pointer
}

func newLineIndex(text []byte) *lineIndex {
	const depthOfItemNames = 5 // /servers/notes/tools/0/name
	index := &lineIndex{lines: textfile.Lines(text, depthOfItemNames)}
	_ = json.Unmarshal(text, &index.file) // fails only for a lock that has no file yet
	return index
}

// Line returns the line of the file that names the item in which a finding's path lies. For an item that is not locked,
// it returns the line of the item's list, or of the server.
func (l *Lock) Line(server, path string) int {
	if l.index == nil {
		l.index = newLineIndex(l.text)
	}
	at := l.index.pointerTo(server, path)
	for at != "" && l.index.lines[string(at)] == 0 {
		at = at.Parent()
	}
	return max(1, l.index.lines[string(at)])
}

// pointerTo turns a finding's path, such as /tools/add/description, into a pointer into the file, such as
// /servers/notes/tools/0/name.
func (x *lineIndex) pointerTo(server, path string) tree.Pointer {
	at := tree.Pointer("/servers").Child(server)
	tokens := tree.Pointer(path).Tokens()
	if len(tokens) == 0 {
		return at
	}
	at = at.Child(tokens[0])
	entry := x.file.Servers[server]
	list := entry.lists()[surface.Kind(tokens[0])]
	if list == nil || len(tokens) == 1 {
		return at
	}
	i := slices.IndexFunc(*list, func(item storedItem) bool { return item.Name == tokens[1] })
	if i < 0 {
		return at
	}
	return at.Index(i).Child("name")
}
