package project

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// WrappedKey is the key of the edits by which an earlier release moved servers into sentinel.yaml. Unwrap undoes them.
const WrappedKey = "wrapped"

// Edit is one member that wrap added to a file, or cut from it.
type Edit struct {
	File  string
	At    tree.Pointer
	Cut   string // the text that was taken out
	After string // the name of the member that the text followed
}

// Added reports whether the member was added, and not cut.
func (e Edit) Added() bool { return e.Cut == "" }

// readWrapped reads the edits. The servers of sentinel.yaml must have been read already.
func (p *Project) readWrapped(list document.Node) {
	for _, n := range list.Items() {
		n.Only("file", "at", "after", "cut")
		e := Edit{
			File:  n.Get("file").Text(),
			At:    tree.Pointer(n.Get("at").Text()),
			Cut:   n.Get("cut").Text(),
			After: n.Get("after").Text(),
		}
		if e.File == "" || !strings.HasPrefix(string(e.At), "/") {
			n.Failf(`an item of %q needs a "file", and an "at" such as /mcpServers/notes`, WrappedKey)
			continue
		}
		p.Settings.Wrapped = append(p.Settings.Wrapped, e)
		if s := p.Server(e.At.Last()); s != nil && !e.Added() && clients.ForFile(e.File).Syntax == vars.Claude {
			s.wrappedFromClaude = true
		}
	}
}
