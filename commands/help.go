package commands

import (
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
)

// mainHelp returns the text of "sentinel --help".
func mainHelp() string {
	var b strings.Builder
	b.WriteString("Sentinel locks what MCP servers tell your model, and fails CI when it turns dangerous.\n\n")
	b.WriteString("Usage: sentinel COMMAND [options] [arguments]\n")
	for _, g := range groups() {
		fmt.Fprintf(&b, "\n%s:\n", g.job)
		for _, c := range g.commands {
			fmt.Fprintf(&b, "   %-11s %s\n", c.name, c.summary)
		}
	}
	b.WriteString(`
Start with "sentinel demo", or with "sentinel approve" in your project.
"sentinel COMMAND --help" gives a command's options and examples, and "sentinel --version" names the build.

Exit codes: 0 passed; 1 a finding at or above the threshold; 2 bad usage or input; 3 something could not be checked.
`)
	return b.String()
}

// description returns the details and the examples of a command, for its help.
// A command that has subcommands shows the first example of each.
func (c command) description() string {
	examples := c.examples
	for _, sub := range c.subcommands {
		examples = append(examples, sub.examples[0])
	}
	return strings.TrimSpace(c.details + "\n\nExamples:\n  " + strings.Join(examples, "\n  "))
}

// The advice for commands that people expect from other tools.
const (
	adviseApprove = `run "sentinel approve" to review this project's servers and write sentinel.lock`
	adviseUpdate  = `run "sentinel approve" to review what has changed, ` +
		`or "sentinel approve --update" to move packages to their newest releases`
	adviseCheck  = `run "sentinel check" to audit servers, or "sentinel verify" to compare them with the lock`
	adviseVerify = `run "sentinel verify" to compare the servers with the lock`
	adviseWrap   = `run "sentinel wrap" to put your clients' servers behind the proxy`
	adviseUnwrap = `run "sentinel unwrap" to give the clients their servers back`
	adviseRuns   = `run "sentinel runs show" for the proxy's last run, or "sentinel runs list"`
	adviseProbe  = `run "sentinel probe SERVER" to see what a server declares`
	adviseProxy  = `a client starts "sentinel proxy"; ` + adviseWrap
	adviseRules  = `run "sentinel rules ID" to have a rule explained`
)

// guesses maps a word that is no command to the advice for whoever types it.
var guesses = map[string]string{
	"init": adviseApprove, "lock": adviseApprove, "pin": adviseApprove, "add": adviseApprove, "accept": adviseApprove,
	"update": adviseUpdate, "upgrade": adviseUpdate,
	"scan": adviseCheck, "audit": adviseCheck, "lint": adviseCheck,
	"status": adviseVerify, "ci": adviseVerify, "validate": adviseVerify,
	"install": adviseWrap, "setup": adviseWrap,
	"uninstall": adviseUnwrap,
	"log":       adviseRuns, "logs": adviseRuns, "history": adviseRuns,
	"inspect": adviseProbe, "list": adviseProbe, "show": adviseProbe,
	"run": adviseProxy, "start": adviseProxy,
	"explain": adviseRules,
}

// unknownCommand returns the error for a word that is none of the subcommands of parent, such as "sentinel policy".
func unknownCommand(parent, word string, subcommands []string) error {
	if advice, ok := guesses[word]; ok && parent == programName {
		return hint.New(fmt.Sprintf("there is no command %q", word), advice)
	}
	return hint.New(fmt.Sprintf("there is no command %q%s", word, suggest.Instead(word, subcommands)), helpAdvice(parent))
}

func helpAdvice(command string) string { return `run "` + command + ` --help"` }
