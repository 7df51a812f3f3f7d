# Each document is a valid sentinel.yaml. Together they use every key of sentinel.schema.json.
fail_on: compatibility
timeout: 1m30s
waivers:
  - rule: INJ-004
    server: notes
    path: /tools/add_note/description
    hash: sha256:59df4093fde7076b05adea917728b640c55d1aaa23483ea5ee64f67b90fac832
    reason: the agent has no keys
    expires: "2027-03-31"
---
servers:
  local: {command: node, args: [server.js], type: stdio, cwd: tools, env: {PORT: 80}, envFile: .env}
---
servers:
  remote: {url: "https://example.com/mcp", type: sse, headers: {X-Team: a}, headersHelper: ./headers, cwd: tools}
---
servers:
  recorded: {surface: notes.json, disabled: false}
---
servers:
  elsewhere: {resources: true, timeout: 2m, skip_without: TOKEN, varying: [{path: /tools, pattern: 'Host: (\S+)'}]}
---
servers:
  elsewhere:
    oauth: {issuer: "https://example.com", grant: client_credentials, client_id: ci, client_secret: "${SECRET}", scopes: [read]}
---
servers:
  elsewhere:
    oauth: {issuer: "https://example.com", grant: authorization_code, client_id: ci, private_key: "${file:key.pem}", redirect_uri: "http://127.0.0.1:8123/callback"}
---
catalogue_strict: false
quarantine_threshold: 50
record: full
retention: {max_age: 30d, max_size: 500MB}
on_safe_drift: serve_approved
servers:
  elsewhere: {prefix: notes_, include_tools: [add], exclude_tools: [purge]}
---
wrapped:
  - {file: .mcp.json, at: /mcpServers/notes, after: sentinel, cut: ', "notes": {"command": "node"}'}
---
servers:
  elsewhere: {allow_tainted: [resources], drop_logs: true}
config: {cap: 500, hosts: [example.com]}
default_policy: false
allow_tainted: [prompts]
tools:
  post:
    ask_if_tainted: {new-link: unvouched_link}
  contacts: {trusted_output: true}
  price: {declassify: {schema: decimal_amount}}
  pay: {rules: [{id: cap, deny_if: args.amount > cap, ask: true}]}
