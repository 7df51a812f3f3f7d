package surface

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"
	"strings"

	"github.com/gowebpki/jcs"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Hash is a SHA-256 fingerprint.
type Hash [sha256.Size]byte

const hashPrefix = "sha256:"

func (h Hash) String() string { return hashPrefix + hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	digits, ok := strings.CutPrefix(string(text), hashPrefix)
	sum, err := hex.DecodeString(digits)
	if !ok || err != nil || len(sum) != len(h) {
		return fmt.Errorf("%.80q is not a hash", text)
	}
	*h = Hash(sum)
	return nil
}

// hashOf fingerprints a value as the SHA-256 of its canonical form (RFC 8785). That form rounds large numbers,
// so the position and the exact digits of each rounded number are appended before hashing.
func hashOf(v *tree.Value) Hash { return hashOfText(v, v.Append(nil)) }

// hashOfText is hashOf for a caller that already has v as compact JSON.
func hashOfText(v *tree.Value, text []byte) Hash {
	if v.Canonical() {
		return sha256.Sum256(text)
	}
	canonical, err := jcs.Transform(text)
	if err != nil {
		panic("surface: a tree holds only what RFC 8785 can write: " + err.Error())
	}
	position := 0
	for n := range v.All() {
		if n.Kind() != tree.Number {
			continue
		}
		if n.Rounded() {
			canonical = fmt.Appendf(canonical, "\n%d=%s", position, n)
		}
		position++
	}
	return sha256.Sum256(canonical)
}

// Root returns the root of the RFC 6962 Merkle tree over the items.
func (s Surface) Root() Hash { return Hash(merkleRoot(s.items)) }

// merkleRoot hashes items into a tree whose left half is the largest power of two that leaves a right half.
func merkleRoot(items []Item) tlog.Hash {
	switch len(items) {
	case 0:
		return sha256.Sum256(nil)
	case 1:
		return tlog.RecordHash([]byte(string(items[0].Kind) + " " + items[0].Hash.String()))
	default:
		half := 1 << (bits.Len(uint(len(items)-1)) - 1)
		return tlog.NodeHash(merkleRoot(items[:half]), merkleRoot(items[half:]))
	}
}

// HashAt fingerprints the value at path. If there is no such value, it fingerprints the nearest ancestor.
func (s Surface) HashAt(path tree.Pointer) Hash {
	if path == "/serverInfo/version" && s.ServerVersion != "" {
		return hashOf(tree.NewString(s.ServerVersion))
	}
	var values []*tree.Value
	for _, it := range s.ItemsAt(path) {
		inside := path[min(len(path), len(it.Path())):]
		for it.Definition.At(inside) == nil {
			inside = inside.Parent()
		}
		values = append(values, it.Definition.At(inside))
	}
	if len(values) == 1 {
		return hashOf(values[0])
	}
	return hashOf(tree.NewArray(values...))
}
