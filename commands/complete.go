package commands

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/rules"
)

// completeRequest starts the first argument of a call from a completion script.
// The word under the cursor is joined to it, since some shells drop an empty
// argument, and the words before the cursor follow.
const completeRequest = "__complete="

var (
	// Candidates are read from the help, which lists a flag's values and names the kind of an operand.
	choices     = regexp.MustCompile(`: ((?:\w+, )*\w+) or (\w+)$`)
	placeholder = regexp.MustCompile(`[A-Z]+`)

	// A config may come from a stranger, so only names that need no quoting are offered.
	plainName = regexp.MustCompile(`^\w[\w.@/-]*$`)
)

// candidate is a word that may come next.
type candidate struct{ word, summary string }

// complete prints the candidates that start with word. Given none, a shell offers files.
func complete(word string, before []string) {
	var joined string
	if flag, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(flag, "-") {
		joined, word, before = flag+"=", value, append(before, flag)
	}
	for _, c := range candidates(before, strings.HasPrefix(word, "-")) {
		if strings.HasPrefix(c.word, word) {
			fmt.Printf("%s%s\t%s\n", joined, c.word, c.summary)
		}
	}
}

func candidates(before []string, wantsFlag bool) []candidate {
	commands, dir := all(), "."
	var words []string
	var awaited string // the flag whose value comes next
	for _, arg := range before {
		switch {
		case arg == "--":
			return nil
		case awaited == "C" || awaited == "dir":
			dir, awaited = arg, ""
		case awaited != "":
			awaited = ""
		case !strings.HasPrefix(arg, "-"):
			words = append(words, arg)
		case takesValue(commands, arg):
			awaited = strings.TrimLeft(arg, "-")
		}
	}
	switch n, c := resolve(commands, words); {
	case awaited != "":
		return valueCandidates(c, awaited)
	case n == 0 && wantsFlag:
		return flagCandidates(cli.HelpFlag, cli.VersionFlag)
	case wantsFlag:
		return flagCandidates(append(c.flags, dirFlag(), cli.HelpFlag)...)
	case c.subcommands != nil:
		return commandCandidates(c.subcommands)
	default:
		return operandCandidates(c, dir)
	}
}

func commandCandidates(commands []command) (found []candidate) {
	for _, c := range commands {
		found = append(found, candidate{c.name, c.summary})
	}
	return found
}

func flagCandidates(flags ...cli.Flag) (found []candidate) {
	for _, flag := range flags {
		found = append(found, candidate{"--" + flag.Names()[0], usageOf(flag)})
	}
	return found
}

func valueCandidates(c command, name string) []candidate {
	for _, flag := range c.flags {
		if listed := choices.FindStringSubmatch(usageOf(flag)); listed != nil && slices.Contains(flag.Names(), name) {
			return bare(append(strings.Split(listed[1], ", "), listed[2]))
		}
	}
	return nil
}

func operandCandidates(c command, dir string) (found []candidate) {
	switch placeholder.FindString(c.operands) {
	case "SHELL":
		return bare(shells)
	case "ID":
		for _, rule := range rules.All() {
			found = append(found, candidate{string(rule.ID), rule.Title})
		}
	case "SERVER", "TARGET":
		g, err := gate.Open(dir, gate.Options{})
		if err != nil {
			return nil
		}
		for _, name := range g.Configured() {
			if plainName.MatchString(name) {
				found = append(found, candidate{word: name})
			}
		}
	}
	return found
}

func bare(words []string) (found []candidate) {
	for _, word := range words {
		found = append(found, candidate{word: word})
	}
	return found
}

func usageOf(flag cli.Flag) string {
	return strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", "")
}
