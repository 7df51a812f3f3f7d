// Package guard enforces the lock for the proxy: it decides which servers start, and which of their definitions are
// served. Package baseline finds what differs from the lock, and guard draws the consequences.
//
// A [Guard] follows sentinel.lock and sentinel.yaml as they change, and [Guard.View] returns the two as they are now in
// force (reload.go). For each server, the proxy then calls:
//
//  1. [Guard.Prepare], which refuses a server whose launch or code is not the approved one (prepare.go).
//  2. [View.Select] on every reading of the server's lists, which decides item by item what is served (select.go).
//  3. [Guard.ReportWithheld], which tells the user what is withheld, and keeps it for "sentinel approve".
//
// In a project that has never had a lock, each server is pinned as it is first seen. Such a view is provisional: since
// nobody has reviewed it, only the tools that a policy names are served. First sights and withheld definitions are kept
// outside the project, in a [LocalState].
//
// A Guard is safe for concurrent use, and starts no goroutine. It has one mutex, which is held while the files are
// reloaded, and under which the file lock on the first sights is taken.
package guard

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Guard holds running servers to the lock and the settings, and follows both as they change.
type Guard struct {
	root  string
	opts  Options
	local LocalState

	entry       atomic.Pointer[clientEntry] // nil unless a wrapped entry has started the proxy
	snapshot    atomic.Pointer[snapshot]
	mu          sync.Mutex // held to replace snapshot; reading it needs no mutex
	checkedPins sync.Map   // the pins, as text, about which a registry has been asked and has not objected
}

// Options adjust a guard.
type Options struct {
	State   state.Dir     // holds first sights, and what was last in force
	Configs []string      // config files to read besides the project's own
	Server  string        // the only server to serve; if empty, all are served
	Command []string      // the command line that a client has given for Server, if any
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Log     *slog.Logger
	// AwaitRepair has a project that cannot be loaded start with a view of no servers, until its files are mended.
	AwaitRepair bool
}

// New reads the project at root, and its lock.
func New(root string, opts Options) (*Guard, error) {
	g := &Guard{root: root, opts: opts, local: LocalStateOf(opts.State, root)}
	files := g.stampFiles()
	empty := &View{Baseline: baseline.Baseline{Project: &project.Project{Root: root}, Lock: lockfile.New()}, empty: true}
	empty.lockHash = empty.Lock.Hash()
	first, err := g.load(files, empty)
	if err != nil && !opts.AwaitRepair {
		return nil, err
	}
	if err != nil {
		first = failedSnapshot(&snapshot{view: empty}, files, err)
	}
	g.snapshot.Store(first)
	return g, nil
}

// checkFirstView refuses to begin with a view that has nothing to serve.
func (g *Guard) checkFirstView(v *View) error {
	if g.opts.Server != "" && len(v.Servers()) == 0 {
		return hint.With(fmt.Errorf("the project at %s has no server %q", g.root, g.opts.Server),
			"start the client in the project, or correct --server in its entry")
	}
	if len(v.Servers()) == 0 {
		return hint.With(baseline.ErrNoServers, "add one to sentinel.yaml, or name the project with -C")
	}
	if v.provisional {
		g.opts.Log.Warn("there is no {file}, so each server is pinned as first seen, "+
			"and only the tools that a policy names are served",
			"file", project.LockFile, "hint", `run "sentinel approve"`)
	}
	return nil
}
