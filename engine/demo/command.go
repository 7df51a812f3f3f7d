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

// command is one of Sentinel's that a step can run.
type command struct {
	name     string
	keys     []string // that only its steps take
	outcomes []string // that they can expect
	do       func(player, context.Context, step) error
}

const (
	allowed, denied = "allow", "deny"
	intact, broken  = "intact", "broken"
)

var verdicts = []string{finding.Passed.String(), finding.Failed.String(), finding.Unchecked.String()}

var commands = byName(
	command{"approve", []string{"expect", "findings"}, verdicts, player.approve},
	command{"verify", []string{"expect", "findings"}, verdicts, player.verify},
	command{"proxy", []string{"prompt", "calls"}, nil, player.proxy},
	command{"runs show", nil, nil, player.showRun},
	command{"ledger verify", []string{"expect", "seq"}, []string{intact, broken}, player.verifyLedger},
)

func byName(all ...command) map[string]command {
	named := map[string]command{}
	for _, c := range all {
		named[c.name] = c
	}
	return named
}

// approve gives no reason, so a SECURITY finding is refused.
func (p player) approve(ctx context.Context, s step) error {
	return p.judge(s, rules.Identity, func(g *gate.Gate) (*finding.Report, error) {
		return g.Approve(ctx, nil, gate.Reviewer{
			Launch:  func(finding.Finding) (bool, error) { return true, nil },
			Changes: func(string, []finding.Finding) (gate.Decision, error) { return gate.Decision{Approve: true}, nil },
		})
	})
}

func (p player) verify(ctx context.Context, s step) error {
	return p.judge(s, rules.Security, func(g *gate.Gate) (*finding.Report, error) { return g.Verify(ctx, nil) })
}

func (p player) judge(s step, threshold rules.Severity, run func(*gate.Gate) (*finding.Report, error)) error {
	var unrecorded error
	log := logtext.New(func(text, advice string) { unrecorded = hint.New(text, advice) })
	g, err := gate.Open(p.project, gate.Options{State: p.state, Log: log})
	if err != nil {
		return err
	}
	r, err := run(g)
	if err := errors.Join(err, unrecorded); err != nil {
		return err
	}
	var findings []string
	for _, f := range r.Findings {
		findings = append(findings, fmt.Sprint(f.Severity, " ", f.Rule))
	}
	verdict := r.Verdict(threshold)
	p.yield(Reported{r, verdict})
	p.check(s.expect, verdict.String())
	p.check(s.findings, listing(findings))
	return nil
}

func (p player) showRun(context.Context, step) error {
	if p.lastRun == "" {
		return errors.New("no earlier step has run the proxy")
	}
	run, err := p.ledger.Find(context.Background(), p.lastRun)
	if err != nil {
		return err
	}
	spans, err := run.Events(context.Background())
	if err == nil {
		p.yield(Traced{run, spans})
	}
	return err
}

func (p player) verifyLedger(_ context.Context, s step) error {
	v, err := p.ledger.Verify(context.Background())
	if err != nil {
		return err
	}
	outcome, place := intact, "no broken entry"
	if len(v.Broken) > 0 {
		outcome, place = broken, at(v.Broken[0].Seq)
	} else if len(v.Incomplete) > 0 {
		outcome = finding.Unchecked.String()
	}
	p.yield(Audited{v})
	p.check(s.expect, outcome)
	p.check(s.seq, place)
	return nil
}

func at(seq uint64) string { return fmt.Sprint("a break at seq=", seq) }
