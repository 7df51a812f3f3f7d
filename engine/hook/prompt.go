package hook

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// machineWritten matches the tags in which clients wrap a background task's report, or another agent's message.
var machineWritten = lazyregexp.New(
	`^\s*<[a-z]|</?(?:task-notification|system-reminder|channel|subagent_notification|hook_prompt|[a-z-]+-message)\b`)

// before returns the text before the first marker. What follows is never looked at for an end, which it could forge.
func before(text, marker string) string {
	head, _, _ := strings.Cut(text, marker)
	return head
}

// withoutPipedInput returns the part of a prompt that is on the client's command line, if the client has put
// other lines before or after that part, as it does with what is piped to it. Otherwise it returns the prompt.
func withoutPipedInput(prompt string, args []string) string {
	prompt = strings.TrimSpace(prompt)
	var given []string
	for i := 1; i < len(args); i++ {
		given = append(given, args[i], strings.Join(args[i:], " "))
	}
	found := prompt
	for _, text := range given {
		text = strings.TrimSpace(text)
		if text == prompt {
			return prompt
		}
		quoted := `"` + strings.ReplaceAll(text, `"`, `\"`) + `"` // as opencode has it
		isPart := text != "" && (isFirstOrLastLines(text, prompt) || isFirstOrLastLines(quoted, prompt))
		if isPart && len(text) < len(found) {
			found = text
		}
	}
	return found
}

func isFirstOrLastLines(part, text string) bool {
	after, isFirst := strings.CutPrefix(text, part)
	return isFirst && strings.HasPrefix(strings.TrimLeft(after, " \t\r"), "\n") || strings.HasSuffix(text, "\n"+part)
}
