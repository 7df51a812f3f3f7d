package wire

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAHugeLineIsRefusedAtOnceAndThenUnderItsID(t *testing.T) {
	t.Parallel()
	parts, megabyte := []io.Reader{strings.NewReader(`{"method":"m","params":{"x":"`)}, strings.Repeat("x", 1<<20)
	for range 4*MaxMessage>>20 + 1 {
		parts = append(parts, strings.NewReader(megabyte))
	}
	lines := NewLineReader(io.MultiReader(append(parts, strings.NewReader(`"},"id":7}`+"\nnext\n"))...))
	for _, id := range []string{"", "7"} {
		_, err := lines.Next()
		if u, ok := errors.AsType[*UnreadableError](err); !ok || !errors.Is(err, ErrTooLarge) || string(u.ID) != id {
			t.Fatalf("got %#v, want a refusal under the id %q", err, id)
		}
	}
	if line, err := lines.Next(); string(line) != "next" {
		t.Errorf("got %q and %v, want the next line", line, err)
	}
}
