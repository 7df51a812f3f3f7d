package trust

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/sentinel/sentinel/engine/state"
)

// The errors of the operator's token.
var (
	ErrNoToken    = errors.New("there is no operator token")
	ErrWrongToken = errors.New("that is not the operator token")
)

const tokenFile = "operator.sha256"

// hashOf returns the content of the token's file. The token is random, so a fast hash is enough.
func hashOf(token string) string { return fmt.Sprintf("%x\n", sha256.Sum256([]byte(token))) }

// Authorize returns nil only if token is the operator's token.
func Authorize(dir state.Dir, token string) error {
	path, err := dir.Path(tokenFile)
	if err != nil {
		return err
	}
	hash, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ErrNoToken
	case err != nil:
		return err
	case subtle.ConstantTimeCompare(hash, []byte(hashOf(token))) != 1:
		return ErrWrongToken
	default:
		return nil
	}
}

// HasToken reports whether an operator has made a token.
func HasToken(dir state.Dir) bool { return !errors.Is(Authorize(dir, ""), ErrNoToken) }

// NewToken makes the operator's token, once record has succeeded. If there is a token already, old must be
// that token. Only a hash is stored.
func NewToken(dir state.Dir, old string, record func() error) (string, error) {
	path, err := dir.Path(tokenFile)
	if err != nil {
		return "", err
	}
	unlock, err := state.Lock(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := Authorize(dir, old); err != nil && !errors.Is(err, ErrNoToken) {
		return "", err
	}
	if err := record(); err != nil {
		return "", err
	}
	token := "sentinel_op_" + rand.Text() + rand.Text()
	if err := state.WriteFile(path, []byte(hashOf(token))); err != nil {
		return "", err
	}
	return token, nil
}
