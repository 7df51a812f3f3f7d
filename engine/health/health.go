// Package health carries what keeps a proxy from serving its servers to the person who can mend it.
//
// Clients hide a server's stderr. So a proxy states each [Problem] to its client, and saves a [Report] in the state
// directory. From there "sentinel hook" takes what is [Untold] to the screen, and "sentinel doctor" reads it later.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Kind is the sort of a problem.
type Kind string

// The kinds of problems.
const (
	ConfigBroken Kind = "config_broken" // a config, the policy or the lock cannot be read
	Withheld     Kind = "withheld"      // a server, or some of its items, wait for approval
	ServerDown   Kind = "server_down"
	PolicyTypo   Kind = "policy_typo"
)

// Kinds lists the kinds, the most pressing first.
var Kinds = []Kind{ConfigBroken, Withheld, ServerDown, PolicyTypo}

// Problem is something that a person must mend. A model may read it, so it repeats nothing that a server wrote.
type Problem struct {
	Kind   Kind   `json:"kind"`
	Server string `json:"server,omitempty"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"` // an imperative
}

// Quote makes text from a config fit to be part of a cause.
func Quote(text string) string {
	const maxLength = 240
	return visible.Clip(visible.Line(text), maxLength)
}

// Describe returns a line for each of the first few problems.
func Describe(problems []Problem) string {
	const maxShown, maxCause = 4, 400
	var lines []string
	for _, p := range problems[:min(len(problems), maxShown)] {
		sentence := visible.Clip(p.Cause, maxCause) // a server's name may be of any length
		if !strings.HasSuffix(sentence, "?") {
			sentence += "."
		}
		lines = append(lines, fmt.Sprintf("Sentinel: %s To mend it, %s.", sentence, p.Remedy))
	}
	if more := len(problems) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf(`Sentinel: "sentinel doctor" lists %d more.`, more))
	}
	return strings.Join(lines, "\n")
}

// Sort puts the most pressing problems first.
func Sort(problems []Problem) {
	slices.SortFunc(problems, func(a, b Problem) int {
		byKind := slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind)
		return cmp.Or(byKind, cmp.Compare(a.Cause, b.Cause))
	})
}
