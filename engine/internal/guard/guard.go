// Package guard decides which servers the proxy starts, and which of their definitions it serves.
package guard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/pin"
	"github.com/sentinel/sentinel/engine/internal/probe"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/engine/internal/terms"
	"github.com/sentinel/sentinel/rules"
)

// BehindProxy is the variable that marks the processes that a proxy starts.
const BehindProxy = "SENTINEL_BEHIND_PROXY"

// Guard holds running servers to the lock, and follows it as people approve.
type Guard struct {
	path     string // of sentinel.lock
	memory   Memory
	opts     Options
	reading  atomic.Pointer[reading]
	rereads  sync.Mutex
	verified sync.Map // the pins that a registry has confirmed, as text
}

// reading is the view in force, and the lock as it was when it was last compared.
type reading struct {
	view *View
	file fs.FileInfo // nil if there was none
}

// View is the servers and the lock at one time. It never changes.
type View struct {
	terms.Terms
	provisional bool

	hashed sync.Once
	hash   [sha256.Size]byte
}

// Options adjust a guard.
type Options struct {
	Configs []string      // the files that the project was loaded with
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Log     func(error)   // is told what a person should know
}

// New reads the lock of a project.
func New(p *project.Project, opts Options) (*Guard, error) {
	gd := &Guard{path: p.LockPath(), memory: MemoryOf(p.Root), opts: opts}
	file, _ := os.Stat(gd.path)
	lock, err := terms.ReadLock(p)
	view := &View{Terms: terms.Terms{Project: p, Lock: lock}, provisional: lock == nil}
	switch {
	case err != nil:
		return nil, err
	case len(view.Servers()) == 0:
		return nil, hint.With(terms.ErrNoServers, "add one to sentinel.yaml, or name the project with -C")
	case lock != nil:
		gd.memory.NoteLock()
	case gd.memory.hadLock():
		return nil, hint.With(fmt.Errorf("this project had a %s, and it is gone", project.LockFile), `restore it from git, or run "sentinel approve"`)
	default:
		if view.Lock, err = gd.memory.firstSights(); err != nil {
			return nil, err
		}
		opts.Log(hint.With(
			fmt.Errorf("there is no %s, so each server is pinned as first seen, and only the tools that a policy names are served", project.LockFile),
			`run "sentinel approve"`,
		))
	}
	gd.reading.Store(&reading{view, file})
	return gd, nil
}

// View returns the same view until the lock changes. One that is broken or gone changes nothing.
func (gd *Guard) View() *View {
	file, _ := os.Stat(gd.path)
	if last := gd.reading.Load(); unchanged(last.file, file) {
		return last.view
	}
	gd.rereads.Lock()
	defer gd.rereads.Unlock()
	last := gd.reading.Load()
	if file, _ = os.Stat(gd.path); unchanged(last.file, file) {
		return last.view
	}
	view, err := gd.reread(last.view)
	if err != nil {
		gd.opts.Log(fmt.Errorf("the last good lock stays in force: %w", err))
		view = last.view
	}
	gd.reading.Store(&reading{view, file})
	return view
}

func unchanged(was, is fs.FileInfo) bool {
	if was == nil || is == nil {
		return was == is
	}
	return os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
}

// reread takes the servers anew, since an approval may be of a new launch. Settings wait for a restart.
func (gd *Guard) reread(last *View) (*View, error) {
	lock, err := terms.ReadLock(last.Project)
	if lock == nil {
		return nil, cmp.Or(err, errors.New(project.LockFile+" is gone"))
	}
	gd.memory.NoteLock()
	p, err := project.Load(last.Project.Root, gd.opts.Configs...)
	if err != nil {
		gd.opts.Log(fmt.Errorf("the servers stay as they were configured: %w", err))
		return &View{Terms: terms.Terms{Project: last.Project, Lock: lock}}, nil
	}
	return &View{Terms: terms.Terms{Project: p, Lock: lock}}, nil
}

// Gaps notes where the policy or a filter does not fit the lock.
func (w *View) Gaps() []finding.Finding {
	if w.provisional {
		return nil
	}
	return append(w.PolicyGaps(w.Known()), w.VoidFilters(w.Known(), nil)...)
}

// Servers names the servers that are configured and not disabled.
func (w *View) Servers() (names []string) {
	for _, s := range w.Project.Servers {
		if !s.Disabled {
			names = append(names, s.Name)
		}
	}
	return names
}

// LockHash returns that of the lock in force.
func (w *View) LockHash() [sha256.Size]byte {
	w.hashed.Do(func() { w.hash = w.Lock.Hash() })
	return w.hash
}

// DropsLogs reports whether a server's log messages are kept from the client.
func (w *View) DropsLogs(name string) bool {
	s := w.Project.Server(name)
	return s != nil && s.Exposure.DropLogs
}

// Provisional reports whether the lock is only what the proxy first saw.
func (w *View) Provisional() bool { return w.provisional }

// Start is how to start a server as it was approved.
type Start struct {
	Target *project.Target
	Probe  probe.Options
	Era    surface.Era // in which it was locked

	server string
	entry  lockfile.Entry
}

// Barred reports a server that is not the approved one.
type Barred struct {
	Rule rules.ID
	what string
}

func (b *Barred) Error() string { return fmt.Sprintf("%s: %s, so it was not started", b.Rule, b.what) }

// Start returns the way to start a server, if the lock holds its launch and code.
func (gd *Guard) Start(ctx context.Context, name string) (*Start, error) {
	w := gd.View()
	server := w.Project.Server(name)
	switch {
	case server == nil:
		return nil, errors.New("it is no longer configured")
	case server.Problem != nil:
		return nil, server.Problem
	}
	if _, pinned := w.Lock.Servers[name]; !pinned && w.provisional {
		var err error
		if w, err = gd.pinAtFirstSight(ctx, w, server); err != nil {
			return nil, err
		}
	}
	if stranger := terms.OtherLaunch(w.Lock, name, server.Launch); stranger != nil {
		return nil, hint.With(&Barred{stranger.Rule, stranger.Message}, `run "sentinel approve"`)
	}
	entry := w.Lock.Servers[name]
	s := w.Unseen(server, gd.opts.Timeout)
	if err := gd.confirmCode(ctx, w, s); err != nil {
		return nil, err
	}
	target, err := pin.Target(server, entry.Pin)
	return &Start{Target: target, Probe: s.Probe, Era: entry.Surface.Era(), server: name, entry: entry}, err
}

// confirmCode asks the registry whether the locked version still has its hash.
// With no answer that version is started anyway, so that local servers work offline.
func (gd *Guard) confirmCode(ctx context.Context, w *View, s terms.Sighting) error {
	locked := w.Lock.Servers[s.Name].Pin
	if _, done := gd.verified.Load(locked.String()); done || locked.IsZero() {
		return nil
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.Resolve(ctx, locked, pin.Locked); s.Code == nil {
		return s.Err
	}
	if s.Err != nil {
		gd.opts.Log(fmt.Errorf("server %q: its registry did not confirm the hash of the locked version, which is started as it is", s.Name))
	} else if stranger := terms.OtherCode(w.Lock, s.Name, s.Pin); stranger != nil {
		return hint.With(&Barred{stranger.Rule, stranger.Message}, `run "sentinel verify"`)
	}
	gd.verified.Store(locked.String(), true)
	return nil
}

// Allows reports whether this view would start a server in the same way.
func (w *View) Allows(start *Start) bool {
	server, entry := w.Project.Server(start.server), w.Lock.Servers[start.server]
	return server != nil && terms.OtherLaunch(w.Lock, start.server, server.Launch) == nil &&
		entry.Launch.Equal(start.entry.Launch) && entry.Pin.Equal(start.entry.Pin) && entry.Resources == start.entry.Resources
}

// pinAtFirstSight probes a server of a project that has no lock, and keeps what it saw.
func (gd *Guard) pinAtFirstSight(ctx context.Context, w *View, server *project.Server) (*View, error) {
	s := w.Unseen(server, gd.opts.Timeout)
	if s.Resolve(ctx, pin.Pin{}, pin.AsWritten); s.Err == nil {
		s.Started, s.Err = pin.Target(server, s.Pin)
	}
	if s.Err != nil {
		return nil, s.Err
	}
	// Unmarked, a launch that starts the proxy would probe itself without end.
	s.Started.Command.Env = append(s.Started.Command.Env, BehindProxy+"=1")
	seen, err := probe.Surface(ctx, s.Started, s.Probe)
	if err != nil {
		return nil, err
	}
	gd.rereads.Lock()
	defer gd.rereads.Unlock()
	last := gd.reading.Load()
	if !last.view.provisional {
		return last.view, nil
	}
	lock, err := gd.memory.addFirstSight(s.Name, lockfile.Entry{Launch: s.Launch, Pin: s.Pin, Resources: s.Probe.Resources, Surface: s.Varying.Mask(seen)})
	if err != nil {
		return nil, fmt.Errorf("its first sight cannot be kept: %w", err)
	}
	gd.opts.Log(fmt.Errorf("server %q: pinned as first seen, at %s", s.Name, lock.Servers[s.Name].Surface.Root()))
	w = &View{Terms: terms.Terms{Project: w.Project, Lock: lock}, provisional: true}
	gd.reading.Store(&reading{w, last.file})
	return w, nil
}
