package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/logtext"
	"github.com/sentinel/sentinel/rules"
)

// command is a command of Sentinel's that a step can run.
type command struct {
	keys     []string // that only its steps take
	outcomes []string // that they can expect
	do       func(*player, context.Context, step) error
}

// The outcomes of a call, and of verifying the ledger.
const (
	allowed = "allow"
	denied  = "deny"
	intact  = "intact"
	broken  = "broken"
)

var verdicts = []string{finding.Passed.String(), finding.Failed.String(), finding.Unchecked.String()}

// commands has each command by the name that a step gives it.
var commands = map[string]command{
	"approve":       {keys: []string{"expect", "findings"}, outcomes: verdicts, do: (*player).approve},
	"verify":        {keys: []string{"expect", "findings"}, outcomes: verdicts, do: (*player).verify},
	"proxy":         {keys: []string{"prompt", "calls"}, do: (*player).proxy},
	"runs show":     {do: (*player).showRun},
	"ledger verify": {keys: []string{"expect", "seq"}, outcomes: []string{intact, broken}, do: (*player).verifyLedger},
}

// approve gives no reason, so a SECURITY finding is refused.
func (p *player) approve(ctx context.Context, s step) error {
	return p.runGate(s, rules.Identity, func(g *gate.Gate) (*finding.Report, error) {
		return g.Approve(ctx, nil, gate.AgreeToAll(""))
	})
}

func (p *player) verify(ctx context.Context, s step) error {
	return p.runGate(s, rules.Security, func(g *gate.Gate) (*finding.Report, error) {
		return g.Verify(ctx, nil)
	})
}

// runGate runs a command of the gate, and checks its verdict and findings. Anything that the gate logs is an error,
// since later steps rely on the ledger.
func (p *player) runGate(s step, threshold rules.Severity, run func(*gate.Gate) (*finding.Report, error)) error {
	var logged error
	log := logtext.New(func(text, advice string) { logged = hint.New(text, advice) })
	g, err := gate.Open(p.sandbox.project, gate.Options{State: p.sandbox.state, Log: log})
	if err != nil {
		return err
	}
	r, err := run(g)
	if err := errors.Join(err, logged); err != nil {
		return err
	}
	var findings []string
	for _, f := range r.Findings {
		findings = append(findings, fmt.Sprint(f.Severity, " ", f.Rule))
	}
	verdict := r.Verdict(threshold)
	p.yield(Reported{r, verdict})
	p.check(s.expect, verdict.String())
	p.check(s.findings, findingsText(findings))
	return nil
}

func (p *player) showRun(ctx context.Context, _ step) error {
	if p.lastRun == "" {
		return errors.New("no earlier step has run the proxy")
	}
	run, err := p.sandbox.ledger.Find(ctx, p.lastRun)
	if err != nil {
		return err
	}
	spans, err := run.Events(ctx)
	if err != nil {
		return err
	}
	p.yield(RunShown{Run: run, Spans: spans})
	return nil
}

func (p *player) verifyLedger(ctx context.Context, s step) error {
	v, err := p.sandbox.ledger.Verify(ctx)
	if err != nil {
		return err
	}
	outcome := intact
	place := "no broken entry"
	if len(v.Broken) > 0 {
		outcome = broken
		place = breakAt(v.Broken[0].Seq)
	} else if len(v.Incomplete) > 0 {
		outcome = finding.Unchecked.String()
	}
	p.yield(LedgerVerified{v})
	p.check(s.expect, outcome)
	p.check(s.seq, place)
	return nil
}

func breakAt(seq uint64) string { return fmt.Sprint("a break at seq=", seq) }
