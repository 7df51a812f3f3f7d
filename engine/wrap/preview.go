package wrap

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Preview returns the lines that the change takes out and puts in, safe to show.
// It gives no context, since a config's other settings may be secret.
func (c Change) Preview() (string, error) {
	diff, err := udiff.ToUnified(c.File, c.File, string(c.Old), udiff.Lines(string(c.Old), string(c.New)), 0)
	var shown strings.Builder
	for line := range strings.Lines(diff) {
		line = redact.Replace("", strings.TrimRight(line, "\r\n"), func(secret string, _ redact.Class) string {
			if strings.ContainsAny(secret, "{}") { // a variable, or the end of one
				return secret
			}
			return "${<secret>}"
		})
		shown.WriteString(visible.Line(strings.ReplaceAll(line, "\t", "    ")) + "\n")
	}
	return shown.String(), err
}
