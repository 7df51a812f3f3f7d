package hook

func readCodex(in input) Event {
	switch in.Name {
	case "SessionStart":
		return in.start()
	case "UserPromptSubmit":
		e := Event{kind: continued, prompt: in.Prompt}
		if in.Subagent == "" && !machineWritten.MatchString(in.Prompt) {
			e.typed = before(in.Prompt, "<stdin>") // "codex exec" appends what is piped to it
		}
		return e
	default:
		return Event{}
	}
}
