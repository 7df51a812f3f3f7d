package project

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// WrappedKey holds the edits that unwrap undoes, last first. They are in
// sentinel.yaml so that every clone has them.
const WrappedKey = "wrapped"

// Edit is one member that wrap added to a file, or cut from it.
type Edit struct {
	File string
	At   tree.Pointer
	// Cut is the text that was taken out, and after the member that it followed.
	Cut, After string
}

// Added reports whether the member was added, and not cut.
func (e Edit) Added() bool { return e.Cut == "" }

func (p *Project) readWrapped(list document.Node) {
	for _, n := range list.Items() {
		n.Only("file", "at", "after", "cut")
		e := Edit{n.Get("file").Text(), tree.Pointer(n.Get("at").Text()), n.Get("cut").Text(), n.Get("after").Text()}
		if e.File == "" || !strings.HasPrefix(string(e.At), "/") {
			n.Failf(`an item of %q needs a "file", and an "at" such as /mcpServers/notes`, WrappedKey)
			continue
		}
		p.Settings.Wrapped = append(p.Settings.Wrapped, e)
		if s := p.Server(e.At.Last()); s != nil && !e.Added() && clients.ForFile(e.File).Syntax == vars.Claude {
			s.wasClaudes = true
		}
	}
}

// WriteWrapped puts the edits into sentinel.yaml, in place of those that it has.
func WriteWrapped(settings *document.Draft, edits []Edit) {
	var items []*tree.Value
	for _, e := range edits {
		item := tree.NewObject()
		for pair := range slices.Chunk([]string{"file", e.File, "at", string(e.At), "after", e.After, "cut", e.Cut}, 2) {
			if pair[1] != "" {
				item = item.With(pair[0], tree.NewString(pair[1]))
			}
		}
		items = append(items, item)
	}
	const at = "/" + WrappedKey
	if items == nil {
		settings.Set(at, nil)
		return
	}
	settings.Set(at, tree.NewArray(items...))
	settings.Text = strings.Replace(settings.Text, "\n"+WrappedKey+":\n", "\n"+WrappedKey+`: # what "sentinel unwrap" undoes`+"\n", 1)
}
