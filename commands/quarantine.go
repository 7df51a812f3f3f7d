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
	const tokenInput = "Reads the token from the terminal or stdin: a child could read a flag or a variable."
	return command{
		name:    "quarantine",
		summary: "see agents' trust scores, and lift a quarantine",
		subcommands: []command{{
			name:     "init",
			summary:  "make the operator token, and show it once",
			details:  "To replace a token takes that token.\n" + tokenInput,
			examples: []string{"sentinel quarantine init"},
			run:      runQuarantineInit,
		}, {
			name:     "list",
			summary:  "list the agents whose score has ever changed",
			examples: []string{"sentinel quarantine list"},
			flags:    []cli.Flag{formatFlag()},
			run:      runQuarantineList,
		}, {
			name:     "clear",
			summary:  "lift a quarantine, with the operator token",
			operands: "[AGENT]",
			details:  "An agent goes by its name or id; without one, it is the only one in quarantine.\n" + tokenInput,
			examples: []string{`sentinel quarantine clear --reason "the server was fixed"`},
			flags:    []cli.Flag{reasonFlag()},
			run:      runQuarantineClear,
		}},
	}
}

// readOperatorToken reads a line from stdin, without echo if that is a terminal.
func (in *invocation) readOperatorToken() (string, error) {
	fd := int(os.Stdin.Fd())
	read := func() ([]byte, error) { return keyboard.input.ReadBytes('\n') }
	if saved, err := term.GetState(fd); err == nil {
		fmt.Fprint(os.Stderr, "Operator token: ")
		defer fmt.Fprintln(os.Stderr)
		defer term.Restore(fd, saved) //nolint:errcheck // it is for Ctrl-C, after which nothing more can be done
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var token []byte
	err := in.untilInterrupted(func() (err error) {
		token, err = read()
		return err
	})
	if err != nil && !errors.Is(err, io.EOF) { // no input is just a wrong token
		return "", err
	}
	return strings.TrimSpace(strings.TrimPrefix(string(token), "\ufeff")), nil
}

func runQuarantineInit(in *invocation) error {
	var old string
	if trust.HasToken(in.state) {
		var err error
		old, err = in.readOperatorToken()
		if err != nil {
			return err
		}
	}
	token, err := operator.NewToken(in.ctx, in.state, old)
	if errors.Is(err, trust.ErrWrongToken) {
		return hint.New("there is an operator token already", "to replace it, give it on stdin")
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "This is the operator token. It is not shown again. Keep it where no agent can read it.")
	if _, err := fmt.Println(token); err != nil {
		return hint.With(fmt.Errorf("the new token is lost: %w", err),
			"delete operator.sha256 in the state directory, and run this again")
	}
	return nil
}

func runQuarantineList(in *invocation) error {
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
		state := "free"
		if a.Quarantined {
			state = "quarantined"
		}
		rows = append(rows, []string{a.ID, a.Name, strconv.Itoa(a.Score), state, a.Project, a.Reason})
	}
	_, err = fmt.Print(terminal.Table(rows...))
	return err
}

func runQuarantineClear(in *invocation) error {
	if len(in.names()) > 1 {
		return in.usageError("name one agent")
	}
	if !trust.HasToken(in.state) {
		return hint.With(trust.ErrNoToken, `run "sentinel quarantine init"`)
	}
	agent, err := operator.FindAgent(in.state, strings.Join(in.names(), ""))
	if err != nil {
		return hint.With(err, `run "sentinel quarantine list"`)
	}
	token, err := in.readOperatorToken()
	if err != nil {
		return err
	}
	if err := operator.ClearQuarantine(in.ctx, in.state, agent, token, in.String("reason")); err != nil {
		return err
	}
	fmt.Println("Agent", agent.ID, "is free, with the full score.")
	return nil
}
