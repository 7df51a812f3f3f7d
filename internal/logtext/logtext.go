// Package logtext turns log records into sentences for people.
//
// The engine logs through [log/slog], with a constant message and attributes. A message marks the place of an
// attribute with its key in braces, and two attributes have a usual place:
//
//	log.Warn("{item} is withheld", "server", "notes", "item", "/tools/add", "error", err)
//
// reads as
//
//	server "notes": /tools/add is withheld: <err>
//
// A key in quotes, as in "{tool}", gives a Go-quoted value. The attribute "hint", or else the error's own hint, says
// what to do next. Values may be hostile, so whoever shows the text must escape it.
package logtext

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/internal/hint"
)

// New returns a logger that passes show the text and the hint of each record, from the level Info up.
// Calls to show may overlap.
func New(show func(text, hint string)) *slog.Logger { return slog.New(handler{show: show}) }

// Tee returns a logger that writes to log, and then passes show the text of each record.
func Tee(log *slog.Logger, show func(text string)) *slog.Logger {
	return slog.New(slog.NewMultiHandler(log.Handler(), handler{show: func(text, _ string) { show(text) }}))
}

type handler struct {
	show  func(text, hint string)
	attrs []slog.Attr
}

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup ignores the group, since a message names an attribute by its key alone.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(_ context.Context, record slog.Record) error {
	values := map[string]any{}
	for _, attr := range slices.AppendSeq(slices.Clone(h.attrs), record.Attrs) {
		values[attr.Key] = attr.Value.Resolve().Any()
	}
	h.show(sentence(record.Message, values), hintOf(values))
	return nil
}

// sentence fills in a message. It makes one pass, so braces in a value are never taken for a key.
func sentence(message string, values map[string]any) string {
	if values["server"] != nil && !strings.Contains(message, "{server}") {
		message = `server "{server}": ` + message
	}
	if values["error"] != nil && !strings.Contains(message, "{error}") {
		message += ": {error}"
	}
	var pairs []string
	for key, value := range values {
		text := fmt.Sprint(value)
		pairs = append(pairs, `"{`+key+`}"`, strconv.Quote(text), "{"+key+"}", text)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

func hintOf(values map[string]any) string {
	if advice, ok := values["hint"].(string); ok {
		return advice
	}
	err, _ := values["error"].(error)
	return hint.Of(err)
}
