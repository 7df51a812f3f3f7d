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

// hashOf fingerprints a value: SHA-256 of its RFC 8785 form. That form rounds
// large numbers, so the exact digits of each one that it rounds follow it.
func hashOf(v *tree.Value) Hash { return hashOfText(v, v.Append(nil)) }

// hashOfText is hashOf for a value whose compact JSON is at hand.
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
func (s Surface) Root() Hash { return Hash(root(s.items)) }

func root(items []Item) tlog.Hash {
	switch len(items) {
	case 0:
		return sha256.Sum256(nil)
	case 1:
		return tlog.RecordHash([]byte(string(items[0].Kind) + " " + items[0].Hash.String()))
	default:
		half := 1 << (bits.Len(uint(len(items)-1)) - 1)
		return tlog.NodeHash(root(items[:half]), root(items[half:]))
	}
}

// HashAt fingerprints the content at path or, if there is none, the nearest
// value that would hold it.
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
