package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
)

// commandLine is a command line taken apart. The flag parser stops at the
// first operand, so it is given the command's name and the flags alone.
type commandLine struct {
	parsed    []string
	operands  []string
	afterDash []string
}

func split(commands []command, args []string) (line commandLine, err error) {
	var flags, words []string
	for ; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--":
			line.afterDash, args = args[1:], args[:1]
		case !strings.HasPrefix(arg, "-") || arg == "-":
			words = append(words, arg)
		case !takesValue(commands, arg):
			flags = append(flags, arg)
		case len(args) == 1 || strings.HasPrefix(args[1], "--"):
			return line, fmt.Errorf("%s needs a value", arg)
		default:
			flags, args = append(flags, arg, args[1]), args[1:]
		}
	}
	if len(words) > 0 && words[0] == "help" {
		words, flags = words[1:], []string{"--help"}
	}
	asked, choice := resolve(commands, words)
	path := strings.Join(append([]string{"sentinel"}, words[:asked]...), " ")
	asksAboutSentinel := func(flag string) bool {
		return slices.Contains([]string{"h", "help", "v", "version"}, strings.TrimLeft(flag, "-"))
	}
	var names []string
	for _, c := range choice.subcommands {
		names = append(names, c.name)
	}
	line.parsed, line.operands = slices.Concat(words[:asked], flags), words[asked:]
	switch {
	case names != nil && asked < len(words):
		return line, hint.With(fmt.Errorf("there is no command %q%s", words[asked], suggest.Instead(words[asked], names)), `run "`+path+` --help"`)
	case slices.ContainsFunc(flags, asksAboutSentinel):
	case asked == 0:
		return line, hint.New("no command given", `run "sentinel approve" to lock this project's servers, or "sentinel --help"`)
	case names != nil:
		return line, hint.New("no command given", path+" "+strings.Join(names, "|"))
	case choice.operands == "" && len(line.names()) > 0:
		return line, hint.With(fmt.Errorf("%s takes no arguments", strings.Join(words[:asked], " ")), `run "`+path+` --help"`)
	}
	return line, nil
}

// resolve returns the command that the first n words name. With none, it is Sentinel itself.
func resolve(commands []command, words []string) (n int, c command) {
	for c.subcommands = commands; n < len(words); n++ {
		i := slices.IndexFunc(c.subcommands, func(sub command) bool { return sub.name == words[n] })
		if i < 0 {
			break
		}
		c = c.subcommands[i]
	}
	return n, c
}

// takesValue reports whether arg is a flag whose value is the next argument.
func takesValue(commands []command, arg string) bool {
	return slices.ContainsFunc(commands, func(c command) bool {
		return takesValue(c.subcommands, arg) || slices.ContainsFunc(append(c.flags, dirFlag()), func(flag cli.Flag) bool {
			_, isSwitch := flag.(*cli.BoolFlag)
			return !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
		})
	})
}

// names returns the operands of a command that starts nothing of the user's, for which "--" only ends the flags.
func (l commandLine) names() []string { return slices.Concat(l.operands, l.afterDash) }

// targets returns the operands, and the command after "--" if there is one.
func (l commandLine) targets() (targets []gate.Target) {
	for _, name := range l.operands {
		targets = append(targets, gate.Target{Name: name})
	}
	if len(l.afterDash) > 0 {
		targets = append(targets, gate.Target{Command: l.afterDash})
	}
	return targets
}
