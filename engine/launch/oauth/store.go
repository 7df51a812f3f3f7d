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

// signInFile is the path of the file for one server's sign-in.
type signInFile string

// signInFileOf returns the file for a server. Its name depends on the query too, since that can select an account.
func signInFileOf(dir state.Dir, server *url.URL) (signInFile, error) {
	name := fmt.Sprintf("%x.json", sha256.Sum256([]byte(resourceIndicator(server)+"?"+server.RawQuery)))
	path, err := dir.Path("sign-ins", name)
	return signInFile(path), err
}

func (s signInFile) exists() bool {
	_, err := os.Stat(string(s))
	return err == nil
}

// withLock runs f while no other process uses the file. An issuer that rotates refresh tokens takes a second use
// of the same token for theft, and ends the sign-in.
func (s signInFile) withLock(ctx context.Context, f func() error) error {
	const ownerOnly = 0o700
	const pollInterval = 10 * time.Millisecond
	dir := filepath.Dir(string(s))
	if err := os.MkdirAll(dir, ownerOnly); err != nil {
		return err
	}
	if err := os.Chmod(dir, ownerOnly); err != nil {
		return err
	}
	// The lock is a file of its own, because the sign-in's file is replaced on each write.
	lock := flock.New(string(s) + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("failed to lock the stored sign-in: %w", err)
	}
	return f()
}

var errDamaged = errors.New("the stored sign-in is damaged")

func (s signInFile) read() (signIn, error) {
	data, err := os.ReadFile(string(s))
	if err != nil {
		return signIn{}, err
	}
	var login signIn
	// The decoder's error could quote a token.
	if err := json.Unmarshal(data, &login); err != nil || login.Authority.Issuer == "" {
		return signIn{}, errDamaged
	}
	return login, nil
}

func (s signInFile) write(login signIn) error {
	data, err := json.Marshal(login)
	if err != nil {
		return err
	}
	return state.WriteFile(string(s), data)
}
