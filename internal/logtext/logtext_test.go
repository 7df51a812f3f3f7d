package logtext_test

import (
	"errors"
	"testing"

	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/logtext"
)

func TestSentences(t *testing.T) {
	for _, c := range []struct {
		message    string
		attrs      []any
		text, hint string
	}{
		{message: "plain {braces}", text: "plain {braces}"},
		{"failed", []any{"server", "a", "error", errors.New("why")}, `server "a": failed: why`, ""},
		{`"{server}" has {n}`, []any{"server", `a"b`, "n", 2}, `"a\"b" has 2`, ""},
		{"{a} {b}", []any{"a", "{b}", "b", "{a}"}, "{b} {a}", ""},
		{"{error}", []any{"error", hint.New("why", "retry")}, "why", "retry"},
		{"failed", []any{"error", hint.New("why", "retry"), "hint", "wait"}, "failed: why", "wait"},
	} {
		var text, advice, copied string
		log := logtext.New(func(t, h string) { text, advice = t, h })
		logtext.Tee(log, func(t string) { copied = t }).With(c.attrs...).Warn(c.message)
		if text != c.text || copied != c.text || advice != c.hint {
			t.Errorf("%q: got %q, %q and the hint %q, want %q and %q", c.message, text, copied, advice, c.text, c.hint)
		}
	}
}
