package commands

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var check func(path string, c command)
	check = func(path string, c command) {
		for _, sub := range c.subcommands {
			check(path+" "+sub.name, sub)
		}
		if c.subcommands == nil && len(c.examples) == 0 {
			t.Errorf("%s has no example", path)
		}
		for _, example := range c.examples {
			_, args, found := strings.Cut(example, path)
			if !found {
				t.Errorf("%q is no example of %s", example, path)
			}
			args, _, _ = strings.Cut(args, " -- ")
			for word := range strings.FieldsSeq(args) {
				name, isFlag := strings.CutPrefix(word, "--")
				named := func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) }
				if isFlag && !slices.ContainsFunc(c.allFlags(), named) {
					t.Errorf("%q: %s has no flag %s", example, path, word)
				}
			}
		}
	}
	check(programName, root())
}
