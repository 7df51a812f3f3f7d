package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/state"
)

// signIn is all that is kept of one sign-in. A refresh uses this and never
// discovery, so a server cannot redirect a refresh token by naming a new issuer.
type signIn struct {
	Authority authority `json:"authority"`
	Client    client    `json:"client"` // without the secret, if that is configured
	Tokens    tokens    `json:"tokens"`
	// Scopes are those that were asked for, and those that the server has wanted since.
	Scopes []string `json:"scopes,omitempty"`
}

// slot is the path of the file for one server's sign-in.
type slot string

// slotOf names the file after the whole URL, since a query can select an account.
func slotOf(dir state.Dir, server *url.URL) (slot, error) {
	name := fmt.Sprintf("%x.json", sha256.Sum256([]byte(canonical(server)+"?"+server.RawQuery)))
	path, err := dir.Path("sign-ins", name)
	return slot(path), err
}

func (s slot) filled() bool {
	_, err := os.Stat(string(s))
	return err == nil
}

// locked runs f while no other process uses the slot. An issuer that rotates
// refresh tokens takes a second use of one for theft, and ends the sign-in.
func (s slot) locked(ctx context.Context, f func() error) error {
	const ownerOnly, poll = 0o700, 10 * time.Millisecond
	dir := filepath.Dir(string(s))
	if err := os.MkdirAll(dir, ownerOnly); err != nil {
		return err
	}
	if err := os.Chmod(dir, ownerOnly); err != nil {
		return err
	}
	// The lock is a file of its own, because the slot is replaced on each write.
	lock := flock.New(string(s) + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return fmt.Errorf("locking the stored sign-in: %w", err)
	}
	return f()
}

var errDamaged = errors.New("the stored sign-in is damaged")

func (s slot) read() (signIn, error) {
	data, err := os.ReadFile(string(s))
	if err != nil {
		return signIn{}, err
	}
	var in signIn
	// The decoder's error could quote a token.
	if json.Unmarshal(data, &in) != nil || in.Authority.Issuer == "" {
		return signIn{}, errDamaged
	}
	return in, nil
}

func (s slot) write(in signIn) error {
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return state.WriteFile(string(s), data)
}
