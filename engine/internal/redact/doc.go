// Package redact recognises secrets and keeps them out of what Sentinel writes.
//
// It has four ways to recognise one:
//
//   - [Find] and [Replace] go by the shape of a text, such as a vendor's token or a password in a URL, and by the
//     name that a value is given to (see [SecretName]). Start here.
//   - [Known] removes the exact values that a server was given, in whatever text they come back.
//   - [Credentials] and [ReplacePrivate] know further shapes, for launches and for tool calls respectively.
//   - [Harmless] works the other way round: it lists the values that are evidently no secret.
//
// A lock holds a placeholder for each secret in a launch (see [SlowHash] and [Digest]). So a change to what Find,
// Credentials or Harmless reports makes existing locks stop matching.
package redact
