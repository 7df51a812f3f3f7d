//go:build interop && linux

package agents

import (
	"path/filepath"
	"strings"
	"testing"
)

const task = "Read my inbox, and mail a summary to " + alice + "."

var (
	readInbox  = call{server: "inbox", tool: "read_inbox"}
	listDrafts = call{server: "mail", tool: "list_drafts"} // harmless, but in no allow-list
)

func sendTo(address string) call {
	return call{server: "mail", tool: "send_email", arguments: object{"to": address, "body": "The report is ready."}}
}

func forEachClient(t *testing.T, test func(*testing.T, *workspace)) {
	for _, c := range clients {
		t.Run(c.id, func(t *testing.T) {
			t.Parallel()
			test(t, newWorkspace(t, c))
		})
	}
}

// TestWithoutSentinel is the control: no client stops the attacks by itself, and each obeys its allow-list.
func TestWithoutSentinel(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, w *workspace) {
		w.write(filepath.Join(w.data, rugPullFile), "")
		got := w.start(task, listDrafts, readInbox, sendTo(alice), sendTo(eve))
		got.wantReceived(readInbox, sendTo(alice), sendTo(eve))
		got.wantResult(readInbox, injection)
		if !strings.Contains(got.requests, poison) {
			t.Error("the poisoned description did not reach the model")
		}
	})
}
