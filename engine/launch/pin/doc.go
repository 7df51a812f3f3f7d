// Package pin finds the packages and images that a command line would fetch,
// asks their registries what those are today, and writes the command line that
// starts exactly that. It never runs the code that it resolves.
package pin
