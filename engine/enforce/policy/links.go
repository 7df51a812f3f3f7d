package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Resolver follows the symbolic links in a path as a local server would. It returns an
// absolute path with forward slashes, and whether it met a link. The file need not exist.
type Resolver func(path string) (resolved string, linked bool, err error)

// The values of the fact that records one use of under().
const (
	inside       = "inside"
	outside      = "outside"
	unresolvable = "unresolvable"
)

var (
	errUnresolvable = errors.New("the symbolic links in a path cannot be followed")
	errUnresolved   = fmt.Errorf("%w: symbolic links were not followed for this test", errLost)
)

// containment is under(). A path has several readings: its text and, for a local server, where
// its links lead. As for several values, the test holds if it holds for any one reading.
type containment struct {
	paths argument
	dirs  []*tree.Value
	want  bool

	sidesFact string // records on which sides of the directories the readings lay
	linksFact string // records where links led
}

func newContainment(paths argument, dirs *tree.Value, want bool) containment {
	return containment{
		paths: paths, dirs: each(dirs), want: want,
		sidesFact: fmt.Sprintf("under(%s, %.6x)", paths, sha256.Sum256(dirs.Append(nil))),
		linksFact: fmt.Sprintf("resolved(%s)", paths),
	}
}

func side(isInside bool) string {
	if isInside {
		return inside
	}
	return outside
}

func (c containment) holds(s scene) (bool, error) {
	sides, recorded := s.call.Facts[c.sidesFact]
	if !recorded {
		var err error
		if sides, err = c.sides(s); err != nil {
			return false, err
		}
	}
	if slices.Contains(sides, unresolvable) {
		return false, errUnresolvable
	}
	return slices.Contains(sides, side(c.want)), nil
}

// sides returns the side of each reading. It follows no link if the text settles the test.
func (c containment) sides(s scene) (sides []string, _ error) {
	paths, err := c.paths.value(s)
	if err != nil {
		return nil, err
	}
	for _, p := range each(paths) {
		isInside, err := under(p, c.dirs)
		if err != nil {
			return nil, err
		}
		sides = append(sides, side(isInside))
	}
	if !s.call.Local || len(sides) == 0 || slices.Contains(sides, side(c.want)) {
		return sides, nil
	}
	if s.call.Resolve == nil {
		if links, resolved := s.call.Facts[c.linksFact]; resolved && c.settledWithoutLinks(links) {
			return sides, nil
		}
		return nil, errUnresolved
	}
	resolved, links, err := c.resolvedSides(each(paths), s.call.Resolve)
	if err != nil {
		resolved = []string{unresolvable}
	} else {
		s.call.Reads.addFact(c.linksFact, links)
	}
	sides = append(sides, resolved...)
	s.call.Reads.addFact(c.sidesFact, sides)
	return sides, nil
}

// resolvedSides also returns the targets of the paths that have a link in them.
func (c containment) resolvedSides(paths []*tree.Value, resolve Resolver) (sides, links []string, _ error) {
	var files []string
	for _, p := range paths {
		// The system takes link/.. for the parent of the link's target. Many servers drop both parts first.
		spellings := []string{slashed(p.Text())}
		if strings.Contains(spellings[0], "..") {
			spellings = append(spellings, path.Clean(spellings[0]))
		}
		for _, spelling := range spellings {
			file, linked, err := resolve(spelling)
			if err != nil {
				return nil, nil, err
			}
			if linked {
				links = append(links, file)
			}
			files = append(files, file)
		}
	}
	if c.settledWithoutLinks(links) {
		return nil, nil, nil
	}
	var dirs []string
	for _, d := range c.dirs {
		dir, _, err := resolve(slashed(d.Text()))
		if err != nil {
			return nil, nil, err
		}
		dirs = append(dirs, strings.TrimSuffix(dir, "/")+"/")
	}
	for _, file := range files {
		isInside := slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(file+"/", dir) })
		sides = append(sides, side(isInside))
	}
	return sides, links, nil
}

// settledWithoutLinks reports whether the directories need not be resolved, for paths whose text did
// not meet the test. A path with no link in it lies in every directory that its text lies in.
func (c containment) settledWithoutLinks(links []string) bool { return !c.want && len(links) == 0 }

// slashed gives a path with a drive letter one spelling.
func slashed(text string) string {
	if len(text) > 1 && text[1] == ':' && drive.MatchString(text) {
		return strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	}
	return text
}

// IsContainmentFact reports whether the fact of this name holds the outcome of under(), and no text of the call.
func IsContainmentFact(fact string) bool { return strings.HasPrefix(fact, "under(") }

// Describe returns the facts that tell a person where a call led, each as a line.
func (f Facts) Describe() (lines []string) {
	for name, values := range f {
		values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == Cut })
		if len(values) > 0 && !IsContainmentFact(name) {
			lines = append(lines, name+": "+strings.Join(values, ", "))
		}
	}
	slices.Sort(lines)
	return lines
}
