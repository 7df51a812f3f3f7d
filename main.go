// Sentinel makes MCP servers safe to depend on. It locks what they declare,
// classifies what changes, and fails CI when a server has turned dangerous.
//
// Its commands, flags, exit codes and JSON keep working in every later release.
package main

import (
	"os"

	"github.com/sentinel/sentinel/commands"
)

func main() {
	os.Exit(commands.Run(os.Args[1:]))
}
