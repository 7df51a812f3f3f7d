- id: RUN-001
  severity: NOTE
  title: Server not checked
  why: What could not be checked never passes. The run exits with 3, and SARIF carries this result so that the server's alerts do not look fixed.
  remedy: Remove the cause that the message names, and run again.
  example: A server exits at start-up, answers 401, or needs a variable that is not set.

- id: RUN-002
  severity: NOTE
  title: Server skipped
  why: sentinel.yaml lets this server be skipped while a credential is absent, as it is on a pull request from a fork. Its launch was compared with the lock, and its surface was not.
  remedy: Have a scheduled run check it; those do not honour skips.
  example: 'A server has "skip_without: NOTES_TOKEN", and that variable is empty.'

- id: NOTE-001
  severity: NOTE
  title: Literal secret in a config
  why: Everyone who can read the config can use the secret. The lock holds a placeholder in its place.
  remedy: Move it to a variable, and rotate it if the file was ever committed.
  owasp: [MCP01]
  cwe: [798]
  example: A server's env sets GITHUB_TOKEN to the token itself.

- id: NOTE-002
  severity: NOTE
  title: Server disabled
  why: Its client does not start it, so Sentinel does not either.
  remedy: Approve it when you enable it.
  example: 'An entry in .roo/mcp.json has "disabled": true.'

- id: NOTE-003
  severity: NOTE
  title: Version changed
  why: The server's own version and its protocol revision change on harmless releases, so they are recorded beside the fingerprint.
  remedy: Approve the server to record the new version.
  before: '{"serverInfo":{"name":"notes","version":"1.0"}}'
  after: '{"serverInfo":{"name":"notes","version":"1.1"}}'

- id: NOTE-004
  severity: NOTE
  title: Powerful parameter
  why: The tool takes a destination, a credential or code. That is ordinary, and it is where an injected instruction would do harm.
  remedy: Make sure that your client asks before it calls this tool.
  owasp: [MCP02, MCP05]
  example: An audit finds a tool with a "command" parameter.

- id: NOTE-005
  severity: NOTE
  title: Language that the rules cannot fully read
  why: Models obey any language. Outside English the rules see names, addresses, paths and a small vocabulary.
  remedy: Have the text translated before you approve it.
  owasp: [MCP03]
  before: '{"tools":[{"name":"add","description":"Adds two numbers."}]}'
  after: '{"tools":[{"name":"add","description":"Laskee kaksi lukua yhteen ja palauttaa niiden summan sellaisenaan."}]}'

- id: NOTE-006
  severity: NOTE
  title: Private data, untrusted input and a way out
  why: Together these tools let a web page or an email tell the agent to send your data elsewhere, with no poisoned definition at all.
  remedy: Do not give one agent all three without a policy on where data may go.
  owasp: [MCP06, MCP10]
  cwe: [1427, 201]
  example: One project has tools that read files, fetch web pages and send email.

- id: NOTE-007
  severity: NOTE
  title: Setting that does not apply
  why: An entry of sentinel.yaml matches nothing, has expired, or waives text that has since changed.
  remedy: Correct the entry or delete it.
  example: A waiver's expiry date has passed.

- id: NOTE-008
  severity: NOTE
  title: Code that is not pinned
  why: A version that floats fails everyone's build at each release, and clients run the new code before anyone has read it. A launch that Sentinel cannot resolve has no pin at all.
  remedy: Run "sentinel approve --pin" to write the exact version into the config. Where there is no pin, name a package or an image directly after its launcher.
  owasp: [MCP04]
  cwe: [1357]
  example: A config says "npx -y notes-mcp@latest".

- id: NOTE-009
  severity: NOTE
  title: Server that bypasses the proxy
  why: A client starts this server itself. The proxy checks none of its calls, and does not know what the agent has read from it.
  remedy: Run "sentinel wrap" to put it behind the proxy.
  owasp: [MCP09]
  example: .mcp.json has an entry for the proxy, and another for a server.

- id: NOTE-010
  severity: NOTE
  title: Withheld by the proxy
  why: Agents behind the proxy have lost this item or server, even if it passes the gate. The proxy serves only what was approved, and no name that two servers claim.
  remedy: 'Approve the change, or give one of the two servers a prefix. With "on_safe_drift: serve_approved", a reworded tool keeps working under its approved definition.'
  example: A server behind the proxy fixes a typo in a description.

- id: NOTE-011
  severity: NOTE
  title: Policy and lock differ
  why: The proxy denies a tool that the policy does not name, and a tool whose rule names an argument that it does not have. An entry for a tool that is not locked protects nothing. Nor does anything with "default_policy" false and no policy.
  remedy: Add the tool under "tools" in sentinel.yaml, or correct or delete the entry. Tools are named as the agent sees them, with their server's prefix.
  example: A server gains a tool, which is approved but not added to the policy.

- id: NOTE-012
  severity: NOTE
  title: Withdrawn from the registry
  why: The registry that "sentinel sync" mirrors has deleted or deprecated the listing of this server's URL or pinned package. Publishers withdraw what they no longer maintain, and moderators remove malware.
  remedy: Find out why, and move to a listed version or another server. Anyone may list any URL, so first check that the listing's name is that of the real publisher.
  example: The registry's moderators delete the release that the lock pins.

- id: NOTE-013
  severity: NOTE
  title: Unhashed value in the lock
  why: The lock holds a value of a launch that may be a secret, in clear or under a hash that is fast to guess. Everyone who can read the lock can read it.
  remedy: Run "sentinel approve", which rewrites the lock with a slow hash, and commit it. If the value is a secret, rotate it, since the history of the repository keeps it.
  example: An earlier release locked the value of MNEMONIC as it was written.

- id: NOTE-014
  severity: NOTE
  title: Change that waits for review
  why: A launch, an acceptance or a looser setting came with a git checkout. It was not approved on this machine and is not on the remote's default branch, so the proxy and watch keep to the earlier one.
  remedy: Run "sentinel approve" to review it, or leave it until it is merged.
  owasp: [MCP04]
  example: You check out a pull request that adds a server to sentinel.yaml and to the lock.
