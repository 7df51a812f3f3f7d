package commands

import (
	"os"

	"github.com/sentinel/sentinel/engine/hook"
)

const hookName = "hook"

func hookCommand() command {
	return command{
		name:    hookName,
		summary: "tell the proxy what the user wrote, as a hook of Claude Code",
		details: `Reads a UserPromptSubmit or SessionStart event from stdin.` + "\n" +
			`Prints nothing to stdout, and always exits 0. "sentinel wrap" installs it.`,
		examples: []string{"sentinel hook < event.json"},
		run:      func(in *invocation) error { return hook.Forward(in.ctx, in.state, os.Stdin) },
	}
}
