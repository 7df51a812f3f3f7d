package monitor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Monitor reads the ledger and the mirror in one state directory.
// It is safe for concurrent use, and holds no file open.
type Monitor struct {
	state  state.Dir
	ledger *evidence.Store
	mirror *mirror.Mirror

	mu        sync.Mutex
	index     *index
	cachedSeq uint64 // the last entry that the cache file covers
}

// Open returns the monitor of a state directory, which need not exist yet.
func Open(dir state.Dir) (*Monitor, error) {
	ledger, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	registryMirror, err := mirror.Open(dir)
	if err != nil {
		return nil, err
	}
	m := &Monitor{state: dir, ledger: ledger, mirror: registryMirror}
	m.index = m.loadCache()
	m.cachedSeq = m.index.Head.Seq
	return m, nil
}

// path returns the path of a file in the state directory.
func (m *Monitor) path(name string) string { return filepath.Join(m.ledger.Dir, name) }

const cacheFile = "monitor.cache"

// loadCache returns the cached index, or an empty one if the cache is missing, damaged or of another version.
func (m *Monitor) loadCache() *index {
	text, err := os.ReadFile(m.path(cacheFile))
	if err != nil {
		return newIndex()
	}
	cached := newIndex()
	if err := json.Unmarshal(text, cached); err != nil || cached.Version != indexVersion {
		return newIndex()
	}
	return cached
}

// saveCache ignores errors: without the cache, the next start is only slower. The caller holds m.mu.
func (m *Monitor) saveCache() {
	if text, err := json.Marshal(m.index, jsontext.AllowInvalidUTF8(true)); err == nil {
		_ = state.WriteFile(m.path(cacheFile), text)
	}
	m.cachedSeq = m.index.Head.Seq
}

// read brings the index up to date with the ledger, and calls use, if it is not nil, with m.mu held.
func (m *Monitor) read(ctx context.Context, use func(*index)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.index.follow(ctx, m.ledger)
	if errors.Is(err, evidence.ErrOtherChain) {
		m.index = newIndex()
		m.cachedSeq = 0
		err = m.index.follow(ctx, m.ledger)
	}
	if err != nil {
		return err
	}
	// To apply this many entries takes about as long as to save the index.
	worthSaving := uint64(10_000 + 5*len(m.index.Servers))
	if m.index.Head.Seq-m.cachedSeq >= worthSaving {
		m.saveCache()
	}
	if use != nil {
		use(m.index)
	}
	return nil
}

// Accept makes the surface that a server of the registry last declared its baseline, which closes its open findings.
// The assessment is the one that the person has read. Accept fails if the server has changed again since.
func (m *Monitor) Accept(ctx context.Context, a Assessment, reason string) error {
	var entry evidence.Baseline
	var refusal error
	err := m.read(ctx, func(idx *index) {
		switch h := idx.Servers[a.ID]; {
		case a.Project != "":
			refusal = hint.New("the baseline of a project's server is its lock", `run "sentinel approve"`)
		case h == nil || h.Last.Seq == 0:
			refusal = errors.New("the server has never been probed")
		case h.changedSince(a.History):
			refusal = errors.New("the server has changed again meanwhile")
		case reason == "" && a.Rating == Dangerous:
			refusal = hint.New("to accept a SECURITY or IDENTITY finding takes a reason", "pass --reason")
		default:
			entry = evidence.Baseline{Server: h.Name, URL: h.URL, Root: h.Judged, Accepted: true}
		}
	})
	if err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	entry.Reason = redact.Known{}.Text(reason)
	entry.By = evidence.CurrentPerson()
	return m.ledger.Append(ctx, entry)
}
