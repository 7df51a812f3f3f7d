package redact

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"sync"
)

// SlowHash is a way to put into a lock a value that could be guessed. Its salt is fixed, because a lock is the same
// on every machine.
type SlowHash struct {
	label  string
	rounds int
}

var (
	// PasswordHash is for what is recognised as a secret.
	PasswordHash = SlowHash{"password", 100_000}
	// LiteralHash is for what only might be one. A config can have dozens, and every command hashes them all.
	LiteralHash = SlowHash{"literal", 20_000}
)

type hashInput struct {
	hash  SlowHash
	value string
}

// placeholders caches the placeholder of each hashInput, since several clients' configs often hold one value.
var placeholders sync.Map

// Placeholder returns the name of the variable that stands for value in a lock.
func (h SlowHash) Placeholder(value string) string {
	if cached, ok := placeholders.Load(hashInput{h, value}); ok {
		return cached.(string)
	}
	const size = 16
	sum, err := pbkdf2.Key(sha256.New, value, []byte("sentinel.lock "+h.label), h.rounds, size)
	if err != nil {
		panic("redact: PBKDF2 refuses only a salt or a size that is too short: " + err.Error())
	}
	placeholder := fmt.Sprintf("<%s:%x>", h.label, sum)
	placeholders.Store(hashInput{h, value}, placeholder)
	return placeholder
}

// Digest returns the name of the variable that stands for a value which is too long to guess.
func Digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("<sha256:%x>", sum[:16])
}
