// Package suggest guesses what was meant by a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Instead returns the end of a message about a name that is not among known.
func Instead(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	distance := func(k string) int { return smetrics.WagnerFischer(strings.ToLower(name), strings.ToLower(k), 1, 1, 1) }
	if best := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); distance(best) <= 2 {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	const listed = 25
	return "; expected one of: " + strings.Join(known[:min(listed, len(known))], ", ")
}
