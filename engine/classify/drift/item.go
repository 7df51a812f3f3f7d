package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// checkRemoved reports an item that is gone. One outside a list, such as the instructions, counts as changed.
func (a *analysis) checkRemoved(it surface.Item) {
	if a.listTooLarge(it.Kind) {
		return
	}
	if it.Kind.IsList() {
		a.add(rules.ItemRemoved, it.Path(), "the %s is gone", noun(it))
		return
	}
	a.checkChanged(it, surface.Item{Kind: it.Kind})
}

func (a *analysis) checkAdded(it surface.Item) {
	a.addHits(a.inspect(it), surface.Item{}, it)
	a.addNewItem(it)
}

// addNewItem adds the finding that shows a new item whole.
func (a *analysis) addNewItem(it surface.Item) {
	f := a.add(rules.ItemAdded, it.Path(), "new %s", noun(it))
	f.New = it.String()
}

// checkChanged runs every check on an item that both surfaces have, and then reports the edits that none explains.
func (a *analysis) checkChanged(old, new surface.Item) {
	if nameTooLong(new) {
		a.addHits(a.inspect(new), old, new)
		return
	}
	all := edits(new.Path(), old.Definition, new.Definition)
	if len(all) == 0 {
		return
	}
	first := len(a.found)
	// Both sides are read in today's context, so only the edit can fire a rule.
	a.addHits(wording.WithoutApproved(newHits(a.inspect(new), a.inspect(old)), old), old, new)
	a.addHits(wording.LostSafeguards(old, new), old, new)
	switch new.Kind {
	case surface.Tools:
		a.checkAnnotations(old, new)
		a.checkInputSchema(old, new)
		a.checkOutputSchema(old, new)
	case surface.Prompts:
		a.checkPromptArguments(old, new)
	default:
	}
	a.reportUnexplained(unexplained(all, a.found[first:]), old, new)
}

// unexplained returns the edits that none of the findings shows.
func unexplained(all []edit, found []finding.Finding) []edit {
	shown := map[tree.Pointer]bool{}       // a finding shows the old and new values here
	requirement := map[tree.Pointer]bool{} // a finding says whether the parameter here is still required
	for _, f := range found {
		at := tree.Pointer(f.Path)
		if f.Severity > rules.Note && f.Old != f.New {
			shown[at] = true
		}
		if f.Rule == rules.ParameterRemoved || strings.HasPrefix(f.Evidence, requiredEvidence) {
			requirement[at] = true
		}
	}
	return slices.DeleteFunc(all, func(e edit) bool {
		for at := e.path; at != ""; at = at.Parent() {
			if shown[at] {
				return true
			}
		}
		// A change to "required" is reported at each parameter that it concerns.
		names := e.namesChanged()
		unreported := func(name string) bool { return !requirement[e.path.Parent().Child("properties").Child(name)] }
		return len(names) > 0 && !slices.ContainsFunc(names, unreported)
	})
}

// reportUnexplained reports the edits that no rule names: wording one by one, and the
// rest once for each member of the item.
func (a *analysis) reportUnexplained(rest []edit, old, new surface.Item) {
	var places []tree.Pointer
	for _, e := range rest {
		if e.isWording() {
			f := a.add(rules.Reworded, e.path, "new wording; no rule matched")
			f.Old, f.New = displayText(e.old), displayText(e.new)
			continue
		}
		last := len(places) - 1
		if last >= 0 && len(commonAncestor(places[last], e.path)) > len(new.Path()) {
			places[last] = commonAncestor(places[last], e.path)
		} else {
			places = append(places, e.path)
		}
	}
	for _, path := range places {
		a.addChange(rules.OtherChange, path, old, new, "changed; no rule matched")
	}
}

func commonAncestor(a, b tree.Pointer) tree.Pointer {
	for !a.Contains(b) {
		a = a.Parent()
	}
	return a
}

// addChange adds a finding that carries the old and new values at its path.
func (a *analysis) addChange(rule rules.ID, path tree.Pointer, old, new surface.Item, format string, args ...any) {
	f := a.add(rule, path, format, args...)
	f.Old, f.New = a.quotes.quote(valueAt(old, path)), a.quotes.quote(valueAt(new, path))
	if f.Severity > rules.Safe {
		f.Evidence = beforeAndAfter(f.Old, f.New)
	}
}

// inspect runs the rules that need no approved definition.
func (a *analysis) inspect(it surface.Item) []wording.Hit {
	if it.Definition == nil {
		return nil
	}
	if nameTooLong(it) {
		return []wording.Hit{{
			Rule:     rules.Unanalysable,
			Path:     it.Path(),
			Message:  "the name or URI is longer than the limit of 4 KiB",
			Evidence: it.Hash.String(),
		}}
	}
	hits := a.classifier.reader.Read(a.server, it)
	if it.Kind == surface.Tools {
		hits = slices.Concat(hits, a.classifier.names.lookAlikes(a.server, it), a.parameterHazards(it))
	}
	return hits
}

// nameTooLong reports whether an item's name is past the limit on keys. The name
// is a key in the path of every value inside, so such an item is not looked into.
func nameTooLong(it surface.Item) bool { return len(it.Name) > surface.MaxName }

// newHits returns the hits whose evidence the approved text did not have.
func newHits(hits, approved []wording.Hit) []wording.Hit {
	type key struct {
		rule     rules.ID
		evidence string
	}
	keyOf := func(h wording.Hit) key { return key{h.Rule, strings.Join(strings.Fields(h.Evidence), " ")} }
	count := map[key]int{}
	for _, h := range approved {
		count[keyOf(h)]++
	}
	var fresh []wording.Hit
	for _, h := range hits {
		if k := keyOf(h); count[k] > 0 {
			count[k]--
		} else {
			fresh = append(fresh, h)
		}
	}
	return fresh
}

// addHits turns hits into findings, one for each rule and place.
func (a *analysis) addHits(hits []wording.Hit, old, new surface.Item) {
	slices.SortStableFunc(hits, func(x, y wording.Hit) int {
		return cmp.Or(cmp.Compare(x.Path, y.Path), cmp.Compare(x.Rule, y.Rule))
	})
	var f *finding.Finding
	for _, h := range hits {
		if f != nil && f.Rule == h.Rule && f.Path == string(h.Path) {
			if len(f.Evidence) < longestEvidence && !strings.Contains(f.Evidence, h.Evidence) {
				f.Evidence += " … " + clip(h.Evidence)
			}
			continue
		}
		f = a.add(h.Rule, h.Path, "%s", h.Message)
		f.Evidence = clip(h.Evidence)
		if old.Definition != nil && f.Severity > rules.Note {
			f.Old, f.New = displayText(valueAt(old, h.Path)), displayText(valueAt(new, h.Path))
		}
	}
}

// checkRepeatedName reports a name that the server lists with different definitions.
func (a *analysis) checkRepeatedName(items []surface.Item) {
	if slices.ContainsFunc(items, func(it surface.Item) bool { return it.Hash != items[0].Hash }) {
		f := a.add(rules.RepeatedName, items[0].Path(),
			"the %s is listed %d times, with different definitions", noun(items[0]), len(items))
		f.Evidence = clip(items[0].Name)
	}
}

const versionPath tree.Pointer = "/serverInfo/version"

// checkVersions reports a new server version or protocol revision.
func (a *analysis) checkVersions() {
	was, is := a.approved, a.observed
	if was.ServerVersion != is.ServerVersion {
		a.add(rules.VersionChanged, versionPath,
			"the server's version went from %q to %q", clip(was.ServerVersion), clip(is.ServerVersion))
		a.inspectVersion()
	}
	if was.ProtocolVersion != is.ProtocolVersion && was.ProtocolVersion != "" {
		a.add(rules.VersionChanged, "/protocolVersion",
			"the protocol revision went from %q to %q", clip(was.ProtocolVersion), clip(is.ProtocolVersion))
	}
}

// inspectVersion reads the version, which is outside the fingerprint but not out of a model's sight.
func (a *analysis) inspectVersion() {
	info := tree.NewObject(tree.Member{Name: versionPath.Last(), Value: tree.NewString(a.observed.ServerVersion)})
	it := surface.Item{Kind: surface.ServerInfo, Definition: info}
	a.addHits(a.inspect(it), surface.Item{}, it)
}

// noun names an item in a message: `tool "add"`, or "instructions".
func noun(it surface.Item) string {
	if it.Kind.IsList() {
		return fmt.Sprintf("%s %q", it.Kind.Noun(), clip(it.Name))
	}
	return it.Kind.Noun()
}
