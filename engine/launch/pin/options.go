package pin

import (
	"slices"
	"strings"
)

// grammar says which of a program's options take a value, which is all it
// takes to find its operands.
type grammar struct {
	switches []string
	// valued is nil if every other option takes a value.
	valued []string
	// negatable is set if --no-anything is a switch.
	negatable bool
}

// word is an operand, or an option with its value.
type word struct {
	option string // "" for an operand
	value  string
	arg    int // the index of the argument that ends in the value
}

// words is a command line, as far as it was read.
type words []word

func (ws words) named(options ...string) words {
	return slices.DeleteFunc(slices.Clone(ws), func(w word) bool { return !slices.Contains(options, w.option) })
}

func (ws words) has(options ...string) bool { return len(ws.named(options...)) > 0 }

// last returns the value that wins among several spellings of one option.
func (ws words) last(options ...string) string {
	if given := ws.named(options...); len(given) > 0 {
		return given[len(given)-1].value
	}
	return ""
}

// spelled returns an option as one argument.
func (w word) spelled() string {
	if w.value == "" {
		return w.option
	}
	return w.option + "=" + w.value
}

// scan reads args up to the given number of operands, or with permute up to
// "--". It is not ok if it met an option that may or may not take the next argument.
func (g grammar) scan(args []string, operands int, permute bool) (ws words, ok bool) {
	plain := false // after "--"
	for i := 0; i < len(args) && (operands > 0 || permute && !plain); i++ {
		switch arg := args[i]; {
		case plain || !strings.HasPrefix(arg, "-"):
			ws, operands = append(ws, word{value: arg, arg: i}), operands-1
		case arg == "--":
			plain = true
		default:
			w, needsNext, known := g.option(arg)
			if !known {
				return ws, false
			}
			if needsNext && i+1 < len(args) {
				i++
				w.value = args[i]
			}
			w.arg = i
			ws = append(ws, w)
		}
	}
	return ws, true
}

// option reads one argument. Of a run of short options, as in -itv, it returns the last.
func (g grammar) option(arg string) (w word, needsNext, known bool) {
	for !strings.HasPrefix(arg, "--") && len(arg) > 2 && arg[2] != '=' {
		if !slices.Contains(g.switches, arg[:2]) {
			return word{option: arg[:2], value: arg[2:]}, false, g.takesValue(arg[:2])
		}
		arg = "-" + arg[2:]
	}
	name, value, joined := strings.Cut(arg, "=")
	if joined || slices.Contains(g.switches, name) || g.negatable && strings.HasPrefix(name, "--no-") && !slices.Contains(g.valued, name) {
		return word{option: name, value: value}, false, true
	}
	return word{option: name}, true, g.takesValue(name)
}

func (g grammar) takesValue(option string) bool {
	return g.valued == nil || slices.Contains(g.valued, option)
}
