// Package mirror is the copy of a registry in the state directory. Every string in it is a stranger's.
package mirror

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/internal/database"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Mirror is the copy of a registry in one state directory. It holds nothing open.
type Mirror struct{ file database.File }

// Open returns the user's catalogue, which need not exist yet.
func Open(dir state.Dir) (*Mirror, error) {
	path, err := dir.Path("catalogue.db")
	return &Mirror{database.File{Path: path, Timeout: database.DefaultTimeout, RepairHint: remedy}}, err
}

const remedy = `delete that file, which is only a copy of the registry, and run "sentinel sync"`

// ErrFormat reports a catalogue that this release cannot read.
var ErrFormat = hint.New("it is in the format of another release of Sentinel", remedy)

// The root's name is the version of the format. It holds a checkpoint, and a
// mirror for each source: readers see a new one only when its crawl has ended.
var rootBucket, checkpointKey = []byte("catalogue/1"), []byte("checkpoint")

func mirrorKey(source string) []byte { return []byte("from " + source) }

// Checkpoint describes the last sync that ran to its end.
type Checkpoint struct {
	Source  string    `json:"source"`
	Synced  time.Time `json:"synced"`
	Crawled time.Time `json:"crawled"` // when the last full crawl ended
	Began   time.Time `json:"began"`   // by the registry's clock
}

// rootOf returns nil if nothing has been written.
func rootOf(tx *bbolt.Tx) (*bbolt.Bucket, error) {
	root := tx.Bucket(rootBucket)
	if first, _ := tx.Cursor().First(); root == nil && first != nil {
		return nil, ErrFormat
	}
	return root, nil
}

// view does no work if no sync has ended yet.
func (c *Mirror) view(ctx context.Context, work func(Checkpoint, tables) error) error {
	if c.file.IsEmpty() {
		return nil
	}
	return c.file.Transact(ctx, false, func(tx *bbolt.Tx) error {
		root, err := rootOf(tx)
		if root == nil {
			return err
		}
		last, err := decode[Checkpoint](root.Get(checkpointKey))
		if err != nil || last.Source == "" {
			return err
		}
		m, err := mirrorIn(root.Bucket(mirrorKey(last.Source)))
		if err != nil {
			return err
		}
		return work(last, m)
	})
}

func (c *Mirror) update(ctx context.Context, source string, work func(root *bbolt.Bucket, m tables) error) error {
	if err := c.file.Create(); err != nil {
		return err
	}
	return c.file.Transact(ctx, true, func(tx *bbolt.Tx) error {
		root, err := tx.CreateBucketIfNotExists(rootBucket)
		if err != nil {
			return err
		}
		b, err := root.CreateBucketIfNotExists(mirrorKey(source))
		if err != nil {
			return err
		}
		m, err := mirrorIn(b)
		if err != nil {
			return err
		}
		return work(root, m)
	})
}

// Checkpoint returns the zero one if no sync has ended yet.
func (c *Mirror) Checkpoint(ctx context.Context) (last Checkpoint, _ error) {
	err := c.view(ctx, func(stored Checkpoint, _ tables) error {
		last = stored
		return nil
	})
	return last, err
}

// Servers returns the latest version of every name, deleted ones too, in order of name.
func (c *Mirror) Servers(ctx context.Context) (all []Server, _ error) {
	err := c.view(ctx, func(_ Checkpoint, m tables) (err error) {
		all, err = decodeUnder[Server](m.latest, nil)
		return err
	})
	return all, err
}

// Find returns the server of a name, or those whose latest version lists a URL.
// Anyone may list any URL, so a match proves no ownership.
func (c *Mirror) Find(ctx context.Context, nameOrURL string) (found []Server, _ error) {
	err := c.view(ctx, func(_ Checkpoint, m tables) error {
		if text := m.latest.Get([]byte(nameOrURL)); text != nil {
			s, err := decode[Server](text)
			found = append(found, s)
			return err
		}
		listing, err := m.at(Remote{URL: nameOrURL}.Address())
		for _, r := range listing {
			latest, err := decode[Server](m.latest.Get([]byte(r.Server.Name)))
			if err != nil {
				return err
			}
			if latest.Version == r.Server.Version {
				found = append(found, latest)
			}
		}
		return err
	})
	return found, err
}

// Withdrawn returns a deprecated or deleted version for each address that is
// listed, but by no name that still stands behind it. It is advice, so it does
// not wait long for a catalogue that is locked.
func (c *Mirror) Withdrawn(ctx context.Context, addresses []Address) (map[Address]Server, error) {
	hasty := *c
	hasty.file.Timeout = 250 * time.Millisecond
	withdrawn := map[Address]Server{}
	err := hasty.view(ctx, func(_ Checkpoint, m tables) error {
		for _, a := range addresses {
			listing, err := m.at(a)
			if err != nil {
				return err
			}
			if len(listing) > 0 && !slices.ContainsFunc(listing, func(r Record) bool { return r.Server.Status == Active }) {
				withdrawn[a] = slices.MaxFunc(listing, precedence).Server
			}
		}
		return nil
	})
	return withdrawn, err
}
