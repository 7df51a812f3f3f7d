package project

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/document"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// wrappedKey holds the edits that unwrap undoes, last first. They are in
// sentinel.yaml so that every clone has them.
const wrappedKey = "wrapped"

// edit is one member that wrap added to a file, or cut from it.
type edit struct {
	file string
	at   tree.Pointer
	// cut is the text that was taken out, and after the member that it followed.
	cut, after string
}

func (e edit) added() bool { return e.cut == "" }

func (p *Project) readWrapped(list document.Node) {
	for _, n := range list.Items() {
		n.Only("file", "at", "after", "cut")
		e := edit{n.Get("file").Text(), tree.Pointer(n.Get("at").Text()), n.Get("cut").Text(), n.Get("after").Text()}
		if e.file == "" || !strings.HasPrefix(string(e.at), "/") {
			n.Failf(`an item of %q needs a "file", and an "at" such as /mcpServers/notes`, wrappedKey)
			continue
		}
		p.Settings.wrapped = append(p.Settings.wrapped, e)
		if s := p.Server(e.at.Last()); s != nil && !e.added() && clientOf(e.file).syntax == claudeSyntax {
			s.wasClaudes = true
		}
	}
}

func writeWrapped(settings *document.Draft, edits []edit) {
	var items []*tree.Value
	for _, e := range edits {
		item := tree.NewObject()
		for pair := range slices.Chunk([]string{"file", e.file, "at", string(e.at), "after", e.after, "cut", e.cut}, 2) {
			if pair[1] != "" {
				item = item.With(pair[0], tree.NewString(pair[1]))
			}
		}
		items = append(items, item)
	}
	const at = "/" + wrappedKey
	if items == nil {
		settings.Set(at, nil)
		return
	}
	settings.Set(at, tree.NewArray(items...))
	settings.Text = strings.Replace(settings.Text, "\n"+wrappedKey+":\n", "\n"+wrappedKey+`: # what "sentinel unwrap" undoes`+"\n", 1)
}
