package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sentinel/sentinel/engine/state"
)

// Conversation identifies one conversation of a client, and outlives the client's processes. Each has a file in the
// state directory, which says what tainted the conversation, or is empty.
type Conversation string

func conversationOf(session string) Conversation {
	return Conversation(fmt.Sprintf("%.16x", sha256.Sum256([]byte(session))))
}

// filePath returns the path of a conversation's file or a client's, and makes the directory for it.
func filePath(stateDir state.Dir, name string) (string, error) {
	dir, err := stateDir.Path("conversations")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Join(dir, filepath.Base(name)), nil
}

func writeFile(dir state.Dir, name, text string) error {
	path, err := filePath(dir, name)
	if err != nil {
		return err
	}
	return state.WriteFile(path, []byte(text))
}

// unknownHistory is the taint of a conversation whose earlier turns may have held anything.
const unknownHistory = "a history that Sentinel has no record of"

// Taint returns what has tainted the conversation, or "" if nothing has.
func (c Conversation) Taint(dir state.Dir) string {
	path, err := filePath(dir, string(c))
	if err != nil {
		return unknownHistory
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return unknownHistory
	}
	return string(source)
}

// SetTaint records what has tainted the conversation, or with "" that nothing has.
func (c Conversation) SetTaint(dir state.Dir, source string) error {
	return writeFile(dir, string(c), source)
}

// fileName returns the name of the file that holds the client's current conversation.
func (c Client) fileName() string { return "client-" + strconv.Itoa(int(c.PID)) }

// Record keeps an event's conversation, for a proxy that the client starts later.
func (c Client) Record(dir state.Dir, e Event) error {
	path, err := filePath(dir, string(e.Conversation))
	if err != nil {
		return err
	}
	if e.IsStart {
		prune(filepath.Dir(path))
	}
	err = os.Chtimes(path, time.Time{}, time.Now()) // keeps the file from being pruned
	if errors.Is(err, fs.ErrNotExist) {
		err = e.createFile(dir, path)
	}
	if err != nil {
		return err
	}
	return writeFile(dir, c.fileName(), string(e.Conversation))
}

// createFile makes the file of a conversation that is not known. One that opens with
// a history must say so there, or its next prompt would record it as clean.
func (e Event) createFile(dir state.Dir, path string) error {
	if e.HasHistory {
		return e.Conversation.SetTaint(dir, unknownHistory)
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600) // keeps what a proxy has just written
	if err != nil {
		return err
	}
	return f.Close()
}

// Conversation returns the conversation that the client last reported, or "" if it has reported none.
func (c Client) Conversation(dir state.Dir) Conversation {
	const slack = 2 * time.Second // in the start time of a process
	path, err := filePath(dir, c.fileName())
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil || info.ModTime().Before(c.started.Add(-slack)) { // an earlier process had the same pid
		return ""
	}
	id, _ := os.ReadFile(path) // a file that cannot be read names no conversation
	return Conversation(id)
}

// prune removes the files that have not been used for a long time. It may forget a clean conversation, which then
// counts as tainted if it is resumed.
func prune(dir string) {
	const lifetime = 90 * 24 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
