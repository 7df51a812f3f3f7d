// Installed by "sentinel wrap", and removed by "sentinel unwrap".
// Tells Sentinel which session opencode is in, and what its user wrote.
import { execFile } from "node:child_process"

export const Sentinel = async ({ directory, client }) => {
  const parents = new Map() // by session
  const reported = new Set()
  const busy = new Set()
  const commands = new Map() // by session: what was typed for a command, whose template may run a shell
  let current // the session that Sentinel has last been told of
  let queue = Promise.resolve()

  const rootOf = async (id) => {
    if (!parents.has(id)) {
      const { data } = await client.session.get({ path: { id } })
      parents.set(id, data.parentID)
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id
  }

  const send = (event) =>
    new Promise((resolve, reject) => {
      const options = { cwd: directory, timeout: 10000 }
      const hook = execFile("sentinel", ["hook", "--client", "opencode"], options, (error, stdout) =>
        error ? reject(error) : resolve(stdout),
      )
      hook.stdin.on("error", () => {}) // the callback gets the cause
      hook.stdin.end(JSON.stringify(event))
    })

  // No event tells a resume or a fork from a new session, but those have messages.
  const isNew = async (id) => !reported.has(id) && (await client.session.messages({ path: { id } })).data.length === 0

  const report = async (name, sessionID, parts) => {
    const root = await rootOf(sessionID)
    if (!parts && root === current && busy.has(root)) return
    const others = [...busy].filter((id) => id !== root)
    busy.add(root)
    for (const other of others) {
      await send({ hook_event_name: "tool.execute.before", session_id: other, overlaps: true })
    }
    current = undefined
    const event = { new: await isNew(root), child: root !== sessionID, overlaps: others.length > 0, parts }
    const output = await send({ hook_event_name: name, session_id: root, ...event })
    reported.add(root)
    current = root
    const message = output && JSON.parse(output).systemMessage
    if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {})
  }

  // Reports go one at a time. Without them Sentinel assumes taint, so a failure stops nothing.
  const enqueue = (...args) => (queue = queue.then(() => report(...args)).catch(() => {}))

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle") busy.delete(properties.sessionID)
    },
    "command.execute.before": async (input) => {
      commands.set(input.sessionID, input.arguments)
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = commands.has(sessionID) ? [{ type: "text", text: commands.get(sessionID) }] : parts
      commands.delete(sessionID)
      const texts = typed.filter((part) => part.type === "text")
      await enqueue("chat.message", sessionID, texts)
    },
    "tool.execute.before": async ({ sessionID }) => {
      await enqueue("tool.execute.before", sessionID)
    },
  }
}
