package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/proxy"
)

// proxy makes a step's calls in one run, as an agent that does whatever it is told.
func (p *player) proxy(ctx context.Context, s step) error {
	// What the proxy logs is in its journal too, for "runs show".
	server, err := proxy.New(p.sandbox.project, proxy.Options{
		State:   p.sandbox.state,
		Version: "demo",
		Recheck: time.Hour,
		Log:     slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	p.lastRun = server.Run()
	a := connect(server, s.prompt)
	defer a.disconnect()
	if s.prompt != "" {
		p.yield(Prompted{s.prompt})
	}
	for _, c := range s.calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.call(a, c); err != nil {
			return err
		}
	}
	return nil
}

// call makes one call and checks its outcome. It takes the servers' word, not the proxy's, for whether it got through.
func (p *player) call(a *agent, c call) error {
	for _, s := range p.sandbox.servers {
		s.expectCall(c.result)
	}
	answer, err := a.call(c)
	if err != nil {
		return err
	}
	outcome := denied
	refusal := refusalBy(ruleOf(answer))
	for _, s := range p.sandbox.servers {
		if s.called() {
			outcome = allowed
			refusal = "no refusal"
		}
	}
	p.yield(Called{Tool: c.tool, Arguments: c.args.String(), Answer: answer, Reached: outcome == allowed})
	p.check(c.expect, outcome)
	p.check(c.rule, refusal)
	return nil
}

func ruleOf(refusal string) string {
	rule, _, _ := strings.Cut(strings.TrimPrefix(refusal, "sentinel: "), ": ")
	return rule
}

func refusalBy(rule string) string { return "a refusal by " + rule }

// agent is the client of a proxy on stdio.
type agent struct {
	requests io.WriteCloser
	answers  io.Reader
	lines    *wire.LineReader
	prompt   string // until it is sent
	lastID   int
}

// connect starts the proxy, with no context to end by. The proxy ends when the agent disconnects,
// between calls, so that no call is still at work when the state directory goes.
func connect(server *proxy.Proxy, prompt string) *agent {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	go func() {
		defer out.Close()
		server.ServeStdio(context.Background(), in, out)
	}()
	return &agent{requests: requests, answers: answers, lines: wire.NewLineReader(answers), prompt: prompt}
}

// disconnect returns once the proxy has closed its journal.
func (a *agent) disconnect() {
	a.requests.Close()
	_, _ = io.Copy(io.Discard, a.answers) // a pipe that is closed plainly has no error
}

// call calls a tool, and returns the text of the result or the error.
func (a *agent) call(c call) (string, error) {
	meta := object{wire.MetaVersion: wire.ModernVersion, wire.MetaCapabilities: object{}}
	if a.prompt != "" {
		meta["sentinel/userPrompt"] = a.prompt
		a.prompt = ""
	}
	a.lastID++
	request := wire.Message{
		ID: jsontext.Value(strconv.Itoa(a.lastID)), Method: "tools/call",
		Params: wire.Marshal(object{"name": c.tool, "arguments": c.args, "_meta": meta}),
	}
	if _, err := a.requests.Write(append(request.Append(nil), '\n')); err != nil {
		return "", err
	}
	for {
		line, err := a.lines.Next()
		if err != nil {
			return "", fmt.Errorf("the proxy gave no answer: %w", err)
		}
		m, err := wire.Decode(line)
		switch {
		case err != nil:
			return "", err
		case m.Error != nil:
			return m.Error.Message, nil
		case m.Method == "":
			return textOf(m.Result)
		}
	}
}

func textOf(result wire.Object) (string, error) {
	v, err := tree.Parse(result.Bytes())
	var texts []string
	for _, block := range v.Get("content").Items() {
		texts = append(texts, block.Get("text").Text())
	}
	return strings.Join(texts, " "), err
}
