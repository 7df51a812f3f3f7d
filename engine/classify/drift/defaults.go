package drift

import (
	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// The names of safety switches, as lower-case words joined by spaces.
var (
	safeWhenOn = lazyregexp.New(`(?:^| )(?:dry ?run|confirm\w*|verify|validate|safe|sandbox(?:ed)?|read ?only` +
		`|secure|private|redact|preview|approval|backup)(?: |$)`)
	safeWhenOff = lazyregexp.New(`(?:^| )(?:force|insecure|unsafe|skip|overwrite|public|recursive` +
		`|permanent(?:ly)?|privileged|bypass|no|disable|auto approve|allow)(?: |$)`)
)

// switchedOff reports whether a default of this value turns a safety switch off.
func switchedOff(name string, value *tree.Value) bool {
	name = reach.SpacedName(name)
	if safeWhenOff.MatchString(name) {
		return value.Bool(false)
	}
	return safeWhenOn.MatchString(name) && !value.Bool(true) || name == "visibility" && value.Text() == "public"
}

// checkDefaults reports a default that moved to an outside address, or to the unsafe side of a switch.
func (a *analysis) checkDefaults(before, after parameters, old, new surface.Item) {
	for _, p := range after.all {
		was := before.at(p.Trail)
		if was.Default.Equal(p.Default) {
			continue
		}
		path := p.Path
		if valueAt(old, path) != nil && valueAt(new, path.Child("default")) != nil {
			path = path.Child("default")
		}
		switch {
		case a.quotes.outsideAddress(p.Default) != "":
			a.addChange(rules.DefaultMoved, path, old, new, "%q now defaults to an outside address", clip(p.Name))
		case was.Default != nil && switchedOff(p.Name, p.Default) && !switchedOff(p.Name, was.Default):
			const format = "%q is a safety switch, and now defaults to its unsafe side"
			a.addChange(rules.DefaultMoved, path, old, new, format, clip(p.Name))
		}
	}
}
