package lockfile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Pin is the code that a launch runs. The zero Pin is that of a launch which
// fetches nothing that Sentinel can resolve.
type Pin struct {
	Packages []Package `json:"packages"` // in the order of the command line
	// Before keeps out the dependencies that were published later. It is zero
	// if the launcher or the registry knows no dates.
	Before time.Time `json:"dependenciesBefore,omitzero"`
}

// Package is one release of a package, or one image.
type Package struct {
	Ecosystem Ecosystem `json:"ecosystem"`
	Name      string    `json:"name"`             // without its registry
	Version   string    `json:"version,omitzero"` // an image has none: its tag may move
	Integrity string    `json:"integrity"`
}

// Ecosystem is a kind of registry.
type Ecosystem string

// The ecosystems.
const (
	NPM  Ecosystem = "npm"
	PyPI Ecosystem = "pypi"
	OCI  Ecosystem = "oci"
)

// IsZero reports whether nothing is pinned.
func (p Pin) IsZero() bool { return len(p.Packages) == 0 }

// Equal reports whether two pins run the same code.
func (p Pin) Equal(other Pin) bool {
	return slices.Equal(p.Packages, other.Packages) && p.Before.Equal(other.Before)
}

// String describes the pin, a package a line.
func (p Pin) String() string {
	var lines []string
	for _, pkg := range p.Packages {
		words := strings.Fields(fmt.Sprintf("%s: %s %s %s", pkg.Ecosystem, pkg.Name, pkg.Version, pkg.Integrity))
		lines = append(lines, strings.Join(words, " ")) // an image has no version, which must leave no gap
	}
	if !p.Before.IsZero() {
		lines = append(lines, "dependencies before: "+p.Date())
	}
	return strings.Join(lines, "\n")
}

// Date returns Before as launchers take it.
func (p Pin) Date() string { return p.Before.UTC().Format(time.RFC3339) }

// Validate refuses a pin that no registry could have given. A pin's parts go on command lines and into configs, where a
// version such as "npm:other" would fetch another package.
func (p Pin) Validate() error {
	for _, pkg := range p.Packages {
		if !pkg.Valid() {
			return fmt.Errorf("the pin of %q is not an exact version with a hash", pkg.Name)
		}
	}
	return nil
}

// The forms of an exact version.
var (
	NPMVersion    = lazyregexp.New(`^\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?$`)
	PythonVersion = lazyregexp.New(`^\d[0-9a-z.!+]*$`)
)

var (
	sha256Digest = lazyregexp.New(`^sha256:[0-9a-f]{64}$`)
	npmIntegrity = lazyregexp.New(`^sha(?:1|256|384|512)-[A-Za-z0-9+/]+=*$`)
)

// Valid reports whether the package has an exact version and a well-formed hash.
func (p Package) Valid() bool {
	switch p.Ecosystem {
	case NPM:
		return NPMVersion.MatchString(p.Version) && npmIntegrity.MatchString(p.Integrity)
	case PyPI:
		return PythonVersion.MatchString(p.Version) && sha256Digest.MatchString(p.Integrity)
	case OCI:
		return p.Version == "" && sha256Digest.MatchString(p.Integrity)
	default:
		return false
	}
}
