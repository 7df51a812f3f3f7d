package commands

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/report"
)

const hookName = "hook"

// errBlocked is the exit code with which a hook makes its client refuse a tool.
const errBlocked = exitStatus(2)

func hookCommand() command {
	return command{
		name:    hookName,
		summary: "tell the proxies of a client its conversation, and what the user wrote",
		details: `Reads one event of the client from stdin. "sentinel wrap" installs it.` + "\n" +
			"Prints only what the client should show the user: why a tool is not served.\n" +
			`Exits 0, unless it cannot note a prompt that the model is about to schedule.`,
		examples: []string{"sentinel hook --client claude-code < event.json"},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "client", Usage: "the client's `ID`: claude-code, codex, gemini-cli or opencode"},
		},
		run: runHook,
	}
}

func runHook(in *invocation) error {
	event, err := hook.Handle(in.state, in.String("client"), os.Stdin)
	if err != nil && event.IsScheduling() {
		printError(err)
		return errBlocked
	}
	if err != nil {
		return err
	}
	if notice := event.Notice(in.state); notice != "" {
		return report.WriteJSON(os.Stdout, map[string]string{"systemMessage": notice})
	}
	return nil
}
