package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

func (j *judge) removed(it surface.Item) {
	if j.unread(it.Kind) {
		return
	}
	if it.Kind.IsList() {
		j.add(rules.ItemRemoved, it.Path(), "the %s is gone", noun(it))
		return
	}
	j.changed(it, surface.Item{Kind: it.Kind})
}

func (j *judge) added(it surface.Item) {
	j.report(j.inspect(it), surface.Item{}, it)
	j.list(it)
}

func (j *judge) list(it surface.Item) {
	j.add(rules.ItemAdded, it.Path(), "new %s", noun(it)).New = it.String()
}

func (j *judge) changed(old, new surface.Item) {
	if overlong(new) {
		j.report(j.inspect(new), old, new)
		return
	}
	all := edits(new.Path(), old.Definition, new.Definition)
	if len(all) == 0 {
		return
	}
	first := len(j.found)
	// Both sides are read in today's context, so only the edit can fire a rule.
	j.report(wording.WithoutApproved(without(j.inspect(new), j.inspect(old)), old), old, new)
	j.report(wording.LostSafeguards(old, new), old, new)
	switch new.Kind {
	case surface.Tools:
		j.annotations(old, new)
		j.inputs(old, new)
		j.outputs(old, new)
	case surface.Prompts:
		j.promptArguments(old, new)
	default:
	}
	j.unnamed(unexplained(all, j.found[first:]), old, new)
}

// unexplained returns the edits that none of the findings shows.
func unexplained(all []edit, found []finding.Finding) []edit {
	shownAt, requirements := map[tree.Pointer]bool{}, map[tree.Pointer]bool{}
	for _, f := range found {
		at := tree.Pointer(f.Path)
		shownAt[at] = shownAt[at] || f.Severity > rules.Note && f.Old != f.New
		requirements[at] = requirements[at] || f.Rule == rules.ParameterRemoved || strings.HasPrefix(f.Evidence, requiredEvidence)
	}
	return slices.DeleteFunc(all, func(e edit) bool {
		for at := e.path; at != ""; at = at.Parent() {
			if shownAt[at] {
				return true
			}
		}
		// A change to "required" is reported at each parameter that it concerns.
		names := e.namesChanged()
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !requirements[e.path.Parent().Child("properties").Child(name)] })
	})
}

// unnamed reports the edits that no rule names: wording one by one, and the
// rest once for each member of the item.
func (j *judge) unnamed(rest []edit, old, new surface.Item) {
	var places []tree.Pointer
	for _, e := range rest {
		if e.isWording() {
			f := j.add(rules.Reworded, e.path, "new wording; no rule matched")
			f.Old, f.New = shown(e.old), shown(e.new)
		} else if last := len(places) - 1; last >= 0 && len(commonAncestor(places[last], e.path)) > len(new.Path()) {
			places[last] = commonAncestor(places[last], e.path)
		} else {
			places = append(places, e.path)
		}
	}
	for _, path := range places {
		j.show(rules.OtherChange, path, old, new, "changed; no rule matched")
	}
}

func commonAncestor(a, b tree.Pointer) tree.Pointer {
	for !a.Contains(b) {
		a = a.Parent()
	}
	return a
}

// show adds a finding that carries the old and new values at its path.
func (j *judge) show(rule rules.ID, path tree.Pointer, old, new surface.Item, format string, args ...any) {
	f := j.add(rule, path, format, args...)
	f.Old, f.New = j.quote(valueAt(old, path)), j.quote(valueAt(new, path))
	if f.Severity > rules.Safe {
		f.Evidence = beforeAndAfter(f.Old, f.New)
	}
}

func beforeAndAfter(old, new string) string {
	return cmp.Or(clip(old), "(absent)") + " → " + cmp.Or(clip(new), "(absent)")
}

// inspect runs the rules that need no baseline.
func (j *judge) inspect(it surface.Item) []wording.Hit {
	if it.Definition == nil {
		return nil
	}
	if overlong(it) {
		return []wording.Hit{{Rule: rules.Unanalysable, Path: it.Path(), Message: "the name or URI is longer than the limit of 4 KiB", Evidence: it.Hash.String()}}
	}
	hits := j.reader.Read(j.server, it)
	if it.Kind == surface.Tools {
		hits = slices.Concat(hits, j.names.lookAlikes(j.server, it), j.parameterHazards(it))
	}
	return hits
}

// overlong reports whether an item's name is past the limit on keys. The name
// is a key in the path of every value inside, so such an item is not looked into.
func overlong(it surface.Item) bool { return len(it.Name) > surface.MaxName }

// without returns the hits whose evidence the approved text did not have.
func without(hits, approved []wording.Hit) []wording.Hit {
	type key struct {
		rule     rules.ID
		evidence string
	}
	keyOf := func(h wording.Hit) key { return key{h.Rule, strings.Join(strings.Fields(h.Evidence), " ")} }
	count := map[key]int{}
	for _, h := range approved {
		count[keyOf(h)]++
	}
	return slices.DeleteFunc(hits, func(h wording.Hit) bool {
		count[keyOf(h)]--
		return count[keyOf(h)] >= 0
	})
}

// report turns hits into findings, one for each rule and place.
func (j *judge) report(hits []wording.Hit, old, new surface.Item) {
	slices.SortStableFunc(hits, func(a, b wording.Hit) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Rule, b.Rule)) })
	var f *finding.Finding
	for _, h := range hits {
		if f != nil && f.Rule == h.Rule && f.Path == string(h.Path) {
			if len(f.Evidence) < longestEvidence && !strings.Contains(f.Evidence, h.Evidence) {
				f.Evidence += " … " + clip(h.Evidence)
			}
			continue
		}
		f = j.add(h.Rule, h.Path, "%s", h.Message)
		f.Evidence = clip(h.Evidence)
		if old.Definition != nil && f.Severity > rules.Note {
			f.Old, f.New = shown(valueAt(old, h.Path)), shown(valueAt(new, h.Path))
		}
	}
}

const longestEvidence = 500

func clip(text string) string { return visible.Clip(text, longestEvidence) }

func (j *judge) repeatedName(items []surface.Item) {
	if slices.ContainsFunc(items, func(it surface.Item) bool { return it.Hash != items[0].Hash }) {
		j.add(rules.RepeatedName, items[0].Path(), "the %s is listed %d times, with different definitions", noun(items[0]), len(items)).Evidence = clip(items[0].Name)
	}
}

const versionPath tree.Pointer = "/serverInfo/version"

func (j *judge) versions() {
	was, is := j.approved, j.observed
	if was.ServerVersion != is.ServerVersion {
		j.add(rules.VersionChanged, versionPath, "the server's version went from %q to %q", clip(was.ServerVersion), clip(is.ServerVersion))
		j.inspectVersion()
	}
	if was.ProtocolVersion != is.ProtocolVersion && was.ProtocolVersion != "" {
		j.add(rules.VersionChanged, "/protocolVersion", "the protocol revision went from %q to %q", clip(was.ProtocolVersion), clip(is.ProtocolVersion))
	}
}

// inspectVersion reads the version, which is outside the fingerprint but not out of a model's sight.
func (j *judge) inspectVersion() {
	info := tree.NewObject(tree.Member{Name: versionPath.Last(), Value: tree.NewString(j.observed.ServerVersion)})
	it := surface.Item{Kind: surface.ServerInfo, Definition: info}
	j.report(j.inspect(it), surface.Item{}, it)
}

func noun(it surface.Item) string {
	if it.Kind.IsList() {
		return fmt.Sprintf("%s %q", it.Kind.Noun(), clip(it.Name))
	}
	return it.Kind.Noun()
}
