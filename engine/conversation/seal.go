package conversation

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// key seals the texts of one conversation, with AES-GCM.
type key [sha256.Size]byte

func keyFrom(secret string) key {
	return sha256.Sum256([]byte("sentinel conversation key\x00" + secret))
}

func (k key) aead() cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // the key's size is valid
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

func (k key) seal(kind textKind, texts []string) []byte {
	plain, _ := json.Marshal(texts, jsontext.AllowInvalidUTF8(true)) // any strings can be written
	return k.aead().Seal(nil, nil, plain, []byte(kind))
}

// open returns nil for what another key has sealed. To lack a text only makes a policy stricter.
func (k key) open(kind textKind, sealed []byte) []string {
	plain, err := k.aead().Open(nil, nil, sealed, []byte(kind))
	if err != nil {
		return nil
	}
	var texts []string
	_ = json.Unmarshal(plain, &texts) // seal wrote it
	return texts
}
