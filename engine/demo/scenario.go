// Package demo plays a scenario through the real engine, in a project and a state directory that last only as long
// as the play.
//
// [Load] reads a [Scenario]: some scripted servers, and steps that each run one of Sentinel's commands and say what
// to expect of it. [Scenario.Play] runs the steps and yields an [Event] for all that happens, and a [Narrator] prints
// the events.
//
// A scenario may come from anyone. It has no way to name a command, an address or a file: the sandbox writes each
// server's launch itself.
package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/scenarios"
)

// Scenario is a story, and what the engine is expected to make of it.
type Scenario struct {
	Name  string // or the path of its file
	Title string

	servers *tree.Value // what each declares at first, by name
	policy  *tree.Value // nil if there is none
	steps   []step
}

// step is something that happens, and the command that is run after it.
type step struct {
	line    int
	say     string
	release *tree.Value // a merge patch for the servers
	tamper  *tampering
	command string // a key of commands

	prompt string
	calls  []call

	expect, findings, seq expectation
}

// tampering replaces a text in the ledger's entries of one kind.
type tampering struct {
	kind     chain.Kind
	old, new string
}

// call is what the agent asks of the proxy, and what the server answers if it is reached.
type call struct {
	tool   string
	args   *tree.Value
	result string

	expect, rule expectation
}

// expectation is zero where the scenario has none.
type expectation struct {
	line int
	want string
}

func (e expectation) isSet() bool { return e != expectation{} }

// findingsText spells findings so that their order does not count.
func findingsText(findings []string) string {
	if len(findings) == 0 {
		return "no findings"
	}
	return strings.Join(slices.Sorted(slices.Values(findings)), ", ")
}

const extension = ".yaml"

// Names returns the names of the built-in scenarios.
func Names() []string {
	var names []string
	files, _ := scenarios.Files.ReadDir(".") // it is embedded
	for _, f := range files {
		names = append(names, strings.TrimSuffix(f.Name(), extension))
	}
	return names
}

// Load returns the built-in scenario of this name, or else the one in the file at this path.
func Load(name string) (*Scenario, error) {
	text, err := scenarios.Files.ReadFile(name + extension)
	if err != nil {
		text, err = textfile.Read(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no scenario or file is named %q%s", name, suggest.Instead(name, Names()))
	}
	if err != nil {
		return nil, err
	}
	s, err := parse(text, name)
	if err != nil {
		return nil, err
	}
	s.Name = name
	return s, nil
}
