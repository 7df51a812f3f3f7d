// Package monitor watches servers out of band, and says what the evidence on one comes to.
//
// The ledger is its only record. All that it knows is folded from the entries,
// so a probe, its findings and its alert are stored together or not at all.
package monitor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/rules"
)

// Monitor reads the user's ledger and catalogue. It is safe for concurrent use, and holds no file open.
type Monitor struct {
	state     state.Dir
	ledger    *evidence.Store
	catalogue *mirror.Mirror

	mu    sync.Mutex
	fold  fold
	saved uint64 // the entry up to which the fold is cached
}

// fold is the ledger up to a head.
type fold struct {
	Version  int
	Head     chain.Head
	Dossiers map[string]*dossier // by the subject's ID
	Owed     []Alert             // with the sinks that have not had them
	Pauses   map[string]time.Time
	Members  map[string][]string // by project, the names of the servers that it has had
}

const foldVersion = 3

func emptyFold() fold {
	return fold{
		Version: foldVersion, Dossiers: map[string]*dossier{},
		Pauses: map[string]time.Time{}, Members: map[string][]string{},
	}
}

// Open returns a monitor of the state directory, which need not exist yet.
func Open(dir state.Dir) (*Monitor, error) {
	l, errLedger := evidence.Open(dir)
	c, errCatalogue := mirror.Open(dir)
	m := &Monitor{state: dir, ledger: l, catalogue: c, fold: emptyFold()}
	cached := emptyFold()
	if text, err := os.ReadFile(m.cachePath()); err == nil && json.Unmarshal(text, &cached) == nil && cached.Version == foldVersion {
		m.fold, m.saved = cached, cached.Head.Seq
	}
	return m, errors.Join(errLedger, errCatalogue)
}

func (m *Monitor) cachePath() string {
	return filepath.Join(filepath.Dir(m.ledger.Path()), "monitor.cache")
}

// read calls use with a fold that is up to date.
func (m *Monitor) read(ctx context.Context, use func(*fold)) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fold.Head, err = m.ledger.Follow(ctx, m.fold.Head, m.fold.add); errors.Is(err, evidence.ErrOtherChain) {
		m.fold, m.saved = emptyFold(), 0
		m.fold.Head, err = m.ledger.Follow(ctx, m.fold.Head, m.fold.add)
	}
	if err != nil {
		return err
	}
	// To fold this many takes about as long as to save them.
	if worthSaving := uint64(10_000 + 5*len(m.fold.Dossiers)); m.fold.Head.Seq-m.saved >= worthSaving {
		m.save()
	}
	use(&m.fold)
	return nil
}

func (m *Monitor) save() {
	if text, err := json.Marshal(&m.fold, jsontext.AllowInvalidUTF8(true)); err == nil {
		_ = state.WriteFile(m.cachePath(), text) // without it, the next start is only slower
	}
	m.saved = m.fold.Head.Seq
}

func (f *fold) of(s Subject) *dossier {
	id := s.ID()
	if f.Dossiers[id] == nil {
		f.Dossiers[id] = &dossier{Subject: s}
	}
	return f.Dossiers[id]
}

func (f *fold) add(e chain.Entry) error {
	payload, err := evidence.Decode(e)
	at := attempt{Seq: e.Seq}
	at.Time, _ = time.Parse(time.RFC3339, e.Time) // Sentinel wrote it
	f.apply(at, payload)
	return err
}

func (f *fold) apply(at attempt, payload evidence.Payload) {
	switch p := payload.(type) {
	case evidence.Probe:
		at.Failed = p.Error != ""
		f.of(Subject{p.Project, p.Server, p.URL}).probed(at, p)
		if p.Project != "" && (p.Withheld || p.Command == "verify" || p.Command == "approve") {
			f.enrol(p.Project, p.Server)
		}
	case evidence.Finding:
		if d := f.Dossiers[Subject{p.Project, p.Server, p.URL}.ID()]; d != nil {
			d.found(at, p)
		}
	case evidence.Waiver:
		if d := f.Dossiers[Subject{Project: p.Project, Name: p.Server}.ID()]; d != nil {
			d.waived(at, p)
		}
	case evidence.Roster:
		for _, name := range f.Members[p.Project] {
			if !slices.Contains(p.Servers, name) {
				f.of(Subject{Project: p.Project, Name: name}).remove(at)
			}
		}
	case evidence.Approval:
		f.approve(at, p)
	case evidence.Baseline:
		f.rebase(at, p)
	case Alert:
		d := f.of(Subject{p.Project, p.Server, p.URL})
		for _, found := range p.Findings {
			d.Alerted = appendLatest(d.Alerted, keyOf(found), keptKeys)
		}
		f.Owed = append(f.Owed, p)
	case evidence.Delivery:
		if i := slices.IndexFunc(f.Owed, func(a Alert) bool { return a.ID == p.Alert }); i >= 0 {
			f.Owed[i].Sinks = slices.DeleteFunc(slices.Clone(f.Owed[i].Sinks), func(sink string) bool { return sink == p.Sink })
			f.Owed = slices.DeleteFunc(f.Owed, func(a Alert) bool { return len(a.Sinks) == 0 })
		}
	case evidence.Pause:
		f.Pauses[p.Host] = p.Until
	}
}

// enrol tells a project's own server from one that was only typed on a command line.
func (f *fold) enrol(project, name string) {
	if !slices.Contains(f.Members[project], name) {
		f.Members[project] = append(f.Members[project], name)
	}
}

func (f *fold) approve(at attempt, p evidence.Approval) {
	d := f.of(Subject{Project: p.Project, Name: p.Server})
	if p.Root == (surface.Hash{}) {
		d.remove(at)
		return
	}
	var accepted []string
	for _, found := range p.Accepted {
		if i := issueOf(at.Seq, found); i.Severity == rules.Security && found.Disposition != finding.Approved {
			accepted = append(accepted, i.Key)
			if !found.Unchanged {
				d.chronicleExcused(i)
			}
		}
	}
	d.Waived = slices.DeleteFunc(d.Waived, func(i issue) bool { return slices.Contains(accepted, i.Key) })
	if d.Last.Legacy { // whose probes do not count the lock's acceptances
		d.Accepted = slices.Compact(slices.Sorted(slices.Values(append(d.Accepted, accepted...))))
		d.Acceptances = len(d.Accepted)
	}
	read := func(i issue) bool {
		switch {
		case i.Rule == rules.VoidFilter:
			return false
		case d.Last.Legacy: // an approval of some tools did not name them
			return d.Last.Settled || slices.Contains(accepted, i.Key)
		case p.Tools == nil, i.Severity == rules.Identity:
			return true
		default:
			return slices.ContainsFunc(p.Tools, func(tool string) bool {
				return i.Item == digest(string(surface.Tools), tool)
			})
		}
	}
	d.approved(at, p.Root, slices.DeleteFunc(slices.Clone(d.Open), read))
}

func (f *fold) rebase(at attempt, p evidence.Baseline) {
	d := f.of(Subject{Name: p.Server, URL: p.URL})
	if !p.Accepted {
		d.Baseline, d.From, d.Beside, d.Elder = p.Root, p.From, p.SiblingURLs, p.SiblingRoot
		return
	}
	for _, i := range d.Open {
		if i.Audit && i.Severity >= rules.Security {
			d.Accepted = append(d.Accepted, i.Key)
			d.Acceptances++
		}
	}
	if d.hasMoved() { // an acceptance of other findings says nothing of the host
		d.Beside = nil
	}
	d.Elder = surface.Hash{}
	d.approved(at, p.Root, nil)
}
