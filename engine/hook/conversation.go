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

// Conversation outlives the processes of a client. Its file holds what tainted it, or nothing.
type Conversation string

func conversationOf(session string) Conversation {
	return Conversation(fmt.Sprintf("%.16x", sha256.Sum256([]byte(session))))
}

func place(stateDir state.Dir, name string) (string, error) {
	dir, err := stateDir.Path("conversations")
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, filepath.Base(name)), os.MkdirAll(dir, 0o700)
}

func write(dir state.Dir, name, text string) error {
	path, err := place(dir, name)
	if err != nil {
		return err
	}
	return state.WriteFile(path, []byte(text))
}

const unknownHistory = "a history that Sentinel has no record of"

// Taint returns what has tainted the conversation, or "" if nothing has.
func (c Conversation) Taint(dir state.Dir) string {
	path, err := place(dir, string(c))
	source, errRead := os.ReadFile(path)
	if err != nil || errRead != nil {
		return unknownHistory
	}
	return string(source)
}

// SetTaint records what has tainted the conversation, or with "" that nothing has.
func (c Conversation) SetTaint(dir state.Dir, source string) error {
	return write(dir, string(c), source)
}

func (c Client) file() string { return "client-" + strconv.Itoa(int(c.PID)) }

// Record keeps an event's conversation, for a proxy that the client starts later.
func (c Client) Record(dir state.Dir, e Event) error {
	path, err := place(dir, string(e.Conversation))
	if err != nil {
		return err
	}
	if e.IsStart {
		prune(filepath.Dir(path))
	}
	err = os.Chtimes(path, time.Time{}, time.Now())
	if errors.Is(err, fs.ErrNotExist) {
		err = e.record(dir, path)
	}
	if err != nil {
		return err
	}
	return write(dir, c.file(), string(e.Conversation))
}

// record makes the file of a conversation that is not known. One that opens with
// a history must say so there, or its next prompt would record it as clean.
func (e Event) record(dir state.Dir, path string) error {
	if e.HasHistory {
		return e.Conversation.SetTaint(dir, unknownHistory)
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600) // keeps what a proxy has just written
	if err != nil {
		return err
	}
	return f.Close()
}

// Conversation returns the one that the client last reported, if any.
func (c Client) Conversation(dir state.Dir) Conversation {
	const slack = 2 * time.Second // in the start time of a process
	path, _ := place(dir, c.file())
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(c.started.Add(-slack)) { // an earlier process had the pid
		return ""
	}
	id, _ := os.ReadFile(path)
	return Conversation(id)
}

// prune may forget a clean conversation, which is then tainted if it is resumed.
func prune(dir string) {
	const lifetime = 90 * 24 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
