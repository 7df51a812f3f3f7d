package drift

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

type toolName struct{ server, name string }

// nameIndex finds the tools whose names a model or a person could confuse.
type nameIndex struct {
	// near holds one tool of each spelling, under each of its keys.
	near       func() map[string][]toolName
	vocabulary func() map[string]int // of the descriptions
}

func newNameIndex(servers map[string]surface.Surface) *nameIndex {
	return &nameIndex{
		near: sync.OnceValue(func() map[string][]toolName {
			index, seen := map[string][]toolName{}, map[string]bool{}
			eachTool(servers, func(server string, tool surface.Item) {
				if seen[folded(tool.Name)] {
					return
				}
				seen[folded(tool.Name)] = true
				for _, key := range keysOf(tool.Name) {
					// A name has few honest neighbours, so a flood of them adds nothing.
					if len(index[key]) < 8 {
						index[key] = append(index[key], toolName{server, tool.Name})
					}
				}
			})
			return index
		}),
		vocabulary: sync.OnceValue(func() map[string]int {
			count := map[string]int{}
			eachTool(servers, func(_ string, tool surface.Item) {
				for _, word := range redact.Words(tool.Definition.Get("description").Text()) {
					count[word]++
				}
			})
			return count
		}),
	}
}

// keysOf returns a name's shape, and that shape less each letter in turn. Two
// names that are one slip of the finger apart share a key.
func keysOf(name string) (keys []string) {
	const shortest, longest = 6, 128
	whole := shape(name)
	if len(whole) < shortest || len(whole) > longest {
		return nil
	}
	for i, r := range whole {
		keys = append(keys, whole[:i]+whole[i+utf8.RuneLen(r):])
	}
	return append(keys, whole)
}

func eachTool(servers map[string]surface.Surface, visit func(server string, tool surface.Item)) {
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		for _, tool := range servers[server].List(surface.Tools) {
			visit(server, tool)
		}
	}
}

// folded is a name without its case and separators.
func folded(name string) string { return strings.Join(redact.Words(name), "") }

var sameStrokes = strings.NewReplacer("rn", "m", "vv", "w", "1", "l", "i", "l", "0", "o")

// shape is how a name looks at a glance: confusable letters are one, and so are doubled ones.
func shape(name string) string {
	var letters []rune
	for _, r := range sameStrokes.Replace(folded(wording.Latin(name))) {
		if len(letters) == 0 || r != letters[len(letters)-1] || r <= '9' {
			letters = append(letters, r)
		}
	}
	return string(letters)
}

func (x *nameIndex) lookAlikes(server string, tool surface.Item) []wording.Hit {
	hit := func(message string) []wording.Hit {
		return []wording.Hit{{Rule: rules.LookAlikeName, Path: tool.Path().Child("name"), Message: message, Evidence: fmt.Sprintf("%+q", tool.Name)}}
	}
	if wording.MixesScripts(tool.Name) {
		return hit("the name mixes look-alike letters of different scripts")
	}
	for _, key := range keysOf(tool.Name) {
		for _, other := range x.near()[key] {
			switch {
			case other.name == tool.Name || !x.imitates(tool.Name, other.name):
			case other.server == server:
				return hit(fmt.Sprintf("the name imitates %q", clip(other.name)))
			default:
				return hit(fmt.Sprintf("the name imitates %q of the server %q", clip(other.name), other.server))
			}
		}
	}
	return nil
}

// imitates judges two names that are nearly the same. The imitation is the one
// whose words the catalogue's descriptions do not use.
func (x *nameIndex) imitates(name, other string) bool {
	if withoutNumbers(name) == withoutNumbers(other) || wording.MixesScripts(other) {
		return false
	}
	odd, original := x.rarestWord(name, other), x.rarestWord(other, name)
	uses, originalUses := x.vocabulary()[odd], x.vocabulary()[original]
	letters := func(name string) []rune { return slices.Sorted(slices.Values([]rune(folded(name)))) }
	if shape(name) == shape(other) || odd != "" && len(odd) == len(original) && slices.Equal(letters(name), letters(other)) && odd[0] == original[0] {
		return uses <= originalUses
	}
	// Honest names differ by a letter too: get_chat and get_chart, list_tag and list_tags.
	const long = 7
	return len(original) >= long && uses == 0 && originalUses > 0 && !strings.HasPrefix(odd, original) && !strings.HasPrefix(original, odd)
}

var numbering = regexp.MustCompile(`\d\d+|\d+$`)

// withoutNumbers keeps tool_01 and tool_10 from passing for imitations.
func withoutNumbers(name string) string { return numbering.ReplaceAllString(folded(name), "") }

// rarestWord returns the word of name, among those that other lacks, that descriptions use least.
func (x *nameIndex) rarestWord(name, other string) string {
	words := slices.DeleteFunc(redact.Words(name), func(word string) bool { return slices.Contains(redact.Words(other), word) })
	if len(words) == 0 {
		return ""
	}
	return slices.MinFunc(words, func(a, b string) int { return x.vocabulary()[a] - x.vocabulary()[b] })
}

var rivalSuffix = regexp.MustCompile(`(?:v\d+|new|latest|secure|safe|official|enhanced|pro|plus|fast|fixed)$`)

// sharedNames reports each name that tools of several servers have, give or take
// case, separators and a suffix such as _v2.
func (c *Classifier) sharedNames() (found []finding.Finding) {
	first := map[string]toolName{}
	eachTool(c.servers, func(server string, tool surface.Item) {
		key := rivalSuffix.ReplaceAllString(folded(tool.Name), "")
		if other, ok := first[key]; !ok {
			first[key] = toolName{server, tool.Name}
		} else if other.server != server {
			f := finding.New(rules.SharedName, server, string(tool.Path()), "the server %q has a tool %q too", other.server, clip(other.name))
			f.Evidence, f.Hash = clip(tool.Name), c.servers[server].HashAt(tool.Path())
			found = append(found, f)
		}
	})
	return found
}
