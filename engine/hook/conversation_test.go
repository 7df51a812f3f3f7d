package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/state"
)

// A proxy may start after the first prompt, and then has only the files to go by.
func TestAPromptDoesNotCleanAnUnknownHistory(t *testing.T) {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	for source, want := range map[string]string{
		"startup": "", "clear": "", "resume": unknownHistory, "fork": unknownHistory,
	} {
		client := Client{PID: 1}
		for _, event := range []string{
			`"SessionStart", "source": "` + source + `"`, `"UserPromptSubmit", "prompt": "go on"`,
		} {
			e, err := ReadEvent(strings.NewReader(fmt.Sprintf(`{"session_id": %q, "hook_event_name": %s}`, source, event)))
			if err == nil {
				err = client.Record(state.Open(), e)
			}
			if got := client.Conversation(state.Open()).Taint(state.Open()); err != nil || got != want {
				t.Errorf("%s, then %s: got %q (%v), want %q", source, event, got, err, want)
			}
		}
	}
}
