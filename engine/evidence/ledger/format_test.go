package ledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/evidence"
)

// testdata/v1 is a state directory in format version 1, with its checkpoint and
// its exports. Every release must read it, so it is never made again.
func versionOne(t *testing.T) *Ledger {
	if native.Uint16([]byte{1, 0}) != 1 {
		t.Skip("a database has the byte order of its machine")
	}
	l := &Ledger{&evidence.Store{Dir: t.TempDir()}}
	must(t, os.CopyFS(l.store.Dir, os.DirFS(filepath.Join("testdata", "v1"))))
	return l
}

func TestVersionOneIsRead(t *testing.T) {
	t.Parallel()
	l := versionOne(t)
	heads, err := ReadCheckpoints(filepath.Join(l.store.Dir, "checkpoint.txt"), "")
	must(t, err)
	export, intact := readFile(t, filepath.Join(l.store.Dir, "ledger.jsonl")), fmt.Sprintf("intact to %d.", heads[0].Seq)
	wantText(t, "the export", verdict(VerifyExport(bytes.NewReader(export), heads...)), intact)
	wantText(t, "the database", verdict(l.Verify(t.Context(), heads...)), intact)
	wantText(t, "the database's export", string(exported(t, l)), string(export))

	r, err := l.Find(t.Context(), "last")
	must(t, err)
	var spans strings.Builder
	must(t, r.Export(t.Context(), &spans))
	wantText(t, "the run's export", spans.String(), string(readFile(t, filepath.Join(l.store.Dir, "spans.jsonl"))))
	wantText(t, "the journal alone", verdict(VerifyExport(bytes.NewReader(readFile(t, l.store.JournalPath(r.ID))))),
		"intact")

	must(t, l.store.Append(t.Context(), evidence.Action{}))
	wantText(t, "the database, carried on", verdict(l.Verify(t.Context(), heads...)),
		fmt.Sprintf("intact to %d.", heads[0].Seq+1))
}

func TestTheMembersOfSpansAreDocumented(t *testing.T) {
	t.Parallel()
	doc := string(readFile(t, filepath.Join("..", "..", "..", "docs", "runs.md")))
	_, doc, _ = strings.Cut(doc, "## Spans")
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Event]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(doc, "`"+name+"`") {
			t.Errorf("docs/runs.md does not name %q", name)
		}
	}
	for line := range bytes.Lines(readFile(t, filepath.Join("testdata", "v1", "spans.jsonl"))) {
		var span map[string]any
		must(t, json.Unmarshal(line, &span))
		rows := regexp.MustCompile(fmt.Sprintf("(?m)^\\| (all|[^|]*`%s`[^|]*) \\|.*", span["kind"])).FindAllString(doc, -1)
		for name := range span {
			wantText(t, fmt.Sprint("the members of ", span["kind"]), strings.Join(rows, "\n"), "`"+name+"`")
		}
	}
}
