package demo

import (
	"context"
	"errors"
	"fmt"
)

// Play yields what happens, in order. An expectation that does not hold is an
// event, and no error. Whatever ends the play, nothing of it is left behind.
func (s *Scenario) Play(ctx context.Context, yield func(Event)) (err error) {
	box, err := newSandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.close()) }()
	if err := box.setUp(s.servers, s.policy); err != nil {
		return err
	}
	p := &player{sandbox: box, yield: func(e Event) {
		if ctx.Err() == nil { // what an interrupted command returns is not its verdict
			yield(e)
		}
	}}
	p.yield(s.initialTools())
	for i, step := range s.steps {
		p.yield(StepStarted{Number: i + 1, Say: step.say})
		err := p.play(ctx, step)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			// Not wrapped, since the engine's hints are about the user's own project.
			return fmt.Errorf("%s: line %d: %s", s.Name, step.line, err.Error())
		}
	}
	return nil
}

func (s *Scenario) initialTools() Tools {
	var tools Tools
	for _, server := range s.servers.Members() {
		for _, tool := range server.Value.Get("tools").Members() {
			description := tool.Value.Get("description").Text()
			tools = append(tools, Tool{Server: server.Name, Name: tool.Name, Description: description})
		}
	}
	return tools
}

// player runs the steps of one play.
type player struct {
	sandbox *sandbox
	yield   func(Event)
	lastRun string // the id of the proxy's latest run
}

func (p *player) play(ctx context.Context, s step) error {
	for _, m := range s.release.Members() {
		p.sandbox.servers[m.Name].release(m.Value)
	}
	if s.tamper != nil {
		edits, err := s.tamper.apply(p.sandbox.state)
		if err != nil {
			return err
		}
		for _, entry := range edits {
			p.yield(entry)
		}
	}
	p.yield(CommandStarted{s.command})
	return commands[s.command].do(p, ctx, s)
}

// check yields how an expectation fared, if the scenario has it.
func (p *player) check(e expectation, got string) {
	if e.isSet() {
		p.yield(Checked{Line: e.line, Want: e.want, Got: got})
	}
}
