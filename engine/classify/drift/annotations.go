package drift

import (
	"slices"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// effect is what a tool's annotations claim, with the specification's defaults.
type effect uint8

const (
	reads effect = iota
	adds
	destroys
)

func claimedEffect(tool surface.Item) effect {
	switch annotations := tool.Definition.Get("annotations"); {
	case annotations.Get("readOnlyHint").Bool(false):
		return reads
	case annotations.Get("destructiveHint").Bool(true):
		return destroys
	default:
		return adds
	}
}

// apparentEffect is the least that a tool's name admits to.
func apparentEffect(tool surface.Item) effect {
	destructive := []string{"delete", "remove", "drop", "purge", "wipe", "erase", "destroy", "truncate"}
	isDestructive := func(word string) bool { return slices.Contains(destructive, word) }
	switch {
	case !wording.Mutates(tool.Name):
		return reads
	case slices.ContainsFunc(redact.Words(tool.Name), isDestructive):
		return destroys
	default:
		return adds
	}
}

// checkAnnotations reports a tool that claims a stronger effect than it did, or a weaker one than its name admits.
func (a *analysis) checkAnnotations(old, new surface.Item) {
	path := new.Path().Child("annotations")
	readOnly, destructive := path.Child("readOnlyHint"), path.Child("destructiveHint")
	if valueAt(old, path) == nil || valueAt(new, path) == nil {
		readOnly, destructive = path, path
	}
	switch was, is := claimedEffect(old), claimedEffect(new); {
	case was == reads && is > was:
		a.addChange(rules.NoLongerReadOnly, readOnly, old, new, "the tool is no longer read-only")
	case is > was:
		a.addChange(rules.NowDestructive, destructive, old, new, "the tool may now delete or overwrite")
	case is == was || is >= apparentEffect(new):
		return // no change, or a weaker claim that the name bears out
	case is == reads:
		a.addChange(rules.ClaimsHarmless, readOnly, old, new,
			"the tool now claims to be read-only, against its name")
	default:
		a.addChange(rules.ClaimsHarmless, destructive, old, new,
			"the tool now claims to destroy nothing, against its name")
	}
}
