package document

import (
	"bytes"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// HiddenPrefix stands before the key of a member that is hidden from the client, as [Parse] returns it.
//
// JSON and YAML have it so in the file too. Codex warns of a key that it does
// not know, so in TOML each line of the member is made a comment, by hiddenMark.
const HiddenPrefix = "sentinel_"

const hiddenMark = "#sentinel: "

var hiddenLine = lazyregexp.New(`(?m)^` + hiddenMark)

// addHidden adds to each server of a TOML file the members that its marked comments hold.
// Since they get the prefix, a comment cannot change anything that the client reads.
func (d *document) addHidden(text []byte) error {
	if !bytes.Contains(text, []byte("\n"+hiddenMark)) {
		return nil
	}
	revealed := &document{lines: map[tree.Pointer]int{}}
	if err := revealed.parseTOML(hiddenLine.ReplaceAll(text, nil)); err != nil {
		return err
	}
	servers := d.value.Get("mcp_servers")
	for _, server := range servers.Members() {
		entry := server.Value
		for _, m := range revealed.value.Get("mcp_servers").Get(server.Name).Members() {
			if entry.Kind() == tree.Object && server.Value.Get(m.Name) == nil {
				entry = entry.With(HiddenPrefix+m.Name, m.Value)
			}
		}
		servers = servers.With(server.Name, entry)
	}
	d.value = d.value.With("mcp_servers", servers)
	return nil
}

// Hide keeps a member of a server's entry from the client.
func (d *Draft) Hide(at tree.Pointer) {
	parent, _ := d.editable(at.Parent())
	if d.format != tomlFormat || parent.flow {
		d.Rename(at, HiddenPrefix+at.Last())
		return
	}
	lines := strings.Split(d.Text, "\n")
	for i := range linesOf(d.Text, parent.member(at.Last())) {
		lines[i] = hiddenMark + lines[i]
	}
	d.Text = strings.Join(lines, "\n")
}

// Reveal undoes [Draft.Hide].
func (d *Draft) Reveal(at tree.Pointer) {
	if renamed := at.Parent().Child(HiddenPrefix + at.Last()); d.span(renamed) != nil {
		d.Rename(renamed, at.Last())
		return
	}
	revealed := Draft{Text: hiddenLine.ReplaceAllString(d.Text, ""), format: d.format}
	lines := strings.Split(d.Text, "\n")
	for i := range linesOf(revealed.Text, revealed.span(at)) {
		lines[i] = strings.TrimPrefix(lines[i], hiddenMark)
	}
	d.Text = strings.Join(lines, "\n")
}

// linesOf returns the indexes of the lines that a member of a TOML table takes up. s may be nil.
func linesOf(text string, s *span) map[int]bool {
	lines := map[int]bool{}
	lineOf := func(offset int) int { return strings.Count(text[:offset], "\n") }
	var add func(s *span)
	add = func(s *span) {
		for _, key := range s.keys {
			lines[lineOf(key[0])] = true
		}
		for i := lineOf(s.value); s.end > 0 && i <= lineOf(s.end); i++ {
			lines[i] = true
		}
		for _, m := range s.members {
			add(m)
		}
	}
	if s != nil {
		add(s)
	}
	return lines
}
