package commands

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func quarantineCommand() command {
	const reading = "Reads the token from the terminal or stdin: a child could read a flag or a variable."
	return command{
		name:    "quarantine",
		summary: "see agents' trust scores, and lift a quarantine",
		subcommands: []command{{
			name: "init", summary: "make the operator token, and show it once",
			details: "To replace a token takes that token. " + reading, run: newOperatorToken,
		}, {
			name: "list", summary: "list the agents whose score has ever changed", flags: []cli.Flag{formatFlag("text or json")}, run: listAgents,
		}, {
			name: "clear", summary: "lift a quarantine, with the operator token", operands: "[AGENT]",
			details: "An agent goes by its name or id; without one, it is the only one in quarantine. " + reading,
			flags:   []cli.Flag{&cli.StringFlag{Name: "reason", Usage: "record `TEXT` as the reason"}},
			run:     clearQuarantine,
		}},
	}
}

func (in *invocation) operatorToken() (string, error) {
	fd, read := int(os.Stdin.Fd()), func() ([]byte, error) { return keyboard.input.ReadBytes('\n') }
	if echoing, err := term.GetState(fd); err == nil {
		fmt.Fprint(os.Stderr, "Operator token: ")
		defer fmt.Fprintln(os.Stderr)
		defer term.Restore(fd, echoing) //nolint:errcheck // it is for Ctrl-C, after which nothing more can be done
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var token []byte
	err := in.untilInterrupted(func() (err error) {
		token, err = read()
		return err
	})
	if err != nil && !errors.Is(err, io.EOF) { // nothing is the wrong token
		return "", err
	}
	return strings.TrimSpace(strings.TrimPrefix(string(token), "\ufeff")), nil
}

func newOperatorToken(in *invocation) (err error) {
	var old string
	if trust.HasToken(in.state) {
		if old, err = in.operatorToken(); err != nil {
			return err
		}
	}
	token, err := operator.NewToken(in.Context.Context, in.state, old)
	if errors.Is(err, trust.ErrWrongToken) {
		return hint.New("there is an operator token already", "to replace it, give it on stdin")
	} else if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "This is the operator token. It is not shown again. Keep it where no agent can read it.")
	if _, err := fmt.Println(token); err != nil {
		return hint.With(fmt.Errorf("the new token is lost: %w", err), "delete operator.sha256 in the state directory, and run this again")
	}
	return nil
}

func listAgents(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	agents, err := trust.All(in.state)
	switch {
	case err != nil:
		return err
	case asJSON:
		return report.WriteJSON(os.Stdout, map[string][]trust.Status{"agents": agents})
	case len(agents) == 0:
		fmt.Println("Every agent has the full score.")
		return nil
	}
	rows := [][]string{{"ID", "NAME", "SCORE", "STATE", "PROJECT", "LAST FALL"}}
	for _, a := range agents {
		state := map[bool]string{true: "quarantined", false: "free"}[a.Quarantined]
		rows = append(rows, []string{a.ID, a.Name, strconv.Itoa(a.Score), state, a.Project, a.Reason})
	}
	_, err = fmt.Print(terminal.Table(rows...))
	return err
}

func clearQuarantine(in *invocation) error {
	if len(in.names()) > 1 {
		return in.usage("name one agent")
	}
	if !trust.HasToken(in.state) {
		return hint.With(trust.ErrNoToken, `run "sentinel quarantine init"`)
	}
	agent, err := operator.FindAgent(in.state, strings.Join(in.names(), ""))
	if err != nil {
		return hint.With(err, `run "sentinel quarantine list"`)
	}
	token, err := in.operatorToken()
	if err == nil {
		err = operator.ClearQuarantine(in.Context.Context, in.state, agent, token, in.String("reason"))
	}
	if err == nil {
		fmt.Println("Agent", agent.ID, "is free, with the full score.")
	}
	return err
}
