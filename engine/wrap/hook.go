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
	hookGroup  = tree.Literal(`{"hooks": [{"type": "command", "command": "sentinel hook"}]}`)
)

func openHooks(root string) (*document.Draft, error) {
	return document.Open(root, HookFile, [][]string{{"hooks"}})
}

func hooksIn(d *document.Draft) *tree.Value { return d.Root().Value.Get("hooks") }

// hookAt returns the place of Sentinel's hook among those of an event, or -1.
func hookAt(d *document.Draft, event string) int {
	return slices.IndexFunc(hooksIn(d).Get(event).Items(), hookGroup.Equal)
}

var hookCommand = regexp.MustCompile(`(?:^|["'/\\])sentinel(?:\.exe)?["']? +hook$`)

// runsHook also finds a hook that a person has given a path, a timeout or neighbours.
func runsHook(d *document.Draft, event string) bool {
	return slices.ContainsFunc(hooksIn(d).Get(event).Items(), func(group *tree.Value) bool {
		return group.Get("matcher").Text() == "" &&
			slices.ContainsFunc(group.Get("hooks").Items(), func(hook *tree.Value) bool { return hookCommand.MatchString(hook.Get("command").Text()) })
	})
}

// WantsHook reports whether Claude Code will start the proxy, and does not run the hook.
func (p *Plan) WantsHook() bool {
	d, err := openHooks(p.result.Root)
	return err == nil && slices.ContainsFunc(p.result.Proxies, func(s project.Source) bool { return s.File == ".mcp.json" }) &&
		slices.ContainsFunc(hookEvents, func(event string) bool { return !runsHook(d, event) })
}

// AddHook makes the plan install the hook too.
func (p *Plan) AddHook() error {
	return p.editHooks(func(d *document.Draft, event string) {
		at := tree.Pointer("/hooks").Child(event)
		only := tree.NewObject(tree.Member{Name: event, Value: tree.NewArray(hookGroup)})
		switch hooks := hooksIn(d); {
		case runsHook(d, event):
		case strings.TrimSpace(d.Text) == "":
			d.SetRoot(tree.NewObject(tree.Member{Name: "hooks", Value: only}))
		case hooks == nil:
			d.Insert(at.Parent(), only, "")
		case hooks.Get(event) == nil:
			d.Insert(at, tree.NewArray(hookGroup), "")
		default:
			d.Insert(at.Child("-"), hookGroup, "")
		}
	})
}

// removeHook also removes what held nothing else.
func (p *Plan) removeHook() error {
	return p.editHooks(func(d *document.Draft, event string) {
		at := tree.Pointer("/hooks").Child(event)
		switch i, hooks := hookAt(d, event), hooksIn(d); {
		case i < 0:
		case len(hooks.Get(event).Items()) > 1:
			d.Remove(at.Child(strconv.Itoa(i)))
		case len(hooks.Members()) > 1:
			d.Remove(at)
		default:
			if d.Remove(at.Parent()); tree.Literal(d.Text).Equal(tree.NewObject()) {
				d.Text = ""
			}
		}
	})
}

func (p *Plan) editHooks(edit func(d *document.Draft, event string)) error {
	d, err := openHooks(p.result.Root)
	if err != nil {
		return err
	}
	for _, event := range hookEvents {
		edit(d, event)
	}
	content, err := d.Content()
	if err == nil && d.Changed() {
		p.Changes = append(p.Changes, Change{d.Name, d.Original, content, d.Path})
	}
	return err
}
