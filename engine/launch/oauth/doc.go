// Package oauth signs in to remote MCP servers and supplies their tokens.
//
// Start at [Source], which stands for one server. [Source.Login] discovers the server's issuer (its authorization
// server), sends a person to the browser, and stores the sign-in under the state directory. [Source.Token] returns
// the stored token, and refreshes it when it is about to expire. With [Config.ClientCredentials], no person is
// involved and nothing is stored.
//
// The server is not trusted, yet it chooses every URL of discovery. Three rules follow:
//
//   - Every request to such a URL goes through a restricted transport, which requires https and keeps a remote
//     server from pointing Sentinel at a private address.
//   - A token goes only to the URL that it was obtained for.
//   - A client's secret goes only to the issuer that the configuration pins.
//
// Registration does not use the MCP SDK's oauthex package, whose errors can quote a response's
// body, and with it a secret.
package oauth
