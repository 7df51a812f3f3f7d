package pin

import (
	"slices"
	"strings"
)

// grammar says which of a program's options take a value, which is all it
// takes to find its operands.
type grammar struct {
	// switches are the options that take no value.
	switches []string
	// valued are the options that take one. If it is nil, every option that is not a switch does.
	valued []string
	// negatable is set if --no-anything is a switch.
	negatable bool
}

// argument is an operand, or an option with its value.
type argument struct {
	option string // "" for an operand
	value  string
	index  int // of the element of argv that ends in the value
}

// arguments is the launcher's part of a command line, parsed.
type arguments []argument

// named returns the arguments that give one of these options. The option "" selects the operands.
func (parsed arguments) named(options ...string) arguments {
	return slices.DeleteFunc(slices.Clone(parsed), func(a argument) bool {
		return !slices.Contains(options, a.option)
	})
}

func (parsed arguments) has(options ...string) bool { return len(parsed.named(options...)) > 0 }

// last returns the last value given to an option under any of its names, or "".
func (parsed arguments) last(options ...string) string {
	if given := parsed.named(options...); len(given) > 0 {
		return given[len(given)-1].value
	}
	return ""
}

// format returns an option as one element of argv.
func (a argument) format() string {
	if a.value == "" {
		return a.option
	}
	return a.option + "=" + a.value
}

// scan parses args until it has the given number of operands. With permute it goes on to "--", since options may
// follow operands. It is not ok if it meets an unknown option, which may or may not take the next argument.
func (g grammar) scan(args []string, operands int, permute bool) (parsed arguments, ok bool) {
	afterDashes := false
	for i := 0; i < len(args); i++ {
		optionsMayFollow := permute && !afterDashes
		if operands <= 0 && !optionsMayFollow {
			break
		}
		switch arg := args[i]; {
		case afterDashes || !strings.HasPrefix(arg, "-"):
			parsed = append(parsed, argument{value: arg, index: i})
			operands--
		case arg == "--":
			afterDashes = true
		default:
			a, needsNext, known := g.option(arg)
			if !known {
				return parsed, false
			}
			if needsNext && i+1 < len(args) {
				i++
				a.value = args[i]
			}
			a.index = i
			parsed = append(parsed, a)
		}
	}
	return parsed, true
}

// option parses one element of argv, and reports whether its value is the next element.
// For a run of short options, such as -itv, it returns the last.
func (g grammar) option(arg string) (a argument, needsNext, known bool) {
	for !strings.HasPrefix(arg, "--") && len(arg) > 2 && arg[2] != '=' {
		if !slices.Contains(g.switches, arg[:2]) {
			return argument{option: arg[:2], value: arg[2:]}, false, g.takesValue(arg[:2])
		}
		arg = "-" + arg[2:]
	}
	name, value, joined := strings.Cut(arg, "=")
	negated := g.negatable && strings.HasPrefix(name, "--no-") && !slices.Contains(g.valued, name)
	if joined || negated || slices.Contains(g.switches, name) {
		return argument{option: name, value: value}, false, true
	}
	return argument{option: name}, true, g.takesValue(name)
}

func (g grammar) takesValue(option string) bool {
	return g.valued == nil || slices.Contains(g.valued, option)
}
