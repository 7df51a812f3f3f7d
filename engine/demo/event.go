package demo

import (
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/finding"
)

// Event is one thing that happens in a play. Its strings may hold hostile text.
type Event interface{ event() }

// Cast opens a play with the tools that its servers declare at first.
type Cast []Tool

// Tool is one of a cast.
type Tool struct{ Server, Name, Description string }

// Scene begins a step.
type Scene struct {
	Number int
	Say    string
}

// Tampered is an entry that was rewritten in the ledger's database.
type Tampered struct {
	Seq      uint64
	Kind     chain.Kind
	Old, New string
}

// Ran names the command whose work the next events show.
type Ran struct{ Command string }

// Reported is the outcome of approve or verify.
type Reported struct {
	Report  *finding.Report
	Verdict finding.Verdict
}

// Prompted is what the user wrote to the agent.
type Prompted struct{ Text string }

// Called is a call through the proxy, and the answer that the agent got.
type Called struct {
	Tool, Arguments, Answer string
	Reached                 bool // a server received it
}

// Traced is the last run of the proxy, read back from its journal.
type Traced struct {
	Run   *ledger.Run
	Spans []ledger.Event
}

// Audited is the outcome of verifying the ledger.
type Audited struct{ Verification *ledger.Verification }

// Checked is an expectation, beside what happened.
type Checked struct {
	Line      int
	Want, Got string
}

// Held reports whether the two agree.
func (c Checked) Held() bool { return c.Want == c.Got }

func (Cast) event()     {}
func (Scene) event()    {}
func (Tampered) event() {}
func (Ran) event()      {}
func (Reported) event() {}
func (Prompted) event() {}
func (Called) event()   {}
func (Traced) event()   {}
func (Audited) event()  {}
func (Checked) event()  {}
