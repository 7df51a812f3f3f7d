// Package hook learns from a client what MCP does not carry: which conversation it is in, and what its user wrote.
//
// A client runs "sentinel hook", which is [Handle]. One file for each client turns that client's JSON into an
// [Event], and Handle stores the event in the conversation, where the client's proxies find it.
//
// No client proves that a person wrote a prompt. prompt.go and the clients' files take out what a machine added,
// and schedule.go knows the texts that a model has arranged to get back as prompts.
package hook

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// Handle reads one event of the client with the given ID, and stores it. Without an ID, the event tells the client.
// The Event is returned whenever it could be read.
func Handle(stateDir state.Dir, clientID string, r io.Reader) (Event, error) {
	client, err := conversation.FindClient()
	if err != nil {
		return Event{}, err
	}
	event, err := readEvent(clientID, r, launch{args: client.Args(), started: client.Started})
	if err != nil {
		return Event{}, err
	}
	store, err := conversation.Open(stateDir)
	if err != nil {
		return event, err
	}
	schedule, err := openSchedule(stateDir)
	if err != nil {
		return event, err
	}
	switch event.kind {
	case scheduling:
		return event, schedule.add(event, store.Log(client.Current()))
	case turnEnded:
		err := schedule.add(event, store.Log(client.Current()))
		return event, errors.Join(err, store.SetWorking(client, event.working))
	case started, continued:
	}
	if err := enter(store, client, event, schedule); err != nil {
		return event, err
	}
	if event.IsStart() {
		store.Prune()
		schedule.prune()
	}
	return event, recordHeard(stateDir, event.Client.ID)
}

// enter moves the client to the event's conversation, and adds the user's words to that.
func enter(store *conversation.Store, client conversation.Process, event Event, schedule schedule) error {
	isScheduled, scheduledTaint := schedule.find(event.prompt)
	return store.Enter(client, conversation.Named(event.session), event.arrival,
		func(s *conversation.State) conversation.Texts {
			s.AddTaint(event.taint)
			s.AddTaint(scheduledTaint)
			if isScheduled || event.typed == "" {
				return conversation.Texts{}
			}
			return conversation.Texts{Prompts: []string{event.typed}}
		})
}

// projectRoot returns the root of the project in which the client has run the hook. The nearest
// lock shows it even outside a checkout, where a wrapped entry finds its project too.
func projectRoot() string {
	start, _ := os.Getwd() // FindRoot makes do without
	for dir, below := start, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if textfile.Exists(filepath.Join(dir, project.LockFile)) {
			return dir
		}
	}
	root, _ := project.FindRoot(".") // a project that is broken has its root all the same
	return root
}

func heardFile(stateDir state.Dir, root, clientID string) (string, error) {
	dir, err := stateDir.Project(root)
	return filepath.Join(dir, "heard-"+clientID), err
}

// recordHeard notes the time for the project in which the client has run the hook.
func recordHeard(stateDir state.Dir, clientID string) error {
	path, err := heardFile(stateDir, projectRoot(), clientID)
	if err != nil {
		return err
	}
	if err := os.Chtimes(path, time.Time{}, time.Now()); err == nil {
		return nil
	}
	return state.WriteFile(path, nil)
}

// LastHeard returns when a client last reported a start or a prompt in the project at root, if it ever has.
func LastHeard(stateDir state.Dir, root, clientID string) (_ time.Time, heard bool) {
	path, err := heardFile(stateDir, root, clientID)
	if err != nil {
		return time.Time{}, false
	}
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}
