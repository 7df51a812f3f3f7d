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

// The sides of the directories on which a path may lie. They are the values of the fact that records a use of under().
const (
	inside       = "inside"
	outside      = "outside"
	unresolvable = "unresolvable"
)

var (
	errUnresolvable = errors.New("the symbolic links in a path cannot be followed")
	// errUnresolved reports a replay whose record does not say where the links led.
	errUnresolved = fmt.Errorf("%w: symbolic links were not followed for this test", errIncomplete)
)

// underTest is under(paths, dirs).
//
// A path can be read in several ways: by its text and, for a local server, by where its symbolic links lead. Each
// reading lies inside the directories or outside them. As with several values, the test holds if it holds for any one
// reading, so neither a harmless text nor a harmless target can cover for the other.
type underTest struct {
	paths argument
	dirs  []*tree.Value
	want  bool

	// A replay has no file system, so it relies on the facts of these names.
	sidesFact string // the sides on which the readings lay
	linksFact string // where the links led
}

func newUnderTest(paths argument, dirs *tree.Value, want bool) underTest {
	return underTest{
		paths:     paths,
		dirs:      asList(dirs),
		want:      want,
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

func (t underTest) eval(e env) (bool, error) {
	sides, err := t.sides(e)
	if err != nil {
		return false, err
	}
	if slices.Contains(sides, unresolvable) {
		return false, errUnresolvable
	}
	return slices.Contains(sides, side(t.want)), nil
}

// sides returns the side of each reading of each path. It follows no link if the text alone makes the test hold.
func (t underTest) sides(e env) ([]string, error) {
	if sides, recorded := e.call.Facts[t.sidesFact]; recorded {
		return sides, nil
	}
	value, err := t.paths.eval(e)
	if err != nil {
		return nil, err
	}
	paths := asList(value)
	var sides []string
	for _, p := range paths {
		isInside, err := isUnder(p, t.dirs)
		if err != nil {
			return nil, err
		}
		sides = append(sides, side(isInside))
	}
	if !e.call.Local || len(paths) == 0 || slices.Contains(sides, side(t.want)) {
		return sides, nil
	}

	if e.call.Resolve == nil { // a replay, perhaps with other directories than the record knows
		links, recorded := e.call.Facts[t.linksFact]
		if recorded && t.textSuffices(links) {
			return sides, nil
		}
		return nil, errUnresolved
	}
	resolved, links, err := t.resolvedSides(paths, e.call.Resolve)
	if err != nil {
		sides = append(sides, unresolvable)
	} else {
		sides = append(sides, resolved...)
		e.call.Reads.addFact(t.linksFact, links)
	}
	e.call.Reads.addFact(t.sidesFact, sides)
	return sides, nil
}

// resolvedSides returns the sides on which the paths lie once all links are followed, the directories' too.
// It also returns the targets of the paths that have a link in them.
func (t underTest) resolvedSides(paths []*tree.Value, resolve Resolver) (sides, links []string, _ error) {
	files, links, err := resolvePaths(paths, resolve)
	if err != nil {
		return nil, nil, err
	}
	if t.textSuffices(links) {
		return nil, nil, nil
	}
	var prefixes []string
	for _, d := range t.dirs {
		dir, _, err := resolve(normalizeDrivePath(d.Text()))
		if err != nil {
			return nil, nil, err
		}
		prefixes = append(prefixes, strings.TrimSuffix(dir, "/")+"/")
	}
	for _, file := range files {
		isInside := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(file+"/", prefix) })
		sides = append(sides, side(isInside))
	}
	return sides, links, nil
}

// resolvePaths returns every file that the paths may lead to, and those among them that are reached through a link.
func resolvePaths(paths []*tree.Value, resolve Resolver) (files, links []string, _ error) {
	for _, p := range paths {
		text := normalizeDrivePath(p.Text())
		spellings := []string{text}
		// The system takes link/.. for the parent of the link's target. Many servers drop both parts first.
		if strings.Contains(text, "..") {
			spellings = append(spellings, path.Clean(text))
		}
		for _, spelling := range spellings {
			file, linked, err := resolve(spelling)
			if err != nil {
				return nil, nil, err
			}
			files = append(files, file)
			if linked {
				links = append(links, file)
			}
		}
	}
	return files, links, nil
}

// textSuffices reports whether the directories need not be resolved, for paths whose text did not make the test hold.
// That is so for "not under" if no path has a link in it: such a path lies in every directory that its text lies in.
func (t underTest) textSuffices(links []string) bool { return !t.want && len(links) == 0 }
