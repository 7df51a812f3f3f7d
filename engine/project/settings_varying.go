package project

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Varying is the parts of a server's text that differ from one machine to the next.
type Varying []varyingPart

// varyingPart is whatever the groups of pattern match, in the strings at or below path.
type varyingPart struct {
	path    tree.Pointer
	pattern *regexp.Regexp
}

func (p varyingPart) equal(other varyingPart) bool {
	return p.path == other.path && p.pattern.String() == other.pattern.String()
}

func readVarying(list document.Node) Varying {
	var parts Varying
	for _, n := range list.Items() {
		n.Only("path", "pattern")
		path := n.Get("path").Text()
		pattern, err := regexp.Compile(n.Get("pattern").Text())
		switch {
		case !strings.HasPrefix(path, "/"):
			n.Failf(`a varying part needs a "path" such as /tools/run/description`)
		case err != nil:
			n.Get("pattern").Failf("%v", err)
		case pattern.NumSubexp() == 0:
			n.Failf(`a varying part needs a "pattern" with the part in parentheses, such as 'Host: (\S+)'`)
		default:
			parts = append(parts, varyingPart{tree.Pointer(strings.TrimSuffix(path, "/")), pattern})
		}
	}
	return parts
}

// Mask returns s with a fixed mark in the place of each varying part.
func (v Varying) Mask(s surface.Surface) surface.Surface {
	for _, part := range v {
		items := make([]surface.Item, len(s.Items()))
		for i, it := range s.Items() {
			if at := it.Path(); at.Contains(part.path) || part.path.Contains(at) {
				inside := part.path[min(len(at), len(part.path)):]
				masked := it.Definition.At(inside).MapStrings(part.mask)
				it = it.Redefine(it.Definition.Put(inside, masked))
			}
			items[i] = it
		}
		s = s.WithItems(items)
	}
	return s
}

// mask replaces what the groups of the pattern match. It leaves a match in sight if that is too
// long for a host name or the like, so that a loose pattern cannot take a paragraph out of the lock.
func (p varyingPart) mask(text string) string {
	const mark, longest = "${<varying>}", 100
	var masked strings.Builder
	done := 0
	for _, match := range p.pattern.FindAllStringSubmatchIndex(text, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			from, to := group[0], group[1]
			if from < done { // the group did not take part, or is inside one that is masked
				continue
			}
			if to-from <= longest && !strings.Contains(text[from:to], "\n") {
				masked.WriteString(text[done:from] + mark)
				done = to
			}
		}
	}
	return masked.String() + text[done:]
}
