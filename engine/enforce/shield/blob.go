package shield

import (
	"encoding/base64"
	"encoding/hex"
)

const shortestBlob = 32

// encodesProse reports whether a long word starts as text does in base64 or hex,
// which hashes, ids and images do not.
func encodesProse(word string) bool {
	var decoded [shortestBlob]byte
	head := []byte(word[:shortestBlob])
	n, err := hex.Decode(decoded[:], head)
	if err != nil {
		n, _ = base64.RawStdEncoding.Decode(decoded[:], head)
	}
	for _, c := range decoded[:n] {
		if c > '~' || c < ' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}
