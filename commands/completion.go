package commands

import (
	"embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/rules"
)

// Each script only passes the command line to printCandidates, so none goes out of date.
//
//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "fish", "powershell", "zsh"}

func completionCommand() command {
	return command{
		name:     "completion",
		summary:  "print the completion script for a shell",
		operands: "SHELL",
		details:  "Put the line for your shell in its start-up file. In zsh, it goes after compinit.",
		examples: []string{
			`eval "$(sentinel completion bash)"`,
			`sentinel completion fish | source`,
			`sentinel completion powershell | Out-String | Invoke-Expression`,
			`eval "$(sentinel completion zsh)"`,
		},
		complete: func(string) []candidate { return plainCandidates(shells) },
		run:      runCompletion,
	}
}

func runCompletion(in *invocation) error {
	names := in.names()
	if len(names) != 1 || !slices.Contains(shells, names[0]) {
		return in.usageError("completion takes one of: " + strings.Join(shells, ", "))
	}
	script, err := completionScripts.ReadFile("completion/" + names[0])
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(script)
	return err
}

// completeRequest starts the first argument of a call from a completion script.
// The word under the cursor is joined to it, since some shells drop an empty
// argument, and the words before the cursor follow.
const completeRequest = "__complete="

// candidate is a word that may come next.
type candidate struct{ word, summary string }

// printCandidates prints the candidates that start with word. If there are none, a shell offers files.
func printCandidates(word string, before []string) {
	var prefix string
	if flag, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(flag, "-") {
		prefix = flag + "="
		word = value
		before = append(before, flag)
	}
	for _, c := range candidates(before, strings.HasPrefix(word, "-")) {
		if strings.HasPrefix(c.word, word) {
			fmt.Printf("%s%s\t%s\n", prefix, c.word, c.summary)
		}
	}
}

// candidates returns every word that may follow the words before the cursor.
func candidates(before []string, wantsFlag bool) []candidate {
	sentinel := root()
	dir := "."
	var words []string
	var openFlag string // the flag whose value comes next
	for _, arg := range before {
		switch {
		case arg == "--":
			return nil
		case openFlag != "":
			if slices.Contains(dirFlag().Names(), openFlag) {
				dir = arg
			}
			openFlag = ""
		case !strings.HasPrefix(arg, "-"):
			words = append(words, arg)
		case sentinel.takesValue(arg):
			openFlag = strings.TrimLeft(arg, "-")
		}
	}
	c, depth := sentinel.find(words)
	switch {
	case openFlag != "":
		return valueCandidates(c, openFlag)
	case wantsFlag && depth == 0:
		return flagCandidates(cli.HelpFlag, cli.VersionFlag)
	case wantsFlag:
		return flagCandidates(append(c.allFlags(), cli.HelpFlag)...)
	case c.complete != nil:
		return c.complete(dir)
	default:
		return commandCandidates(c.subcommands)
	}
}

func commandCandidates(commands []command) []candidate {
	var found []candidate
	for _, c := range commands {
		found = append(found, candidate{word: c.name, summary: c.summary})
	}
	return found
}

func flagCandidates(flags ...cli.Flag) []candidate {
	var found []candidate
	for _, flag := range flags {
		usage := strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", "")
		found = append(found, candidate{word: "--" + flag.Names()[0], summary: usage})
	}
	return found
}

func valueCandidates(c command, flagName string) []candidate {
	for _, flag := range c.flags {
		if choice, ok := flag.(choiceFlag); ok && choice.Name == flagName {
			return plainCandidates(choice.choices)
		}
	}
	return nil
}

func ruleCandidates(string) []candidate {
	var found []candidate
	for _, rule := range rules.All() {
		found = append(found, candidate{word: string(rule.ID), summary: rule.Title})
	}
	return found
}

// safeName matches a name that needs no quoting. Only those are offered, since a config may be hostile.
var safeName = regexp.MustCompile(`^\w[\w.@/-]*$`)

// serverCandidates returns the servers of the project at dir. It starts none of them.
func serverCandidates(dir string) []candidate {
	g, err := gate.Open(dir, gate.Options{})
	if err != nil {
		return nil
	}
	unsafe := func(name string) bool { return !safeName.MatchString(name) }
	return plainCandidates(slices.DeleteFunc(g.Configured(), unsafe))
}

func plainCandidates(words []string) []candidate {
	var found []candidate
	for _, word := range words {
		found = append(found, candidate{word: word})
	}
	return found
}
