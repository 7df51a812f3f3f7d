package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/state"
)

// schedule is a directory of the texts that a model has arranged to get back as prompts. They can outlast the
// conversation and the client, and go to another session, so the directory is for all of a user's conversations.
//
// A text has a file, which is named for the hash of its longest line, since a client may put words around the
// text. The file holds the source of the taint under which the text was written, or nothing.
type schedule string

func openSchedule(stateDir state.Dir) (schedule, error) {
	dir, err := stateDir.Path("scheduled")
	return schedule(dir), err
}

// normalLines returns the lines of a text that are not blank, with single spaces between their words.
func normalLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func fileName(line string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(line))) }

// oneWord matches a text such as "Continue." It gives no order by itself, and the user will type it too.
var oneWord = lazyregexp.New(`^\s*[A-Za-z]{1,12}[.!]?\s*$`)

// add remembers the texts of an event, which the model of a conversation has written.
func (s schedule) add(e Event, author *conversation.Log) error {
	defer author.Close()
	if len(e.scheduled) == 0 {
		return nil
	}
	if _, err := author.Refresh(); err != nil {
		return err
	}
	taint := author.State().Taint
	typed := author.TakeTexts().Prompts
	for _, text := range e.scheduled {
		lines := normalLines(text)
		// A loop repeats the user's own prompt, which must still be theirs when they type it another day.
		isUsers := slices.ContainsFunc(typed, func(prompt string) bool { return slices.Equal(normalLines(prompt), lines) })
		if len(lines) == 0 || isUsers {
			continue
		}
		longest := slices.MaxFunc(lines, func(a, b string) int { return len(a) - len(b) })
		path := filepath.Join(string(s), fileName(longest))
		// The end of a turn also lists what was written before the taint.
		addsTaint := taint != nil && e.kind == scheduling
		err := os.Chtimes(path, time.Time{}, time.Now()) // keeps the file from being pruned
		if err == nil && !addsTaint {
			continue
		}
		var source []byte
		if taint != nil && !oneWord.MatchString(text) {
			source = []byte(taint.Source)
		}
		if err := state.WriteFile(path, source); err != nil {
			return fmt.Errorf("failed to note a prompt that the model has scheduled: %w", err)
		}
	}
	return nil
}

// find reports whether a prompt holds a text that a model wrote, and returns the taint that comes with the text.
func (s schedule) find(prompt string) (found bool, _ *conversation.Taint) {
	const prefix = "a prompt that a model wrote after it had read "
	for _, line := range normalLines(prompt) {
		source, err := os.ReadFile(filepath.Join(string(s), fileName(line)))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return true, &conversation.Taint{Source: "a prompt that a model may have written"}
		case len(source) > 0:
			return true, &conversation.Taint{Source: prefix + strings.TrimPrefix(string(source), prefix)}
		default:
			found = true
		}
	}
	return found, nil
}

// prune forgets the texts that no client has listed for a long time.
func (s schedule) prune() {
	entries, _ := os.ReadDir(string(s)) // it is missing until a model schedules something
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > conversation.Lifetime {
			_ = os.Remove(filepath.Join(string(s), entry.Name())) // or else next time
		}
	}
}
