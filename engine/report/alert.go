package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/monitor"
)

// WriteAlert writes an alert as text, or as one line of JSON.
func WriteAlert(w io.Writer, a monitor.Alert, asJSON, colour bool) error {
	if !asJSON {
		head := fmt.Sprintf("ALERT %s  %s  %s  %s", a.ID, a.Time.Format(time.RFC3339), a.Server, a.URL)
		_, err := fmt.Fprint(w, visible.Line(strings.TrimSpace(head)), "\n", Findings(a.Findings, colour))
		return err
	}
	text, err := visible.JSON(a)
	line := jsontext.Value(text)
	if err == nil {
		err = line.Compact()
	}
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}
