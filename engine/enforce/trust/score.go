// Package trust keeps a score for each agent, and the quarantine that a low one brings.
//
// Scores that honest work drains are never enforced. So each allowed call
// mends the score, and what is merely unusual cannot take it near the threshold.
package trust

// The scale.
const (
	Full             = 100
	DefaultThreshold = 40
)

// Cause is what moves a score.
type Cause struct {
	points int
	floor  int // below which it takes no score
}

// The causes. Three denials in a row cross the default threshold from any score.
var (
	Denial  = Cause{points: -25}
	Flag    = Cause{points: -10}
	Unusual = Cause{points: -5, floor: 70}
	Allowed = Cause{points: 2}
)

func (c Cause) move(score int) int { return min(Full, max(score+c.points, min(score, c.floor))) }

// Habits are which tool an agent has called after which, in one run.
type Habits struct {
	calls int
	last  string
	seen  map[[2]string]bool
}

// Record notes a call, and returns the tool before it if the agent has settled down and never made that step.
func (h *Habits) Record(tool string) (after string) {
	const settled, most = 50, 1 << 14
	step := [2]string{h.last, tool}
	if h.calls, h.last = h.calls+1, tool; h.seen[step] || len(h.seen) >= most {
		return ""
	}
	if h.seen == nil {
		h.seen = map[[2]string]bool{}
	}
	if h.seen[step] = true; h.calls <= settled || step[0] == tool {
		return ""
	}
	return step[0]
}
