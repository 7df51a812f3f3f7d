package wrap

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/document"
)

// HookFile is where Claude Code keeps a project's hooks.
const HookFile = ".claude/settings.json"

var (
	hookEvents = []string{"SessionStart", "UserPromptSubmit"}
	// hookGroup is what wrap adds to the list of each event.
	hookGroup = tree.Literal(`{"hooks": [{"type": "command", "command": "sentinel hook"}]}`)
	// hookCommand matches "sentinel hook", also with a path before it.
	hookCommand = regexp.MustCompile(`(?:^|["'/\\])sentinel(?:\.exe)?["']? +hook$`)
)

// WantsHook reports whether Claude Code will start the proxy, and does not run the hook.
func (p *Plan) WantsHook() bool {
	if !slices.ContainsFunc(p.result.Proxies, func(s project.Source) bool { return s.File == ".mcp.json" }) {
		return false
	}
	d, err := p.openHooks()
	if err != nil {
		return false
	}
	return slices.ContainsFunc(hookEvents, func(event string) bool { return !runsHook(d, event) })
}

// AddHook makes the plan install the hook too.
func (p *Plan) AddHook() error { return p.editHooks(addHook) }

func (p *Plan) openHooks() (*document.Draft, error) {
	return document.Open(p.result.Root, HookFile, [][]string{{"hooks"}})
}

// editHooks applies an edit for each event, and adds the result to the plan.
func (p *Plan) editHooks(edit func(d *document.Draft, event string)) error {
	d, err := p.openHooks()
	if err != nil {
		return err
	}
	for _, event := range hookEvents {
		edit(d, event)
	}
	content, err := d.Content()
	if err != nil {
		return err
	}
	if d.Changed() {
		p.Changes = append(p.Changes, Change{File: d.Name, Old: d.Original, New: content, path: d.Path})
	}
	return nil
}

func hooksIn(d *document.Draft) *tree.Value { return d.Root().Value.Get("hooks") }

// runsHook reports whether an event always runs Sentinel's hook, even
// one that a person has given a path, a timeout or neighbours.
func runsHook(d *document.Draft, event string) bool {
	for _, group := range hooksIn(d).Get(event).Items() {
		if group.Get("matcher").Text() != "" {
			continue
		}
		for _, hook := range group.Get("hooks").Items() {
			if hookCommand.MatchString(hook.Get("command").Text()) {
				return true
			}
		}
	}
	return false
}

// addHook adds the hook to an event, with whichever of the list, the map and the file are missing.
func addHook(d *document.Draft, event string) {
	if runsHook(d, event) {
		return
	}
	at := tree.Pointer("/hooks").Child(event)
	newList := tree.NewArray(hookGroup)
	newHooks := tree.NewObject(tree.Member{Name: event, Value: newList})
	hooks := hooksIn(d)
	switch {
	case strings.TrimSpace(d.Text) == "":
		d.SetRoot(tree.NewObject(tree.Member{Name: "hooks", Value: newHooks}))
	case hooks == nil:
		d.Insert(at.Parent(), newHooks, "")
	case hooks.Get(event) == nil:
		d.Insert(at, newList, "")
	default:
		d.Insert(at.Child("-"), hookGroup, "")
	}
}

// removeHook removes the hook that addHook wrote, with the list, the map and the file if they hold nothing else.
func removeHook(d *document.Draft, event string) {
	hooks := hooksIn(d)
	groups := hooks.Get(event).Items()
	i := slices.IndexFunc(groups, hookGroup.Equal)
	if i < 0 {
		return
	}
	at := tree.Pointer("/hooks").Child(event)
	switch {
	case len(groups) > 1:
		d.Remove(at.Child(strconv.Itoa(i)))
	case len(hooks.Members()) > 1:
		d.Remove(at)
	default:
		d.Remove(at.Parent())
		if tree.Literal(d.Text).Equal(tree.NewObject()) {
			d.Text = ""
		}
	}
}
