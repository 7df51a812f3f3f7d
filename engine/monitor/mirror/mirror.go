package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/internal/database"
)

// tables is the copy of one registry, for the length of a transaction.
type tables struct {
	versions  *bbolt.Bucket // key -> record
	latest    *bbolt.Bucket // name -> Server
	addresses *bbolt.Bucket // Address and key -> nothing
}

// mirrorIn returns the mirror that a bucket holds, and completes it if the transaction may write.
func mirrorIn(b *bbolt.Bucket) (m tables, err error) {
	for name, part := range map[string]**bbolt.Bucket{"versions": &m.versions, "latest": &m.latest, "addresses": &m.addresses} {
		if b != nil && b.Writable() {
			*part, err = b.CreateBucketIfNotExists([]byte(name))
		} else if b != nil {
			*part = b.Bucket([]byte(name))
		}
		if *part == nil {
			return m, errors.Join(database.ErrDamaged, err)
		}
	}
	return m, nil
}

// decode returns the zero value for a key that is absent.
func decode[T any](text []byte) (v T, _ error) {
	if text != nil && json.Unmarshal(text, &v) != nil {
		return v, fmt.Errorf("%w (an entry cannot be read)", database.ErrDamaged)
	}
	return v, nil
}

func put(b *bbolt.Bucket, key []byte, v any) error {
	text, err := json.Marshal(v)
	if err != nil || bytes.Equal(b.Get(key), text) { // most of a second crawl need not touch the disk
		return err
	}
	return b.Put(key, text)
}

func under(b *bbolt.Bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, v []byte) bool) {
		cursor := b.Cursor()
		k, v := cursor.Seek(prefix)
		for k != nil && bytes.HasPrefix(k, prefix) && yield(k, v) {
			k, v = cursor.Next()
		}
	}
}

func decodeUnder[T any](b *bbolt.Bucket, prefix []byte) (all []T, _ error) {
	for _, text := range under(b, prefix) {
		v, err := decode[T](text)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// replace stores a record and returns the one that it replaces, or the zero record.
func (m tables) replace(r Record) (Record, error) {
	old, err := decode[Record](m.versions.Get(r.key()))
	if err != nil {
		return old, err
	}
	if old.Launch != r.Launch {
		for _, a := range old.Server.addresses() {
			err = errors.Join(err, m.addresses.Delete(append(a[:], r.key()...)))
		}
		for _, a := range r.Server.addresses() {
			err = errors.Join(err, m.addresses.Put(append(a[:], r.key()...), nil))
		}
	}
	return old, errors.Join(err, put(m.versions, r.key(), r))
}

// elect works out the latest version of a name. A version that has just come
// with the flag takes it from the others, since the registry does not announce their loss.
func (m tables) elect(name, flagged string) error {
	versions, err := decodeUnder[Record](m.versions, Key(name, ""))
	if err != nil {
		return err
	}
	for i, r := range versions {
		if flagged != "" && r.Latest && r.Server.Version != flagged {
			versions[i].Latest = false
			if err := put(m.versions, r.key(), versions[i]); err != nil {
				return err
			}
		}
	}
	return put(m.latest, []byte(name), slices.MaxFunc(versions, precedence).Server)
}

// at returns, for each name that lists an address, its foremost version that does.
func (m tables) at(a Address) (foremost []Record, _ error) {
	for k := range under(m.addresses, a[:]) {
		r, err := decode[Record](m.versions.Get(k[len(a):]))
		switch last := len(foremost) - 1; {
		case err != nil:
			return nil, err
		case r.Content == "":
			return nil, fmt.Errorf("%w (an entry is missing)", database.ErrDamaged)
		case last < 0 || foremost[last].Server.Name != r.Server.Name:
			foremost = append(foremost, r)
		case precedence(r, foremost[last]) > 0:
			foremost[last] = r
		}
	}
	return foremost, nil
}
