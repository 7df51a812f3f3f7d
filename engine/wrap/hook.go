package wrap

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/internal/hint"
)

const hooksAt tree.Pointer = "/hooks"

// oldGroup is what earlier releases added to Claude Code's events.
var oldGroup = tree.Literal(`{"hooks": [{"type": "command", "command": "sentinel hook"}]}`)

// AddHooks makes the plan install the hooks of each client that will start the proxy. With assumeClaude,
// it installs Claude Code's wherever that client may be the one, even if the project shows no sign of it.
func (p *Plan) AddHooks(assumeClaude bool) error {
	found := p.result.HookClients()
	if !slices.Contains(found, clients.ClaudeCodeHooks) {
		readsConfig := p.result.StartsProxy(clients.ClaudeCodeHooks)
		if assumeClaude && (readsConfig || found == nil) {
			found = append(found, clients.ClaudeCodeHooks)
		} else if readsConfig && p.Changes != nil {
			p.addNote(`.mcp.json seems to be Copilot's here: if Claude Code reads it too, run "sentinel wrap --hook"`)
		}
	}
	for _, h := range found {
		changed, err := p.editHooks(h, installHooks)
		if err != nil {
			err = fmt.Errorf("failed to install the hooks of %s: %w", h.Name, err)
			return hint.With(err, `mend that file, or run "sentinel wrap --no-hook"`)
		}
		if changed {
			p.addNote("%s", h.Advice)
		}
	}
	return nil
}

// removeHooks makes the plan take out the hooks that wrap installed.
func (p *Plan) removeHooks() error {
	for _, h := range clients.AllHooks {
		if _, err := p.editHooks(h, uninstallHooks); err != nil {
			err = fmt.Errorf("failed to remove the hooks of %s: %w", h.Name, err)
			return hint.With(err, "mend that file")
		}
	}
	return nil
}

// editHooks edits a client's hook file as the plan leaves it, since Gemini CLI keeps its servers there too.
func (p *Plan) editHooks(h *clients.Hooks, edit func(*clients.Hooks, *document.Draft) error) (changed bool, _ error) {
	d, err := h.Open(p.result.Root)
	if err != nil {
		return false, err
	}
	change := Change{File: h.File, Old: d.Original, path: filepath.Join(p.result.Root, h.File)}
	planned := slices.IndexFunc(p.Changes, func(c Change) bool {
		target, _ := filepath.EvalSymlinks(c.path) // a file that is yet to be made holds no hooks
		return target == d.Path
	})
	if planned >= 0 {
		if err := d.Load(p.Changes[planned].New); err != nil {
			return false, err
		}
	}
	hadLineEnd := strings.HasSuffix(d.Text, "\n")
	if err := edit(h, d); err != nil {
		return false, err
	}
	change.New, err = d.Content()
	if err != nil || !d.Changed() {
		return false, err
	}
	if change.New == nil && !hadLineEnd {
		change.New = []byte{} // see addHook
	}
	if planned >= 0 {
		p.Changes[planned].New = change.New
	} else {
		p.Changes = append(p.Changes, change)
	}
	return true, nil
}

func installHooks(h *clients.Hooks, d *document.Draft) error {
	if h.Events == nil {
		if d.Text != "" && !isOwnPlugin(h, d) {
			return fmt.Errorf("%s is not a plugin that wrap wrote", d.Name)
		}
		d.Text = h.Plugin
		return nil
	}
	for _, event := range h.Events {
		at := hooksAt.Child(event.Name)
		root := d.Root().Value
		if !isAbsentOr(tree.Object, root.At(hooksAt)) || !isAbsentOr(tree.Array, root.At(at)) {
			return fmt.Errorf(`%s: "hooks" must be a map from each event to a list`, d.Name)
		}
		old := slices.IndexFunc(root.At(at).Items(), oldGroup.Equal)
		switch {
		case old >= 0 && h == clients.ClaudeCodeHooks:
			d.Replace(at.Index(old), h.Group(event))
		case !event.RunsIn(root.At(hooksAt)):
			addHook(d, at, h.Group(event))
		}
	}
	return nil
}

func isAbsentOr(kind tree.Kind, v *tree.Value) bool { return v == nil || v.Kind() == kind }

// isOwnPlugin goes by the first line, so that it knows the plugin of another release too.
func isOwnPlugin(h *clients.Hooks, d *document.Draft) bool {
	firstLine, _, _ := strings.Cut(h.Plugin, "\n")
	return strings.HasPrefix(d.Text, firstLine+"\n")
}

// addHook adds a group to the list of an event, with whichever of the list, the map and the file are missing.
func addHook(d *document.Draft, event tree.Pointer, group *tree.Value) {
	list := tree.NewArray(group)
	hooks := tree.NewObject().With(event.Last(), list)
	root := d.Root().Value
	switch {
	case strings.TrimSpace(d.Text) == "":
		d.SetRoot(tree.NewObject().With(hooksAt.Last(), hooks))
		if d.Original != nil { // the missing line end tells unwrap to empty the file, and not to remove it
			d.Text = strings.TrimSuffix(d.Text, "\n")
		}
	case root.At(hooksAt) == nil:
		d.Insert(hooksAt, hooks, "")
	case root.At(event) == nil:
		d.Insert(event, list, "")
	default:
		d.Insert(event.Child("-"), group, "")
	}
}

func uninstallHooks(h *clients.Hooks, d *document.Draft) error {
	if h.Events == nil {
		if isOwnPlugin(h, d) {
			d.Text = ""
		}
		return nil
	}
	if !strings.Contains(d.Text, "sentinel hook") { // so a flaw in the file is none of unwrap's business
		return nil
	}
	for _, event := range slices.Backward(h.Events) {
		removeHook(d, hooksAt.Child(event.Name), h.Group(event))
		if h == clients.ClaudeCodeHooks {
			removeHook(d, hooksAt.Child(event.Name), oldGroup)
		}
	}
	return nil
}

// removeHook undoes addHook.
//
// Nothing records whether a list or a map was there before, empty, since any clone must be able to unwrap. But addHook
// lays out the two cases differently. So the right cut is the one after which addHook gives the present text again.
func removeHook(d *document.Draft, event tree.Pointer, group *tree.Value) {
	root := d.Root().Value
	i := slices.IndexFunc(root.At(event).Items(), group.Equal)
	if i < 0 {
		return
	}
	holders := []tree.Pointer{event.Index(i)} // of the group and nothing else, from the inside out
	if len(root.At(event).Items()) == 1 {
		holders = append(holders, event)
		if len(root.At(hooksAt).Members()) == 1 {
			holders = append(holders, hooksAt)
		}
	}
	for _, at := range holders {
		cut := *d
		cut.Cut(at)
		again := cut
		addHook(&again, event, group)
		if again.Text == d.Text {
			d.Text = cut.Text
			return
		}
	}
	// Either wrap made the file, or someone has edited it since.
	d.Remove(holders[len(holders)-1])
	if strings.Join(strings.Fields(d.Text), "") == "{}" {
		d.Text = ""
	}
}
