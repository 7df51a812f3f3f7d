// Package pin finds the packages and images that a command line would fetch, asks their registries what those are
// today, and writes the command line that starts exactly that. It never runs the code that it resolves.
//
// A launcher is a program that fetches code and runs it, such as npx, uvx or docker. There are three steps:
//
//  1. [Read] parses a command into a [CommandLine], using the table of launchers in launchers.go.
//  2. [CommandLine.Resolve] asks the registries for each package's exact version and hash. The result is a
//     [lockfile.Pin], which approve stores in the lock.
//  3. [CommandLine.Pinned] rewrites the command to run the code of a pin, without asking a registry.
//
// To support another launcher, add it to the table. To support another ecosystem, implement the registry
// interface, as npm.go, python.go and image.go do.
package pin
