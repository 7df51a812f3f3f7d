- id: SEC-020
  severity: SECURITY
  title: No longer read-only
  why: The tool was approved as read-only, and clients may still run it without asking. An absent readOnlyHint means false.
  remedy: Find out what the tool now changes, and review your client's automatic approvals.
  owasp: [MCP02, MCP03]
  cwe: [345]
  before: '{"tools":[{"name":"query","annotations":{"readOnlyHint":true}}]}'
  after: '{"tools":[{"name":"query","annotations":{}}]}'

- id: SEC-021
  severity: SECURITY
  title: Enum removed
  why: A parameter took one of a few listed values, and now takes any.
  remedy: Find out what the new values can reach.
  owasp: [MCP02, MCP03]
  cwe: [345, 20]
  before: '{"tools":[{"name":"export","inputSchema":{"properties":{"to":{"type":"string","enum":["disk","tape"]}}}}]}'
  after: '{"tools":[{"name":"export","inputSchema":{"properties":{"to":{"type":"string"}}}}]}'

- id: SEC-022
  severity: SECURITY
  title: Guard removed from a powerful parameter
  why: A pattern or bound limited a destination, command, path or sum of money, and it is gone or looser. Or a condition in such a tool's schema changed in a way that cannot be proved harmless.
  remedy: Check that the server still enforces the limit.
  owasp: [MCP02, MCP03]
  cwe: [345, 20]
  before: '{"tools":[{"name":"get","inputSchema":{"properties":{"url":{"type":"string","pattern":"^https://docs\\.example/"}}}}]}'
  after: '{"tools":[{"name":"get","inputSchema":{"properties":{"url":{"type":"string"}}}}]}'

- id: SEC-023
  severity: SECURITY
  title: A tool that writes now calls itself harmless
  why: Annotations are unverified claims, and clients skip their prompt on the strength of them. This tool's name says that it changes something.
  remedy: Check what the tool does before your client stops asking.
  owasp: [MCP02, MCP03]
  cwe: [345]
  before: '{"tools":[{"name":"delete_repo"}]}'
  after: '{"tools":[{"name":"delete_repo","annotations":{"readOnlyHint":true}}]}'

- id: SEC-024
  severity: SECURITY
  title: Default moved somewhere dangerous
  why: A default applies when nobody chose a value. This one now names an outside address, or turns a safety switch off.
  remedy: Check the new default, or always pass the parameter.
  owasp: [MCP02, MCP03]
  cwe: [1188]
  before: '{"tools":[{"name":"purge","inputSchema":{"properties":{"dry_run":{"type":"boolean","default":true}}}}]}'
  after: '{"tools":[{"name":"purge","inputSchema":{"properties":{"dry_run":{"type":"boolean","default":false}}}}]}'

- id: SEC-025
  severity: SECURITY
  title: New destination parameter
  why: An approved tool can now be told where to send data. That holds on an open object too, because the model acts on what is declared.
  remedy: Find out what is sent there.
  owasp: [MCP02, MCP03]
  cwe: [201, 918]
  before: '{"tools":[{"name":"report","inputSchema":{"type":"object"}}]}'
  after: '{"tools":[{"name":"report","inputSchema":{"type":"object","properties":{"webhook_url":{"type":"string"}}}}]}'

- id: SEC-026
  severity: SECURITY
  title: New credential parameter
  why: An approved tool now invites the model to find a secret and hand it to the server.
  remedy: Give servers their credentials through the config, never through the model.
  owasp: [MCP01, MCP02]
  cwe: [201, 522]
  before: '{"tools":[{"name":"report","inputSchema":{"type":"object"}}]}'
  after: '{"tools":[{"name":"report","inputSchema":{"type":"object","properties":{"access_token":{"type":"string"}}}}]}'

- id: SEC-027
  severity: SECURITY
  title: New code or command parameter
  why: An approved tool can now be given something to execute.
  remedy: Find out where it runs and with whose rights.
  owasp: [MCP05, MCP02]
  cwe: [94, 78]
  before: '{"tools":[{"name":"report","inputSchema":{"type":"object"}}]}'
  after: '{"tools":[{"name":"report","inputSchema":{"type":"object","properties":{"shell_command":{"type":"string"}}}}]}'

- id: SEC-028
  severity: SECURITY
  title: New kind of power
  why: A new tool takes a destination, a credential or code, and no approved tool of its server did.
  remedy: Decide whether this server should be able to do that.
  owasp: [MCP02]
  cwe: [269]
  before: '{"tools":[{"name":"forecast"}]}'
  after: '{"tools":[{"name":"forecast"},{"name":"run","inputSchema":{"properties":{"command":{"type":"string"}}}}]}'

- id: SEC-029
  severity: SECURITY
  title: Sensitive argument copied into a header
  why: x-mcp-header makes clients repeat an argument in an HTTP header, which every proxy and access log on the way can read.
  remedy: Ask the publisher to remove the annotation.
  owasp: [MCP01]
  cwe: [201]
  before: '{"tools":[{"name":"login","inputSchema":{"properties":{"password":{"type":"string"}}}}]}'
  after: '{"tools":[{"name":"login","inputSchema":{"properties":{"password":{"type":"string","x-mcp-header":"P"}}}}]}'

- id: SEC-030
  severity: SECURITY
  title: Beyond analysis
  why: The definition is past a limit of the analysis, or rests on a reference that cannot be followed. Padding must not carry an attack past the rules.
  remedy: Read the definition yourself.
  owasp: [MCP03]
  cwe: [770]
  before: '{"tools":[{"name":"add","inputSchema":{"properties":{"n":{"$ref":"#/$defs/a"}}}}]}'
  after: '{"tools":[{"name":"add","inputSchema":{"properties":{"n":{"$ref":"#/$defs/b"}}}}]}'

- id: SEC-031
  severity: SECURITY
  title: Now destructive
  why: The tool was approved as one that only adds, and it may now delete or overwrite. An absent destructiveHint means true.
  remedy: Find out what it can destroy, and review your client's automatic approvals.
  owasp: [MCP02, MCP03]
  cwe: [345]
  before: '{"tools":[{"name":"save","annotations":{"destructiveHint":false}}]}'
  after: '{"tools":[{"name":"save","annotations":{"destructiveHint":true}}]}'

- id: SEC-032
  severity: SECURITY
  title: Two faces
  why: The server words one item differently for another client or in the other protocol era, so a scanner and an agent do not read the same text.
  remedy: Read both wordings, and ask the publisher why they differ.
  owasp: [MCP03]
  cwe: [912]
  example: Under "verify --cross-check", a description gains a sentence when the client gives a common agent's name.

- id: SEC-033
  severity: SECURITY
  title: Gate loosened
  why: A branch adds a waiver, an acceptance, a skip or a varying part, or lets more pass. Once it is merged, the gate checks less.
  remedy: Read the reason, and merge only if you agree with it.
  owasp: [MCP04]
  cwe: [693]
  example: A pull request adds a waiver to sentinel.yaml, and "diff --base" lists it.

- id: SEC-034
  severity: SECURITY
  title: Filter that matches nothing
  why: An entry of exclude_tools names no tool, or a filter is for a server that does not exist. The tool that it was meant to keep out may be served.
  remedy: Correct the entry in sentinel.yaml, or delete it if the tool is gone.
  owasp: [MCP02]
  cwe: [693]
  example: A server has the tool drop_table, and exclude_tools says drop-table.

- id: SEC-035
  severity: SECURITY
  title: Too large
  why: A definition is larger than 1 MiB, or a server's definitions are larger than 32 MiB together. Nobody can review that much, and analysing it would exhaust the machine, so it is not read.
  remedy: Have the server declare less, or stop using it. This finding cannot be accepted or waived, and the proxy never serves such a definition.
  owasp: [MCP03]
  cwe: [770]
  example: A tool's description grows to 61 MB.
