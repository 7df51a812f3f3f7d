package demo

import (
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/finding"
)

// Event is one thing that happens in a play. Its strings may hold hostile text.
type Event interface{ event() }

// Tools is the first event: the tools that the servers declare at the start.
type Tools []Tool

// Tool is a tool of a scripted server.
type Tool struct{ Server, Name, Description string }

// StepStarted begins a step.
type StepStarted struct {
	Number int
	Say    string
}

// Tampered is an entry that was rewritten in the ledger's database.
type Tampered struct {
	Seq      uint64
	Kind     chain.Kind
	Old, New string
}

// CommandStarted names the command whose work the next events show.
type CommandStarted struct{ Command string }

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

// RunShown is the last run of the proxy, read back from its journal.
type RunShown struct {
	Run   *ledger.Run
	Spans []ledger.Event
}

// LedgerVerified is the outcome of verifying the ledger.
type LedgerVerified struct{ Verification *ledger.Verification }

// Checked is an expectation, beside what happened.
type Checked struct {
	Line      int
	Want, Got string
}

// Held reports whether what happened is what was expected.
func (c Checked) Held() bool { return c.Want == c.Got }

func (Tools) event()          {}
func (StepStarted) event()    {}
func (Tampered) event()       {}
func (CommandStarted) event() {}
func (Reported) event()       {}
func (Prompted) event()       {}
func (Called) event()         {}
func (RunShown) event()       {}
func (LedgerVerified) event() {}
func (Checked) event()        {}
