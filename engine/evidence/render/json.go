package render

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// WriteRunJSON writes {"run": run, name: [items...]} as indented JSON in which invisible characters are escapes.
// It encodes one item at a time, since a run may be larger than memory.
func WriteRunJSON[T any](w io.Writer, run *ledger.Run, name string, items iter.Seq2[T, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	write := func(prefix, indent string, value any) error {
		text, err := visible.JSON(value)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\n"+indent))
		_, _ = out.WriteString(prefix) // the next write returns the same error
		_, err = out.Write(text)
		return err
	}
	if err := write("{\n  \"run\": ", "  ", run); err != nil {
		return err
	}
	fmt.Fprintf(out, ",\n  %q: [", name)
	separator := "\n    "
	end := "]\n}\n"
	for item, err := range items {
		if err != nil {
			return err
		}
		if err := write(separator, "    ", &item); err != nil {
			return err
		}
		separator = ",\n    "
		end = "\n  ]\n}\n"
	}
	_, _ = out.WriteString(end) // Flush returns the same error
	return out.Flush()
}
