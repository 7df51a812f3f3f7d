package trust

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/state"
)

// The errors of the operator's token.
var (
	ErrNoToken    = errors.New("there is no operator token")
	ErrWrongToken = errors.New("that is not the operator token")
)

func tokenPath() (string, error) {
	dir, err := state.Dir()
	return filepath.Join(dir, "operator.sha256"), err
}

// The token is random, so a fast hash is enough.
func hashOf(token string) string { return fmt.Sprintf("%x\n", sha256.Sum256([]byte(token))) }

// Authorize checks the operator's token.
func Authorize(token string) error {
	path, err := tokenPath()
	if err != nil {
		return err
	}
	switch hash, err := os.ReadFile(path); {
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
func HasToken() bool { return !errors.Is(Authorize(""), ErrNoToken) }

// NewToken makes the operator's token, once record has succeeded. To replace one takes that one.
func NewToken(old string, record func() error) (string, error) {
	path, err := tokenPath()
	if err != nil {
		return "", err
	}
	end, err := state.AwaitTurn(path)
	if err != nil {
		return "", err
	}
	defer end()
	if err := Authorize(old); err != nil && !errors.Is(err, ErrNoToken) {
		return "", err
	}
	if err := record(); err != nil {
		return "", err
	}
	token := "sentinel_op_" + rand.Text() + rand.Text()
	return token, state.WriteFile(path, []byte(hashOf(token)))
}
