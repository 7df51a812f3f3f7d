package replay_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/replay"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/state"
)

func TestVersionOneIsReplayed(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("a database has the byte order of its machine")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(os.CopyFS(dir, os.DirFS("../../evidence/ledger/testdata/v1")))
	l, err := ledger.Open(state.At(dir))
	must(err)
	run, err := l.Find(t.Context(), "last")
	must(err)
	decisions, err := replay.Run(t.Context(), run, "")
	must(err)
	var outcomes []string
	for _, d := range decisions {
		outcomes = append(outcomes, string(d.Was+"/"+d.Is))
	}
	if got, want := fmt.Sprint(outcomes), "[allow/allow allow/allow deny/deny]"; got != want {
		t.Errorf("the replay is %s, want %s", got, want)
	}
}
