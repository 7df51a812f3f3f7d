// Package trust keeps a score for each agent, and the quarantine that a low score brings.
//
// [Open] returns an agent's [Account], and [Account.Adjust] moves its score for a [Cause], such as a denied call.
// An agent whose score falls below the threshold stays quarantined until an operator clears it, which takes the
// operator's token (see [Authorize]).
//
// Nobody would enforce a score that honest work drains. So each allowed call raises the score, and behaviour that is
// merely unusual (see [Habits]) cannot take it near the default threshold.
package trust

// The scale of scores, which starts at zero.
const (
	Full             = 100
	DefaultThreshold = 40
)

// Cause is what moves a score.
type Cause struct {
	points int
	floor  int // the cause takes no score below this
}

// The causes. Three denials in a row cross the default threshold from any score.
var (
	Denial  = Cause{points: -25}           // the policy denied a call
	Flag    = Cause{points: -10}           // the shield flagged a result
	Unusual = Cause{points: -5, floor: 70} // a call broke the agent's habits
	Allowed = Cause{points: 2}             // the policy allowed a call
	// NoChange moves no score. It only applies the current [Settings] to it.
	NoChange = Cause{}
)

// apply returns the score that follows from the cause.
func (c Cause) apply(score int) int {
	lowest := min(score, c.floor) // a score that is below the floor already is not raised to it
	return min(Full, max(score+c.points, lowest))
}

// Habits holds which tool an agent has called after which, in one run. The zero Habits is ready to use.
type Habits struct {
	calls    int
	lastTool string
	seen     map[transition]bool
}

type transition struct{ from, to string }

// Record adds a call of a tool. If the agent has made enough calls to have habits, and has never called this tool
// right after the previous one, Record returns the previous tool. Otherwise it returns "".
func (h *Habits) Record(tool string) (unusualAfter string) {
	const warmUpCalls, maxTransitions = 50, 1 << 14
	step := transition{from: h.lastTool, to: tool}
	h.calls++
	h.lastTool = tool
	if h.seen[step] || len(h.seen) >= maxTransitions {
		return ""
	}
	if h.seen == nil {
		h.seen = map[transition]bool{}
	}
	h.seen[step] = true
	if h.calls <= warmUpCalls || step.from == step.to {
		return ""
	}
	return step.from
}
