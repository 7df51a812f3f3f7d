package evidence_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/state"
)

func TestARecordedOversizeDefinitionOpensAsAStandIn(t *testing.T) {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	whole, err := surface.ParseUnbounded([]byte(`{"instructions":"` + strings.Repeat("x", surface.MaxDefinition) + `"}`))
	if err != nil {
		t.Fatal(err)
	}
	store, err := evidence.Open(state.Open())
	if err != nil {
		t.Fatal(err)
	}
	if err := store.Append(t.Context(), evidence.Surface{Root: whole.Root(), Surface: whole}); err != nil {
		t.Fatal(err)
	}
	read, err := store.Surface(t.Context(), whole.Root())
	if err != nil || len(read.Items()) != 1 || !read.Items()[0].IsStandIn() {
		t.Errorf("got %d items and the error %v, want one stand-in", len(read.Items()), err)
	}
}
