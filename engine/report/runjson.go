package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// WriteRunJSON writes {"run": ..., "spans": [...]} as WriteJSON would, one span at a time.
func WriteRunJSON(w io.Writer, r *ledger.Run, spans *ledger.Spans) error {
	return writeRunWithList(w, r, "spans", spans.All())
}

// WriteReplayJSON writes {"run": ..., "decisions": [...]} in the same way.
func WriteReplayJSON(w io.Writer, r *ledger.Run, decisions []ledger.Replayed) error {
	return writeRunWithList(w, r, "decisions", func(yield func(ledger.Replayed, error) bool) {
		for _, decision := range decisions {
			if !yield(decision, nil) {
				return
			}
		}
	})
}

func writeRunWithList[T any](w io.Writer, r *ledger.Run, name string, items iter.Seq2[T, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	write := func(before, indent string, value any) error {
		text, err := visible.JSON(value)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\n"+indent))
		_, _ = out.WriteString(before) // the next write returns the same error
		_, err = out.Write(text)
		return err
	}
	if err := write("{\n  \"run\": ", "  ", r); err != nil {
		return err
	}
	fmt.Fprintf(out, ",\n  %q: [", name)
	before, end := "\n    ", "]\n}\n"
	for item, err := range items {
		if err == nil {
			err = write(before, "    ", &item)
		}
		if err != nil {
			return err
		}
		before, end = ",\n    ", "\n  ]\n}\n"
	}
	_, _ = out.WriteString(end)
	return out.Flush()
}
