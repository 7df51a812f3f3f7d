package demo

import (
	"context"
	"errors"
	"fmt"
)

// Play yields what happens, in order. An expectation that does not hold is an
// event, and no error. Whatever ends the play, nothing of it is left behind.
//
// The engine finds its state through the environment, which Play changes for
// as long as it runs: the process must not use the engine for anything else meanwhile.
func (s *Scenario) Play(ctx context.Context, yield func(Event)) (err error) {
	st, err := newStage()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.strike()) }()
	if err := st.set(s.servers, s.policy); err != nil {
		return err
	}
	p := player{st, func(e Event) {
		if ctx.Err() == nil { // what an interrupted command returns is not its verdict
			yield(e)
		}
	}}
	p.yield(s.cast())
	for i, step := range s.steps {
		p.yield(Scene{i + 1, step.say})
		if err := p.play(ctx, step); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			// Not wrapped, since the engine's hints are about the user's own project.
			return fmt.Errorf("%s: line %d: %s", s.Name, step.line, err.Error())
		}
	}
	return nil
}

func (s *Scenario) cast() (tools Cast) {
	for _, server := range s.servers.Members() {
		for _, tool := range server.Value.Get("tools").Members() {
			tools = append(tools, Tool{server.Name, tool.Name, tool.Value.Get("description").Text()})
		}
	}
	return tools
}

type player struct {
	*stage
	yield func(Event)
}

func (p player) play(ctx context.Context, s step) error {
	for _, m := range s.release.Members() {
		p.servers[m.Name].release(m.Value)
	}
	if s.tamper != nil {
		forged, err := s.tamper.apply(p.state)
		if err != nil {
			return err
		}
		for _, entry := range forged {
			p.yield(entry)
		}
	}
	p.yield(Ran{s.run.name})
	return s.run.do(p, ctx, s)
}

func (p player) check(e expectation, got string) {
	if e != (expectation{}) {
		p.yield(Checked{e.line, e.want, got})
	}
}
