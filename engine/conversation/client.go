package conversation

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/state"
)

// clientFile says which conversation a client is in. Until the client names one, that is
// a conversation of its own, whose id is the name of its process.
type clientFile struct {
	ID  string `json:"id"`
	Key key    `json:"key"`
	// Working is set while agents work in the background, which go on in the client's next conversation.
	Working bool `json:"working,omitzero"`
	// Others are the latest conversations that the client has been in, or has named in a call (pool.go).
	Others []string `json:"others,omitempty"`
}

const clientSuffix = ".client"

// readClient reads a client's file. If there is none, it writes
// one that leads to ifMissing, or else to a new conversation.
func (s *Store) readClient(name string, ifMissing Ref) (clientFile, error) {
	path := s.path(name + clientSuffix)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		c := clientFile{ID: ifMissing.ID, Key: ifMissing.key}
		if c.ID == "" {
			c = clientFile{ID: name, Key: keyFrom(rand.Text())}
		}
		return c, s.writeClient(name, c)
	}
	if err != nil {
		return clientFile{}, err
	}
	var c clientFile
	if err := json.Unmarshal(content, &c); err != nil || c.ID == "" {
		return clientFile{}, fmt.Errorf("%s is damaged: restart the client", path)
	}
	return c, nil
}

func (s *Store) writeClient(name string, c clientFile) error {
	content, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return state.WriteFile(s.path(name+clientSuffix), content)
}

// followClient moves the log to the conversation that its client is in.
func (l *Log) followClient() error {
	c, err := l.store.readClient(l.ref.Client, l.ref)
	if err != nil || c.ID == l.ref.ID {
		return err
	}
	l.Close()
	*l = Log{store: l.store, ref: Ref{ID: c.ID, Client: l.ref.Client, key: c.Key}}
	return nil
}

// Arrival is how a client has come to be in a conversation.
type Arrival uint8

// The ways to arrive.
const (
	// Unannounced is a conversation that the client has not said it started. It may be the last under a new name.
	Unannounced Arrival = iota
	Started
	Cleared // the user has put the last conversation aside for this one
	Resumed // or forked: it has earlier turns
)

// Enter records that a client is now in a conversation, which moves all the logs that follow the client.
// It also updates the conversation, as [Log.Update] does.
func (s *Store) Enter(client Process, to Ref, how Arrival, change func(*State) Texts) error {
	next := s.Log(to)
	defer next.Close()
	return next.locked(func() error {
		c, err := s.readClient(client.name, Ref{})
		if err != nil {
			return err
		}
		if c.ID != to.ID {
			err = s.moveClient(client, c, next, how)
		} else {
			err = next.open(unknownHistory) // the file was there, so it has been deleted
		}
		if err != nil {
			return err
		}
		return next.write(func(s *State) Texts {
			s.HeardFrom = client.name
			return change(s)
		})
	})
}

// moveClient opens the client's next conversation, and passes on what the agent takes with it from the last.
func (s *Store) moveClient(client Process, from clientFile, next *Log, how Arrival) error {
	last := s.Log(Ref{ID: from.ID, key: from.Key})
	defer last.Close()
	if err := last.open(nil); err != nil {
		return err
	}
	var ifUnknown *Taint
	switch how {
	case Resumed:
		ifUnknown = unknownHistory
	case Unannounced:
		ifUnknown = last.state.Taint
	case Started, Cleared:
	}
	if err := next.open(ifUnknown); err != nil {
		return err
	}
	holder := next.state.HeardFrom
	if how == Unannounced && holder != "" && holder != client.name && !hasEnded(holder, true) {
		return errors.New("another client is in the conversation, and this one has not reported a start")
	}
	// What happened before the client named any conversation happened in the one that it names first.
	isSame := from.ID == client.name && how != Cleared
	err := next.write(func(s *State) Texts {
		if isSame || from.Working {
			s.AddTaint(last.state.Taint)
		}
		if !isSame {
			return Texts{}
		}
		for _, tool := range last.state.Relied {
			s.Rely(tool)
		}
		return last.TakeTexts()
	})
	if err != nil {
		return err
	}
	// Those that follow the client watch only the last log. They wait for the lock, and then find the new file.
	if err := last.appendLines(nil); err != nil {
		return err
	}
	from.remember(next.ref.ID)
	from.ID, from.Key = next.ref.ID, next.ref.key
	return s.writeClient(client.name, from)
}

// SetWorking records whether a client has agents at work in the background. While it has,
// its next conversation gets the taint of this one, since those agents keep what they have read.
func (s *Store) SetWorking(client Process, working bool) error {
	return s.locked(func() error {
		c, err := s.readClient(client.name, Ref{})
		if err != nil || c.Working == working {
			return err
		}
		c.Working = working
		return s.writeClient(client.name, c)
	})
}
