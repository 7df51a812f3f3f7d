package project

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// HookFile is where Claude Code keeps a project's hooks.
const HookFile = ".claude/settings.json"

var (
	hookEvents = []string{"SessionStart", "UserPromptSubmit"}
	hookGroup  = literal(`{"hooks": [{"type": "command", "command": "sentinel hook"}]}`)
)

func (d *draft) hooks() node {
	doc, err := parseDocument([]byte(d.text), d.name, [][]string{{"hooks"}})
	if err != nil {
		d.err, doc = err, new(document)
	}
	return doc.root().get("hooks")
}

// hookAt returns the place of Sentinel's hook among those of an event, or -1.
func (d *draft) hookAt(event string) int {
	return slices.IndexFunc(d.hooks().value.Get(event).Items(), hookGroup.Equal)
}

var hookCommand = regexp.MustCompile(`(?:^|["'/\\])sentinel(?:\.exe)?["']? +hook$`)

// runsHook also finds a hook that a person has given a path, a timeout or neighbours.
func (d *draft) runsHook(event string) bool {
	return slices.ContainsFunc(d.hooks().value.Get(event).Items(), func(group *tree.Value) bool {
		return group.Get("matcher").Text() == "" &&
			slices.ContainsFunc(group.Get("hooks").Items(), func(hook *tree.Value) bool { return hookCommand.MatchString(hook.Get("command").Text()) })
	})
}

// WantsHook reports whether Claude Code starts the proxy, and does not run the hook.
func (p *Project) WantsHook() bool {
	d, err := openDraft(p.Root, HookFile)
	return err == nil && slices.ContainsFunc(p.proxies, func(s Source) bool { return s.File == ".mcp.json" }) &&
		slices.ContainsFunc(hookEvents, func(event string) bool { return !d.runsHook(event) })
}

// AddHook makes the plan install the hook too.
func (p *Plan) AddHook() error {
	return p.editHooks(func(d *draft, event string) {
		at := tree.Pointer("/hooks").Child(event)
		only := tree.NewObject(tree.Member{Name: event, Value: tree.NewArray(hookGroup)})
		switch hooks := d.hooks().value; {
		case d.runsHook(event):
		case strings.TrimSpace(d.text) == "":
			d.text = renderJSON(tree.NewObject(tree.Member{Name: "hooks", Value: only}), "", "  ") + "\n"
		case hooks == nil:
			d.insert(at.Parent(), only, "")
		case hooks.Get(event) == nil:
			d.insert(at, tree.NewArray(hookGroup), "")
		default:
			d.insert(at.Child("-"), hookGroup, "")
		}
	})
}

// removeHook also removes what held nothing else.
func (p *Plan) removeHook() error {
	return p.editHooks(func(d *draft, event string) {
		at := tree.Pointer("/hooks").Child(event)
		switch i, hooks := d.hookAt(event), d.hooks().value; {
		case i < 0:
		case len(hooks.Get(event).Items()) > 1:
			d.drop(at.Child(strconv.Itoa(i)))
		case len(hooks.Members()) > 1:
			d.drop(at)
		default:
			if d.drop(at.Parent()); literal(d.text).Equal(tree.NewObject()) {
				d.text = ""
			}
		}
	})
}

func (p *Plan) editHooks(edit func(d *draft, event string)) error {
	d, err := openDraft(p.Result.Root, HookFile)
	if err != nil {
		return err
	}
	for _, event := range hookEvents {
		edit(d, event)
	}
	content, err := d.content()
	if err == nil && d.text != d.opened {
		p.Changes = append(p.Changes, Change{d.name, d.original, content, d.path})
	}
	return err
}
