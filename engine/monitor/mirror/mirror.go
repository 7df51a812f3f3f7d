// Package mirror stores the local copy of an MCP registry, which users see as "the catalogue".
// Package registry fills it.
//
// Start at [Open]. [Mirror.Servers] and [Mirror.Find] give the latest version of each name, and [Mirror.Withdrawn]
// tells whether the registry still offers a URL or a package. A sync calls [Mirror.Put] for each page, and
// [Mirror.Finish] at its end.
//
// Anyone can publish to a registry, so every string in the mirror is hostile text.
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

// Mirror is the copy of a registry in one state directory. It holds no file open.
type Mirror struct{ file database.File }

// Open returns the mirror in a state directory. Neither has to exist yet.
func Open(dir state.Dir) (*Mirror, error) {
	path, err := dir.Path("catalogue.db")
	if err != nil {
		return nil, err
	}
	return &Mirror{database.File{Path: path, Timeout: database.DefaultTimeout, RepairHint: repairHint}}, nil
}

const repairHint = `delete that file, which is only a copy of the registry, and run "sentinel sync"`

// ErrFormat reports a database that this release cannot read.
var ErrFormat = hint.New("the catalogue is in the format of another release of Sentinel", repairHint)

// The name of the root bucket is the version of the format. The bucket holds the checkpoint, and a bucket of tables for
// each source. Readers use the source that the checkpoint names, so they see a new one only when its crawl has ended.
var (
	rootBucket    = []byte("catalogue/1")
	checkpointKey = []byte("checkpoint")
)

func sourceBucket(source string) []byte { return []byte("from " + source) }

// Checkpoint describes the last sync that ran to its end.
type Checkpoint struct {
	Source  string    `json:"source"`  // the URL of the registry, or the path of a recording
	Synced  time.Time `json:"synced"`  // when the sync ended
	Crawled time.Time `json:"crawled"` // when the last full crawl ended
	Began   time.Time `json:"began"`   // when the sync began, by the registry's clock
}

// view calls read with the tables of the last sync that ended. If none has, it does nothing.
func (m *Mirror) view(ctx context.Context, read func(Checkpoint, tables) error) error {
	if m.file.IsEmpty() {
		return nil
	}
	return m.file.Transact(ctx, false, func(tx *bbolt.Tx) error {
		root := tx.Bucket(rootBucket)
		if root == nil {
			if otherBucket, _ := tx.Cursor().First(); otherBucket != nil {
				return ErrFormat
			}
			return nil
		}
		last, err := decode[Checkpoint](root.Get(checkpointKey))
		if err != nil || last.Source == "" {
			return err
		}
		t, err := openTables(root.Bucket(sourceBucket(last.Source)))
		if err != nil {
			return err
		}
		return read(last, t)
	})
}

// Checkpoint returns the checkpoint, which is zero if no sync has ended yet.
func (m *Mirror) Checkpoint(ctx context.Context) (Checkpoint, error) {
	var last Checkpoint
	err := m.view(ctx, func(stored Checkpoint, _ tables) error {
		last = stored
		return nil
	})
	return last, err
}

// Servers returns the latest version of every name, deleted ones too, in order of name.
func (m *Mirror) Servers(ctx context.Context) ([]Server, error) {
	var all []Server
	err := m.view(ctx, func(_ Checkpoint, t tables) (err error) {
		all, err = decodeWithPrefix[Server](t.latest, nil)
		return err
	})
	return all, err
}

// Find returns the server with a name, or the servers whose latest version lists a URL.
// Anyone may list any URL, so a match proves no ownership.
func (m *Mirror) Find(ctx context.Context, nameOrURL string) ([]Server, error) {
	var found []Server
	err := m.view(ctx, func(_ Checkpoint, t tables) error {
		if text := t.latest.Get([]byte(nameOrURL)); text != nil {
			server, err := decode[Server](text)
			found = append(found, server)
			return err
		}
		records, err := t.recordsAt(Remote{URL: nameOrURL}.Address())
		if err != nil {
			return err
		}
		for _, r := range records {
			latest, err := decode[Server](t.latest.Get([]byte(r.Server.Name)))
			if err != nil {
				return err
			}
			if latest.Version == r.Server.Version {
				found = append(found, latest)
			}
		}
		return nil
	})
	return found, err
}

// Withdrawn returns a deprecated or deleted version for each address that the registry lists, but under no active
// version. The answer is only advice, so Withdrawn does not wait long for a database that is locked.
func (m *Mirror) Withdrawn(ctx context.Context, addresses []Address) (map[Address]Server, error) {
	quick := *m
	quick.file.Timeout = 250 * time.Millisecond
	withdrawn := map[Address]Server{}
	err := quick.view(ctx, func(_ Checkpoint, t tables) error {
		for _, address := range addresses {
			records, err := t.recordsAt(address)
			if err != nil {
				return err
			}
			active := slices.ContainsFunc(records, func(r Record) bool { return r.Server.Status == Active })
			if len(records) > 0 && !active {
				withdrawn[address] = slices.MaxFunc(records, comparePrecedence).Server
			}
		}
		return nil
	})
	return withdrawn, err
}
