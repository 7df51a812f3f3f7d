// Package conversation stores what all of Sentinel's processes must know of a conversation: its taint, and the
// texts that vouch for arguments. Proxies, hooks and "policy reset" read and append to the same files.
//
// Start at [Store.Log]. A [Log] reads what others have added with [Log.Refresh], and adds with [Log.Update].
//
// # Files
//
// All are in "conversations" in the state directory, and one file lock guards them all.
//
//	ID.log           one conversation (log.go)
//	ID               only its taint, as text: an earlier release wrote that, or the log has been pruned
//	PROCESS.client   the conversation that a client is in, with the key to its texts (client.go)
//	PROCESS.N.proxy  a conversation that a running proxy serves (proxies.go)
//
// Texts are sealed with a key that is derived from the conversation's name. The name is not stored,
// and the files of a process are removed once the process has ended.
package conversation

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/state"
)

// Store is the directory of conversations.
type Store struct{ dir string }

// Open returns the store in a state directory. It touches no file.
func Open(stateDir state.Dir) (*Store, error) {
	dir, err := stateDir.Path("conversations")
	if err != nil {
		return nil, err
	}
	return &Store{dir: dir}, nil
}

// Ref says where to find a conversation. It comes from [Named] or [Process.Current].
type Ref struct {
	ID string `json:"id,omitzero"`
	// Client, in place of ID, names a process. The conversation is whichever that process is in at the moment.
	Client string `json:"client,omitzero"`

	key key // zero if the texts cannot be read
}

// Named returns the conversation that a client or a host knows by a name, such as its session id.
func Named(name string) Ref {
	return Ref{ID: fmt.Sprintf("%.16x", sha256.Sum256([]byte(name))), key: keyFrom(name)}
}

// SealedWith returns r with its texts sealed by a secret, for a conversation whose name is none.
func (r Ref) SealedWith(secret string) Ref {
	r.key = keyFrom(r.ID + secret)
	return r
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, filepath.Base(name)) }

// locked calls do with the store's file lock held.
func (s *Store) locked(do func() error) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	unlock, err := state.Lock(s.dir)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// Lifetime is how long a conversation is kept after its last use.
const Lifetime = 90 * 24 * time.Hour

// Prune removes the files of processes that have ended, and the conversations that have outlasted [Lifetime].
// What cannot be removed now is removed another time.
func (s *Store) Prune() {
	entries, _ := os.ReadDir(s.dir) // the directory is missing until it is first used
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		name := entry.Name()
		owner, _, _ := strings.Cut(name, ".")
		expired := time.Since(info.ModTime()) > Lifetime
		switch {
		case strings.HasPrefix(name, processPrefix):
			if hasEnded(owner, expired) {
				_ = os.Remove(s.path(name))
			}
		case !expired:
		case filepath.Ext(name) == logSuffix:
			_ = s.locked(func() error { return s.expire(owner) })
		case info.Size() == 0, strings.HasPrefix(name, "client-"): // of an earlier release
			_ = os.Remove(s.path(name))
		}
	}
}

// expire removes a log. A hook reports a resume, so its conversation then starts tainted for being unknown.
// Nothing reports that of any other conversation, whose taint is therefore kept.
func (s *Store) expire(id string) error {
	l := s.Log(Ref{ID: id})
	err := l.load()
	l.Close()
	if err != nil {
		return err
	}
	if taint := l.state.Taint; taint != nil && l.state.HeardFrom == "" {
		if err := state.WriteFile(s.path(id), []byte(taint.Source)); err != nil {
			return err
		}
	}
	return os.Remove(s.path(id + logSuffix))
}
