package proxy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/state"
)

// hashKeyFile is in the state directory. Nothing exports it, so nobody can guess a short result from a journal.
const hashKeyFile = "journal.key"

// loadHashKey returns the key for the hashes of results, which it makes at first use. If
// no key can be stored, the run gets one of its own: its hashes then compare only with each other.
func loadHashKey(stateDir string) []byte {
	path := filepath.Join(stateDir, hashKeyFile)
	if key, _ := os.ReadFile(path); len(key) == sha256.Size {
		return key
	}
	fresh := make([]byte, sha256.Size)
	rand.Read(fresh)
	end, err := state.Lock(path)
	if err != nil {
		return fresh
	}
	defer end()
	if key, _ := os.ReadFile(path); len(key) == sha256.Size { // another proxy was first
		return key
	}
	_ = state.WriteFile(path, fresh) // a state directory that takes no file is reported by the journal
	return fresh
}

// keyedHash returns the HMAC-SHA256 of a result.
func (rec *recorder) keyedHash(result []byte) chain.Hash {
	mac := hmac.New(sha256.New, rec.hashKey)
	mac.Write(result)
	return chain.Hash(mac.Sum(nil))
}
