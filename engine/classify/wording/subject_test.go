package wording

import (
	"strings"
	"testing"
)

func TestLooksUp(t *testing.T) {
	many := strings.Repeat("get_and_", 1<<16)
	for name, want := range map[string]bool{
		"get_file": true, "slackListChannels": true, "search_and_get": true, "get_push_rules": true, many + "get": true,
		"": false, "file": false, "delete_list": false, "get_or_create": false, "get_and": false,
		"get_then_send_and_list": false, many + "delete": false,
	} {
		if got := LooksUp(name); got != want {
			t.Errorf("%.40q: got %v", name, got)
		}
	}
}
