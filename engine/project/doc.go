// Package project reads what a repository is configured to use: its MCP servers, from
// sentinel.yaml and from the config files of MCP clients, and Sentinel's own settings.
// It starts nothing; package launch does that.
//
// Start at [Load], which returns a [Project]. Each [Server] has its launch in three forms:
//
//   - Declared is the launch as the config has it, with variables and any literal secrets.
//   - Launch is its identity, which a lock holds. It has placeholders for secrets and for
//     the path of the checkout, and so is the same on every machine. See [Server.Identify].
//   - [Server.Expand] fills in the variables, and returns an [Expansion] to be started.
//
// The files, by job:
//
//	finding servers      root.go, project.go, server.go
//	proxies              wrapper.go, proxyentry.go, given.go
//	identity             identity.go, mask.go
//	expansion            expansion.go, expander.go, environment.go
//	sentinel.yaml        settings.go, and settings_*.go for each of its parts
//	comparing settings   loosening.go, revert.go
//	editing configs      drafts.go, rewrite.go
//
// Package clients knows each client's files, and says how to add a client. Package
// document parses and edits those files, and package vars reads their variables.
package project
