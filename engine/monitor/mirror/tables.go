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

// tables are the buckets that hold the copy of one registry. They are valid for one transaction.
type tables struct {
	versions  *bbolt.Bucket // Key -> Record
	latest    *bbolt.Bucket // name -> Server
	addresses *bbolt.Bucket // Address followed by Key -> nothing
}

const (
	versionsBucket  = "versions"
	latestBucket    = "latest"
	addressesBucket = "addresses"
)

// openTables returns the tables in the bucket of a source.
func openTables(b *bbolt.Bucket) (tables, error) {
	if b == nil {
		return tables{}, database.ErrDamaged
	}
	t := tables{
		versions:  b.Bucket([]byte(versionsBucket)),
		latest:    b.Bucket([]byte(latestBucket)),
		addresses: b.Bucket([]byte(addressesBucket)),
	}
	if t.versions == nil || t.latest == nil || t.addresses == nil {
		return tables{}, database.ErrDamaged
	}
	return t, nil
}

// createTables is like openTables, but creates the tables that are missing.
func createTables(b *bbolt.Bucket) (tables, error) {
	for _, name := range []string{versionsBucket, latestBucket, addressesBucket} {
		if _, err := b.CreateBucketIfNotExists([]byte(name)); err != nil {
			return tables{}, errors.Join(database.ErrDamaged, err)
		}
	}
	return openTables(b)
}

// decode decodes a stored value. For the nil of a key that is absent, it returns the zero value.
func decode[T any](text []byte) (T, error) {
	var v T
	if text == nil {
		return v, nil
	}
	if err := json.Unmarshal(text, &v); err != nil {
		return v, fmt.Errorf("%w (an entry cannot be read)", database.ErrDamaged)
	}
	return v, nil
}

// put stores a value as JSON.
func put(b *bbolt.Bucket, key []byte, v any) error {
	text, err := json.Marshal(v)
	if err != nil || bytes.Equal(b.Get(key), text) { // most of a second crawl need not touch the disk
		return err
	}
	return b.Put(key, text)
}

// withPrefix yields the keys that start with prefix, in order, with their values.
func withPrefix(b *bbolt.Bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := b.Cursor()
		for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			if !yield(key, value) {
				return
			}
		}
	}
}

func decodeWithPrefix[T any](b *bbolt.Bucket, prefix []byte) ([]T, error) {
	var all []T
	for _, text := range withPrefix(b, prefix) {
		v, err := decode[T](text)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// replace stores a record and returns the one that it replaces, or the zero record.
func (t tables) replace(r Record) (Record, error) {
	old, err := decode[Record](t.versions.Get(r.key()))
	if err != nil {
		return old, err
	}
	if old.Launch != r.Launch {
		for _, a := range old.Server.addresses() {
			err = errors.Join(err, t.addresses.Delete(append(a[:], r.key()...)))
		}
		for _, a := range r.Server.addresses() {
			err = errors.Join(err, t.addresses.Put(append(a[:], r.key()...), nil))
		}
	}
	return old, errors.Join(err, put(t.versions, r.key(), r))
}

// updateLatest works out the latest version of a name again. If flagged is not empty, it is a version that has just
// come with the registry's latest flag. The other versions then lose the flag, which the registry does not announce.
func (t tables) updateLatest(name, flagged string) error {
	versions, err := decodeWithPrefix[Record](t.versions, Key(name, ""))
	if err != nil {
		return err
	}
	for i, r := range versions {
		if flagged != "" && r.Latest && r.Server.Version != flagged {
			versions[i].Latest = false
			if err := put(t.versions, r.key(), versions[i]); err != nil {
				return err
			}
		}
	}
	return put(t.latest, []byte(name), slices.MaxFunc(versions, comparePrecedence).Server)
}

// recordsAt returns one record for each name that lists an address: of its versions that do, the one with precedence.
func (t tables) recordsAt(address Address) ([]Record, error) {
	var records []Record
	for key := range withPrefix(t.addresses, address[:]) {
		r, err := decode[Record](t.versions.Get(key[len(address):]))
		if err != nil {
			return nil, err
		}
		if r.Content == "" {
			return nil, fmt.Errorf("%w (an entry is missing)", database.ErrDamaged)
		}
		// The keys are in order, so the versions of one name come together.
		last := len(records) - 1
		if last < 0 || records[last].Server.Name != r.Server.Name {
			records = append(records, r)
		} else if comparePrecedence(r, records[last]) > 0 {
			records[last] = r
		}
	}
	return records, nil
}
