package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/internal/hint"
)

// commandLine is a command line taken apart, so that flags may stand anywhere in it.
// The flag parser stops at the first operand, so it is given only the command's name and the flags.
type commandLine struct {
	parserArgs []string
	operands   []string
	afterDash  []string // what follows "--"
}

// parseCommandLine takes args apart, and checks that they name a command.
func parseCommandLine(root command, args []string) (commandLine, error) {
	words, flags, afterDash, err := splitArgs(root, args)
	if err != nil {
		return commandLine{}, err
	}
	for len(words) > 0 && (words[0] == "help" || words[0] == "version") {
		flags = []string{"--" + words[0]}
		words = words[1:]
	}
	c, depth := root.find(words)
	name := words[:depth]
	line := commandLine{parserArgs: slices.Concat(name, flags), operands: words[depth:], afterDash: afterDash}
	path := strings.Join(append([]string{programName}, name...), " ")
	switch {
	case c.subcommands != nil && len(line.operands) > 0:
		return line, unknownCommand(path, line.operands[0], c.subcommandNames())
	case slices.ContainsFunc(flags, isHelpOrVersion):
		return line, nil
	case depth == 0:
		return line, hint.New("no command given",
			`run "sentinel approve" to lock this project's servers, or "sentinel --help"`)
	case c.subcommands != nil:
		return line, hint.New("no command given", path+" "+strings.Join(c.subcommandNames(), "|"))
	case c.operands == "" && len(line.names()) > 0:
		return line, hint.New(strings.Join(name, " ")+" takes no arguments", helpAdvice(path))
	default:
		return line, nil
	}
}

// splitArgs sorts args into plain words, flags with their values, and what follows "--".
func splitArgs(root command, args []string) (words, flags, afterDash []string, err error) {
	for i := 0; i < len(args); i++ {
		arg, rest := args[i], args[i+1:]
		switch {
		case arg == "--":
			return words, flags, rest, nil
		case !strings.HasPrefix(arg, "-") || arg == "-":
			words = append(words, arg)
		case !root.takesValue(arg):
			flags = append(flags, arg)
		case len(rest) == 0 || strings.HasPrefix(rest[0], "--"):
			return nil, nil, nil, fmt.Errorf("%s needs a value", arg)
		default:
			flags = append(flags, arg, rest[0])
			i++
		}
	}
	return words, flags, nil, nil
}

func isHelpOrVersion(flag string) bool {
	return slices.Contains([]string{"h", "help", "v", "version"}, strings.TrimLeft(flag, "-"))
}

// find follows the leading words down from c, and returns the command that they name and how many words that took.
func (c command) find(words []string) (found command, depth int) {
	for depth, word := range words {
		i := slices.Index(c.subcommandNames(), word)
		if i < 0 {
			return c, depth
		}
		c = c.subcommands[i]
	}
	return c, len(words)
}

func (c command) subcommandNames() []string {
	var names []string
	for _, sub := range c.subcommands {
		names = append(names, sub.name)
	}
	return names
}

// takesValue reports whether arg is a flag, of c or of any command below it, whose value is the next argument.
func (c command) takesValue(arg string) bool {
	for _, flag := range c.allFlags() {
		_, isSwitch := flag.(*cli.BoolFlag)
		if !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-")) {
			return true
		}
	}
	return slices.ContainsFunc(c.subcommands, func(sub command) bool { return sub.takesValue(arg) })
}

// names returns the operands of a command for which "--" only ends the flags, and introduces no program to start.
func (l commandLine) names() []string { return slices.Concat(l.operands, l.afterDash) }

// targets returns the operands, and the program after "--" if there is one.
func (l commandLine) targets() []gate.Target {
	var targets []gate.Target
	for _, name := range l.operands {
		targets = append(targets, gate.Target{Name: name})
	}
	if len(l.afterDash) > 0 {
		targets = append(targets, gate.Target{Command: l.afterDash})
	}
	return targets
}
