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
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Guard holds running servers to the lock and the settings, and follows both as they change.
type Guard struct {
	root  string
	opts  Options
	local LocalState

	snapshot    atomic.Pointer[snapshot]
	mu          sync.Mutex // held to replace snapshot; reading it needs no mutex
	checkedPins sync.Map   // the pins, as text, about which a registry has been asked and has not objected
}

// Options adjust a guard.
type Options struct {
	State   state.Dir     // holds first sights, and what was last in force
	Configs []string      // config files to read besides the project's own
	Server  string        // the only server to serve; if empty, all are served
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Log     *slog.Logger
}

// New reads the project at root, and its lock.
func New(root string, opts Options) (*Guard, error) {
	g := &Guard{root: root, opts: opts, local: LocalStateOf(opts.State, root)}
	first, err := g.load(g.stampFiles(), nil)
	if err != nil {
		return nil, err
	}
	if opts.Server != "" && len(first.view.Servers()) == 0 {
		return nil, fmt.Errorf("the project at %s has no server %q", root, opts.Server)
	}
	if len(first.view.Servers()) == 0 {
		return nil, hint.With(baseline.ErrNoServers, "add one to sentinel.yaml, or name the project with -C")
	}
	if first.view.provisional {
		opts.Log.Warn("there is no {file}, so each server is pinned as first seen, "+
			"and only the tools that a policy names are served",
			"file", project.LockFile, "hint", `run "sentinel approve"`)
	}
	g.snapshot.Store(first)
	return g, nil
}
