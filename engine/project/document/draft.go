package document

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Draft is a config that is being edited in memory. The methods in edit.go change one member each, and
// those in splice.go change its parts. An edit that fails is reported by [Draft.Content].
type Draft struct {
	Name     string // relative to the project's root
	Path     string // with links resolved, so that writing the file keeps a link to it
	Original []byte // nil if there is no file
	// Text has no byte order mark, and no carriage returns if every line of the file has one.
	// What one checkout cuts, another with other line ends may then paste.
	Text string

	format       format
	wanted       [][]string
	originalText string
	crlf         bool  // the carriage returns were taken out of Text
	err          error // of the first edit that failed
}

// Open returns the draft of a file, which need not exist. wanted is as for [Parse].
func Open(root, name string, wanted [][]string) (*Draft, error) {
	d := &Draft{Name: name, Path: filepath.Join(root, name), format: formatOf(name), wanted: wanted}
	path, err := filepath.EvalSymlinks(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	d.Path = path
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return d, d.Load(content)
}

// Load starts the draft again, as if its file had this content.
func (d *Draft) Load(content []byte) error {
	text, err := textfile.Encoding(content).NewDecoder().String(string(content))
	if err != nil {
		return err
	}
	d.crlf = usesCRLF(text)
	if d.crlf {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	d.Original = content
	d.Text = text
	d.originalText = text
	return nil
}

// usesCRLF reports whether every line of text ends in CRLF. A later draft of the edited file
// must get the same answer, so one of the line ends must be where no cut can take it.
func usesCRLF(text string) bool {
	hasLastingLineEnd := strings.HasSuffix(text, "\n") || strings.HasPrefix(text, "{\r\n")
	return hasLastingLineEnd && strings.Count(text, "\n") == strings.Count(text, "\r\n")
}

// Content returns the bytes to write, in the file's own encoding and line ends.
// It returns nil if nothing is left of the file.
func (d *Draft) Content() ([]byte, error) {
	switch {
	case d.err != nil:
		return nil, d.err
	case !d.Changed():
		return d.Original, nil
	case strings.TrimSpace(d.Text) == "":
		return nil, nil
	}
	text := d.Text
	if d.crlf {
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}
	return textfile.Encoding(d.Original).NewEncoder().Bytes([]byte(text))
}

// Err returns the error of the first edit that failed.
func (d *Draft) Err() error { return d.err }

// Changed reports whether the text has been edited.
func (d *Draft) Changed() bool { return d.Text != d.originalText }

// Root parses the text as it is now. If that fails, the root is absent, and [Draft.Content] returns the error.
func (d *Draft) Root() Node {
	root, err := Parse([]byte(d.Text), d.Name, d.wanted)
	if err != nil {
		d.fail(err)
		return Node{doc: new(document)}
	}
	return root
}

func (d *Draft) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// find returns the outline that holds a member, and the member's index in it or -1.
func (d *Draft) find(at tree.Pointer) (outline, int) {
	o, _ := d.format.outline(d.Text, at.Parent())
	return o, o.index(at.Last())
}

// Has reports whether a member is there, and can be edited in place.
func (d *Draft) Has(at tree.Pointer) bool {
	_, i := d.find(at)
	return i >= 0
}

// CanHold reports whether the map or list that would hold a member is there, and can be edited in place.
func (d *Draft) CanHold(at tree.Pointer) bool {
	_, ok := d.format.outline(d.Text, at.Parent())
	return ok || d.isEmptiedList(at.Parent())
}
