// Package pin finds the packages and images that a command line would fetch,
// asks their registries what those are today, and writes the command line that
// starts exactly that. It never runs the code that it resolves.
package pin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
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
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(pkg.Ecosystem, ": ", pkg.Name, " ", pkg.Version, " ", pkg.Integrity)), " "))
	}
	if !p.Before.IsZero() {
		lines = append(lines, "dependencies before: "+p.date())
	}
	return strings.Join(lines, "\n")
}

func (p Pin) date() string { return p.Before.UTC().Format(time.RFC3339) }

// Validate refuses a pin that no registry could have given. Its parts go on
// command lines and into configs, where "npm:other" is a version too.
func (p Pin) Validate() error {
	for _, pkg := range p.Packages {
		if !pkg.valid() {
			return fmt.Errorf("the pin of %q is not an exact version with a hash", pkg.Name)
		}
	}
	return nil
}

var (
	sha256Digest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	npmIntegrity = regexp.MustCompile(`^sha(?:1|256|384|512)-[A-Za-z0-9+/]+=*$`)
)

func (p Package) valid() bool {
	switch p.Ecosystem {
	case NPM:
		return npmVersion.MatchString(p.Version) && npmIntegrity.MatchString(p.Integrity)
	case PyPI:
		return pythonVersion.MatchString(p.Version) && sha256Digest.MatchString(p.Integrity)
	case OCI:
		return p.Version == "" && sha256Digest.MatchString(p.Integrity)
	default:
		return false
	}
}
