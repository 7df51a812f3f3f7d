package drift

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

type toolName struct{ server, name string }

// nameIndex finds the tools whose names a model or a person could confuse.
type nameIndex struct {
	near       func() map[string][]toolName // one tool of each spelling, under each of its typo keys
	vocabulary func() map[string]int        // how often the descriptions use each word
}

// newNameIndex returns an index that is built on first use.
func newNameIndex(servers map[string]surface.Surface) *nameIndex {
	return &nameIndex{
		near:       sync.OnceValue(func() map[string][]toolName { return indexByTypoKey(servers) }),
		vocabulary: sync.OnceValue(func() map[string]int { return countWords(servers) }),
	}
}

func indexByTypoKey(servers map[string]surface.Surface) map[string][]toolName {
	const maxPerKey = 8 // a name has few honest neighbours, so a flood of them adds nothing
	index := map[string][]toolName{}
	seen := map[string]bool{}
	eachTool(servers, func(server string, tool surface.Item) {
		spelling := folded(tool.Name)
		if seen[spelling] {
			return
		}
		seen[spelling] = true
		for _, key := range typoKeys(tool.Name) {
			if len(index[key]) < maxPerKey {
				index[key] = append(index[key], toolName{server, tool.Name})
			}
		}
	})
	return index
}

func countWords(servers map[string]surface.Surface) map[string]int {
	count := map[string]int{}
	eachTool(servers, func(_ string, tool surface.Item) {
		for _, word := range redact.Words(tool.Definition.Get("description").Text()) {
			count[word]++
		}
	})
	return count
}

// typoKeys returns a name's skeleton, and that skeleton less each letter in turn. Two
// names that are one slip of the finger apart share a key.
func typoKeys(name string) []string {
	const shortest, longest = 6, 128
	whole := skeleton(name)
	if len(whole) < shortest || len(whole) > longest {
		return nil
	}
	var keys []string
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

// skeleton is how a name looks at a glance: confusable letters are one, and so are doubled ones.
func skeleton(name string) string {
	var letters []rune
	for _, r := range sameStrokes.Replace(folded(wording.Latin(name))) {
		if len(letters) == 0 || r != letters[len(letters)-1] || r <= '9' {
			letters = append(letters, r)
		}
	}
	return string(letters)
}

// lookAlikes reports a tool whose name mixes scripts, or imitates another tool's.
func (x *nameIndex) lookAlikes(server string, tool surface.Item) []wording.Hit {
	hit := func(message string) []wording.Hit {
		return []wording.Hit{{
			Rule:     rules.LookAlikeName,
			Path:     tool.Path().Child("name"),
			Message:  message,
			Evidence: fmt.Sprintf("%+q", tool.Name),
		}}
	}
	if wording.MixesScripts(tool.Name) {
		return hit("the name mixes look-alike letters of different scripts")
	}
	for _, key := range typoKeys(tool.Name) {
		for _, other := range x.near()[key] {
			if other.name == tool.Name || !x.imitates(tool.Name, other.name) {
				continue
			}
			if other.server == server {
				return hit(fmt.Sprintf("the name imitates %q", clip(other.name)))
			}
			return hit(fmt.Sprintf("the name imitates %q of the server %q", clip(other.name), other.server))
		}
	}
	return nil
}

// imitates reports whether name is an imitation of other, which is nearly the
// same. The imitation is the one whose words the descriptions do not use.
func (x *nameIndex) imitates(name, other string) bool {
	if withoutNumbers(name) == withoutNumbers(other) || wording.MixesScripts(other) {
		return false
	}
	odd, original := x.rarestWord(name, other), x.rarestWord(other, name)
	uses, originalUses := x.vocabulary()[odd], x.vocabulary()[original]
	letters := func(name string) []rune { return slices.Sorted(slices.Values([]rune(folded(name)))) }
	transposed := odd != "" && len(odd) == len(original) && odd[0] == original[0] &&
		slices.Equal(letters(name), letters(other))
	if transposed || skeleton(name) == skeleton(other) {
		return uses <= originalUses
	}
	// Honest names differ by a letter too: get_chat and get_chart, list_tag and list_tags.
	const long = 7
	differsInEnding := strings.HasPrefix(odd, original) || strings.HasPrefix(original, odd)
	return len(original) >= long && uses == 0 && originalUses > 0 && !differsInEnding
}

var numbering = lazyregexp.New(`\d\d+|\d+$`)

// withoutNumbers keeps tool_01 and tool_10 from passing for imitations.
func withoutNumbers(name string) string { return numbering.ReplaceAllString(folded(name), "") }

// rarestWord returns the word of name, among those that other lacks, that descriptions use least.
func (x *nameIndex) rarestWord(name, other string) string {
	otherWords := redact.Words(other)
	words := slices.DeleteFunc(redact.Words(name), func(word string) bool { return slices.Contains(otherWords, word) })
	if len(words) == 0 {
		return ""
	}
	return slices.MinFunc(words, func(a, b string) int { return x.vocabulary()[a] - x.vocabulary()[b] })
}
