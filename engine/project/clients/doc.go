// Package clients knows where each MCP client keeps its servers, and how it writes their entries.
//
// A [Client] describes one kind of config file, and [All] lists them. [Client.Entries]
// finds the servers in a file. [Client.ReadLaunch] turns an entry into a [Launch],
// which has the same form for every client, and [Client.WriteLaunch] turns it back.
//
// # Adding a client
//
//  1. Add a Client to [All], in table.go. Most need only a name, their files, the
//     keys that hold their servers, and a [vars.Syntax]: vars.Plain for no variables,
//     vars.Claude for ${NAME}, vars.Editor for ${env:NAME}. The other
//     fields of Client, in client.go, cover the quirks.
//  2. Add a sample config to projectConfigs or userConfigs, in ../clients_test.go.
//     TestEveryClientHasASample fails until you do.
//  3. Add the client to the tables in docs/configuration.md and docs/wrap.md.
//
// Every command then finds the client's servers, and "sentinel wrap" moves them.
// Some clients need more:
//
//   - A new key in a server's entry is read in read.go, and written in write.go. List it
//     in keys.go too: wrap refuses to move an entry with a key that it does not know.
//   - A new way to write variables is a [vars.Syntax].
//   - If the client has permission rules that name a server's tools, they stop matching
//     behind the proxy. Check them in engine/wrap/permissions.go.
package clients
