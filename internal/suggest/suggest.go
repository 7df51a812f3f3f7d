// Package suggest guesses what was meant by a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Instead returns a clause to append to a message about a name that is not among known: the closest known name if
// the name looks like a typing error, and otherwise a list of the known names.
func Instead(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	const maxEdits, maxListed = 2, 25
	distance := func(candidate string) int {
		return smetrics.WagnerFischer(strings.ToLower(name), strings.ToLower(candidate), 1, 1, 1)
	}
	best := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(best) <= maxEdits {
		return fmt.Sprintf("%s%q?", closeLead, best)
	}
	return listLead + strings.Join(known[:min(maxListed, len(known))], ", ")
}

// How the two kinds of suggestion begin.
const (
	closeLead = "; did you mean "
	listLead  = "; expected one of: "
)

// Cut returns a message without what [Instead] added to it, and whether that was a name close to the wrong one.
func Cut(message string) (before string, isClose bool) {
	message, _, _ = strings.Cut(message, listLead)
	before, _, isClose = strings.Cut(message, closeLead)
	return before, isClose
}
