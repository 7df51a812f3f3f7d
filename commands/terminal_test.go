package commands

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"testing"
)

func TestWithdrawnQuestionLeavesTheNextItsAnswer(t *testing.T) {
	input, keys := io.Pipe()
	q := prompter{input: bufio.NewReader(input)}
	withdrawn, cancel := context.WithCancel(t.Context())
	cancel()
	if answer, err := q.ask(withdrawn, "Address?"); err == nil {
		t.Fatalf("a withdrawn question got %q", answer)
	}
	fmt.Fprintln(keys, "y")
	keys.Close()
	if yes, err := q.confirm(t.Context(), "Approve?"); !yes || err != nil {
		t.Errorf("got %v, %v", yes, err)
	}
}
