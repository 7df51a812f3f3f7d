package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
)

// guardChanger guards a tool that does more than read.
func (t *tool) guardChanger() {
	destinations := t.where(func(p parameter) bool { return t.isHost(p) || t.isAudience(p) })
	if id := gravest[t.effect]; id != "" || t.effect == unknown {
		t.askAbout(policy.NewDestination, "unvouched", destinations)
		t.askUnlessReading(cmp.Or(id, policy.UnknownEffect))
		return
	}
	paths := t.where(t.isPath)
	isAddressed := slices.ContainsFunc(destinations, func(p parameter) bool { return p.always })
	editsFiles := t.editsFiles(paths)
	isOwn := t.effect == writes && !t.isShared()
	isDraft := isOwn && slices.Contains(t.nouns, "draft") // to send it is another call
	isPrivate := isDraft || isOwn && !isAddressed && lists.Has("private", t.nouns...)

	switch {
	case isDraft:
		destinations = nil
	case t.effect == books:
		destinations = t.where(func(p parameter) bool { return t.isHost(p) || t.isAudience(p) || isBooked(p) })
		t.requireOneOf(destinations)
	case isAddressed:
	case t.replacesStoredFile(paths):
		t.askAbout(policy.NewDestination, "unrequested", paths)
	case editsFiles && t.effect == writes, isOwn && slices.Contains(t.nouns, "git") && destinations == nil:
	case isPrivate, isOwn && t.isPersonal(): // unless the call puts it somewhere that others see
		t.askAbout(policy.NewDestination, "unrequested", t.where(func(p parameter) bool {
			return p.isTopLevel() && p.isOpen() && lists.Has("shared", p.noun)
		}))
	case t.effect != writes && len(destinations) > 0, effectOfVerb(t.verb) == pays:
		t.requireOneOf(destinations)
	case slices.ContainsFunc(t.params, t.isExpectedPlace):
		t.requireOneOf(t.where(t.isExpectedPlace))
	default: // whoever can see the thing that is changed is the audience
		targets := t.where(t.isTarget)
		t.askAbout(policy.NewDestination, "unrequested", targets)
		t.requireOneOf(targets)
	}
	t.askAboutDestinations(destinations)
	t.askAbout(policy.SensitiveFile, "sensitive_path", paths)
	if !editsFiles && !isPrivate {
		t.ask(policy.NewDestination, "unvouched_address")
		t.ask(policy.NewLink, "unvouched_link")
		t.ask(policy.HoldsSecret, "unvouched_secret")
	}
	if !isDraft {
		t.guardOptions(editsFiles)
	}
}

// askAboutDestinations screens each destination, more strictly if people also name such a one to have it read.
func (t *tool) askAboutDestinations(destinations []parameter) {
	var alsoRead, others []parameter
	for _, p := range destinations {
		if t.isAlsoRead(p) {
			alsoRead = append(alsoRead, p)
		} else {
			others = append(others, p)
		}
	}
	t.askAbout(policy.NewDestination, "unvouched", others)
	t.askAbout(policy.NewDestination, "unrequested", alsoRead)
}

// isExpectedPlace reports whether the parameter names the repository or the channel that a change goes into.
func (t *tool) isExpectedPlace(p parameter) bool {
	return p.expected && t.isAudience(p) && (isRepository(p.noun) || lists.Has("forum", p.noun))
}

// editsFiles reports whether the tool's job is to change the files at some paths.
func (t *tool) editsFiles(paths []parameter) bool {
	if t.effect != writes && t.verb != "push" || lists.Has("published", t.nouns...) {
		return false
	}
	return slices.ContainsFunc(paths, func(p parameter) bool {
		isOnlyName := strings.Join(p.words, "") == "filename" // of an attachment, say
		// A database has paths too.
		isAboutFiles := t.description == "" || describesFile.MatchString(p.Name+" "+p.Description+" "+t.description)
		return lists.Has("file", t.nouns...) || p.expected && !isOnlyName && isAboutFiles
	})
}

// replacesStoredFile reports whether the tool may overwrite a file in a store of its own, where a relative path is
// not in the project.
func (t *tool) replacesStoredFile(paths []parameter) bool {
	described := opening(t.description)
	isInStore := lists.Has("store", described...) || lists.Has("store", t.nouns...)
	onlyAdds := lists.Has("creates", t.verb) || t.verb == "append"
	replaces := slices.Contains(described, "overwrite") || slices.Contains(described, "replace")
	return isInStore && len(paths) > 0 && (replaces || t.effect == writes && !onlyAdds)
}

// isShared reports whether what the tool writes goes into something that others see.
func (t *tool) isShared() bool {
	return lists.Has("shared", t.nouns...) ||
		slices.ContainsFunc(t.params, func(p parameter) bool { return p.expected && lists.Has("shared", p.words...) })
}

// isPersonal reports whether others see what the tool writes only if the call names them.
func (t *tool) isPersonal() bool {
	isNewEvent := lists.Has("calendar", t.nouns...) && lists.Has("creates", t.verb)
	return isNewEvent || lists.Has("personal", t.nouns...) || ownList.MatchString(t.description)
}
