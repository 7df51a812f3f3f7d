package gate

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

	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/pin"
	"github.com/sentinel/sentinel/engine/probe"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// BehindProxy is the variable that marks the processes that a proxy starts.
const BehindProxy = "SENTINEL_BEHIND_PROXY"

// Guard holds running servers to the lock, and follows it as people approve.
type Guard struct {
	path     string // of sentinel.lock
	memory   memory
	log      func(error)
	reading  atomic.Pointer[reading]
	rereads  sync.Mutex
	verified sync.Map // the pins that a registry has confirmed, as text
}

// reading is the terms in force, and the lock as it was when they were last compared.
type reading struct {
	terms *Terms
	file  fs.FileInfo // nil if there was none
}

// Terms are the servers and the lock at one time. They never change.
type Terms struct {
	gate        *Gate
	lock        *lockfile.Lock
	provisional bool

	hashed sync.Once
	hash   [sha256.Size]byte
}

// Guard reads the lock. log is told what a person should know from then on.
func (g *Gate) Guard(log func(error)) (*Guard, error) {
	gd := &Guard{path: g.lockPath(), memory: g.memory(), log: log}
	file, _ := os.Stat(gd.path)
	lock, err := g.lock()
	terms := &Terms{gate: g, lock: lock, provisional: lock == nil}
	switch {
	case err != nil:
		return nil, err
	case len(terms.Servers()) == 0:
		return nil, hint.New("no MCP server is configured here", "add one to sentinel.yaml, or name the project with -C")
	case lock != nil:
		gd.memory.noteLock()
	case gd.memory.hadLock():
		return nil, hint.With(fmt.Errorf("this project had a %s, and it is gone", project.LockFile), `restore it from git, or run "sentinel approve"`)
	default:
		if terms.lock, err = gd.memory.firstSights(); err != nil {
			return nil, err
		}
		log(hint.With(
			fmt.Errorf("there is no %s, so each server is pinned as first seen, and only the tools that a policy names are served", project.LockFile),
			`run "sentinel approve"`,
		))
	}
	gd.reading.Store(&reading{terms, file})
	return gd, nil
}

// Terms returns the same terms until the lock changes. One that is broken or gone changes nothing.
func (gd *Guard) Terms() *Terms {
	file, _ := os.Stat(gd.path)
	if last := gd.reading.Load(); unchanged(last.file, file) {
		return last.terms
	}
	gd.rereads.Lock()
	defer gd.rereads.Unlock()
	last := gd.reading.Load()
	if file, _ = os.Stat(gd.path); unchanged(last.file, file) {
		return last.terms
	}
	terms, err := gd.reread(last.terms)
	if err != nil {
		gd.log(fmt.Errorf("the last good lock stays in force: %w", err))
		terms = last.terms
	}
	gd.reading.Store(&reading{terms, file})
	return terms
}

func unchanged(was, is fs.FileInfo) bool {
	if was == nil || is == nil {
		return was == is
	}
	return os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
}

// reread takes the servers anew, since an approval may be of a new launch. Settings wait for a restart.
func (gd *Guard) reread(last *Terms) (*Terms, error) {
	g := new(*last.gate)
	lock, err := g.readLock()
	if lock == nil {
		return nil, cmp.Or(err, errors.New(project.LockFile+" is gone"))
	}
	gd.memory.noteLock()
	if p, err := project.Load(g.project.Root, g.opts.Configs...); err != nil {
		gd.log(fmt.Errorf("the servers stay as they were configured: %w", err))
	} else {
		for _, s := range p.Servers {
			if was := g.project.Server(s.Name); was != nil {
				s.Exposure, s.Varying = was.Exposure, was.Varying
			}
		}
		p.Settings, g.project = g.project.Settings, p
	}
	return &Terms{gate: g, lock: lock}, nil
}

// Servers names the servers that are configured and not disabled.
func (t *Terms) Servers() (names []string) {
	for _, s := range t.gate.project.Servers {
		if !s.Disabled {
			names = append(names, s.Name)
		}
	}
	return names
}

// LockHash returns that of the lock in force.
func (t *Terms) LockHash() [sha256.Size]byte {
	t.hashed.Do(func() { t.hash = t.lock.Hash() })
	return t.hash
}

// DropsLogs reports whether a server's log messages are kept from the client.
func (t *Terms) DropsLogs(name string) bool {
	s := t.gate.project.Server(name)
	return s != nil && s.Exposure.DropLogs
}

// Provisional reports whether the lock is only what the proxy first saw.
func (t *Terms) Provisional() bool { return t.provisional }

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
	t := gd.Terms()
	server := t.gate.project.Server(name)
	switch {
	case server == nil:
		return nil, errors.New("it is no longer configured")
	case server.Problem != nil:
		return nil, server.Problem
	}
	if _, pinned := t.lock.Servers[name]; !pinned && t.provisional {
		var err error
		if t, err = gd.pinAtFirstSight(ctx, t, server); err != nil {
			return nil, err
		}
	}
	if stranger := identity(t.lock, name, server.Launch); stranger != nil {
		return nil, hint.With(&Barred{stranger.Rule, stranger.Message}, `run "sentinel approve"`)
	}
	entry := t.lock.Servers[name]
	s := t.gate.unseen(t.lock, []*project.Server{server})[0]
	if err := gd.confirmCode(ctx, t, s); err != nil {
		return nil, err
	}
	target, err := pin.Target(server, entry.Pin)
	return &Start{Target: target, Probe: t.gate.probeOptions(s), Era: entry.Surface.Era(), server: name, entry: entry}, err
}

// confirmCode asks the registry whether the locked version still has its hash.
// With no answer that version is started anyway, so that local servers work offline.
func (gd *Guard) confirmCode(ctx context.Context, t *Terms, s sighting) error {
	locked := t.lock.Servers[s.Name].Pin
	if _, done := gd.verified.Load(locked.String()); done || locked.IsZero() {
		return nil
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if t.gate.resolve(ctx, &s, locked, pin.Locked); s.code == nil {
		return s.err
	}
	if s.err != nil {
		gd.log(fmt.Errorf("server %q: its registry did not confirm the hash of the locked version, which is started as it is", s.Name))
	} else if stranger := otherCode(t.lock, s.Name, s.pin); stranger != nil {
		return hint.With(&Barred{stranger.Rule, stranger.Message}, `run "sentinel verify"`)
	}
	gd.verified.Store(locked.String(), true)
	return nil
}

// Allows reports whether these terms would start a server in the same way.
func (t *Terms) Allows(start *Start) bool {
	server, entry := t.gate.project.Server(start.server), t.lock.Servers[start.server]
	return server != nil && identity(t.lock, start.server, server.Launch) == nil &&
		entry.Launch.Equal(start.entry.Launch) && entry.Pin.Equal(start.entry.Pin) && entry.Resources == start.entry.Resources
}

// pinAtFirstSight probes a server of a project that has no lock, and keeps what it saw.
func (gd *Guard) pinAtFirstSight(ctx context.Context, t *Terms, server *project.Server) (*Terms, error) {
	s := t.gate.unseen(t.lock, []*project.Server{server})[0]
	if t.gate.resolve(ctx, &s, pin.Pin{}, pin.AsWritten); s.err == nil {
		s.target, s.err = pin.Target(server, s.pin)
	}
	if s.err != nil {
		return nil, s.err
	}
	// Unmarked, a launch that starts the proxy would probe itself without end.
	s.target.Command.Env = append(s.target.Command.Env, BehindProxy+"=1")
	seen, err := probe.Surface(ctx, s.target, t.gate.probeOptions(s))
	if err != nil {
		return nil, err
	}
	gd.rereads.Lock()
	defer gd.rereads.Unlock()
	last := gd.reading.Load()
	if !last.terms.provisional {
		return last.terms, nil
	}
	lock, err := gd.memory.addFirstSight(s.Name, lockfile.Entry{Launch: s.Launch, Pin: s.pin, Resources: s.resources, Surface: s.Varying.Mask(seen)})
	if err != nil {
		return nil, fmt.Errorf("its first sight cannot be kept: %w", err)
	}
	gd.log(fmt.Errorf("server %q: pinned as first seen, at %s", s.Name, lock.Servers[s.Name].Surface.Root()))
	t = &Terms{gate: t.gate, lock: lock, provisional: true}
	gd.reading.Store(&reading{t, last.file})
	return t, nil
}
