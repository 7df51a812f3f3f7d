package conversation

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/state"
)

// Proxy says that a running proxy serves a conversation, so that a person can find the conversation.
type Proxy struct {
	PID          int    `json:"pid"`
	Project      string `json:"project"`
	Run          string `json:"run"`
	Agent        string `json:"agent,omitzero"`
	Conversation Ref    `json:"conversation"` // without its key
}

const proxySuffix = ".proxy"

// Register lists this process among the [Store.Proxies], until it ends or calls unregister. It sets the PID.
func (s *Store) Register(p Proxy) (unregister func(), _ error) {
	p.PID = os.Getpid()
	self, err := processOf(int32(p.PID)) //nolint:gosec // a pid has 32 bits
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(p, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	path := s.path(self.name + "." + rand.Text() + proxySuffix)
	if err := state.WriteFile(path, content); err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(path) }, nil // or else Prune removes it
}

// Proxies returns what the running proxies have registered. With an error, it returns what could be read.
func (s *Store) Proxies() ([]Proxy, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var proxies []Proxy
	errs := []error{err}
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), ".")
		if filepath.Ext(entry.Name()) != proxySuffix || hasEnded(owner, false) {
			continue
		}
		var p Proxy
		content, err := os.ReadFile(s.path(entry.Name()))
		if err == nil {
			err = json.Unmarshal(content, &p)
		}
		if err == nil {
			proxies = append(proxies, p)
		} else if !errors.Is(err, fs.ErrNotExist) { // the proxy has just ended
			errs = append(errs, err)
		}
	}
	return proxies, errors.Join(errs...)
}
