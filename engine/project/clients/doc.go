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
//  3. Add the client to the table in docs/configuration.md.
//
// Every command then finds the client's servers, and "sentinel wrap" wraps them in
// the form that wrapper.go describes. Some clients need more:
//
//   - A new key in a server's entry is read in read.go, and written in write.go.
//   - A new way to write variables is a [vars.Syntax].
package clients
