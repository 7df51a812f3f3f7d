package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

const (
	// settleTime is how long the files must rest before they are read. Git and editors write them in several steps.
	settleTime = 20 * time.Millisecond
	// maxSettleTime bounds that wait, which holds up calls.
	maxSettleTime = 2 * time.Second
	// recheckInterval is how soon a snapshot is checked again for the changes that no stamp shows.
	recheckInterval = 5 * time.Second
	// maxAgeForStart is how old a snapshot may be when a server is started from it.
	maxAgeForStart = time.Second
)

// snapshot is the view in force, with what is needed to tell cheaply whether the files must be loaded again.
type snapshot struct {
	view      *View
	files     stamps // of the lock and sentinel.yaml
	triggers  stamps // of the files whose change may end a wait for review; see [checkout.Result]
	indexLock string // the file that exists while git changes the working tree
	loaded    time.Time
	expires   time.Time
	loadErr   error // why view is older than the files, if it is
}

// isCurrent reports whether the snapshot can be used without another look at the files' content.
func (s *snapshot) isCurrent() bool {
	return s.files.unchanged() && s.triggers.unchanged() && time.Now().Before(s.expires)
}

// isStable reports whether only an edit can outdate the snapshot: no file is broken, no change waits for review, and no
// day has ended, with which a waiver might.
func (s *snapshot) isStable() bool {
	return s.loadErr == nil && len(s.view.pending) == 0 && sameDay(s.loaded, time.Now())
}

func sameDay(a, b time.Time) bool {
	const day = 24 * time.Hour
	return a.Truncate(day).Equal(b.Truncate(day))
}

// View returns the lock and the settings in force. It returns the same view until either changes, or until a day ends,
// as waivers do. The two change as one: while either is broken, both stay as they were.
func (g *Guard) View() *View {
	if last := g.snapshot.Load(); last.isCurrent() {
		return last.view
	}
	return g.reloadUnless((*snapshot).isCurrent)
}

// viewForStart is like View, but also loads an older snapshot again. The start of a server also depends on
// the clients' configs and on the commit that is checked out.
func (g *Guard) viewForStart() *View {
	return g.reloadUnless(func(s *snapshot) bool { return s.isCurrent() && time.Since(s.loaded) < maxAgeForStart })
}

// reloadUnless returns the view in force, after loading the files again if the snapshot is not fresh.
func (g *Guard) reloadUnless(fresh func(*snapshot) bool) *View {
	g.mu.Lock()
	defer g.mu.Unlock()
	last := g.snapshot.Load()
	if fresh(last) {
		return last.view
	}
	edited := !last.files.unchanged()
	if !edited && g.canRenew(last) {
		renewed := *last
		renewed.expires = time.Now().Add(recheckInterval)
		g.snapshot.Store(&renewed)
		if fresh(&renewed) {
			return renewed.view
		}
	}
	next := g.reload(last, edited)
	g.snapshot.Store(next)
	return next.view
}

// canRenew reports whether a snapshot has expired but is still good. Most expire only so that the guard looks for a
// misnamed settings file, which no stamp shows.
func (g *Guard) canRenew(s *snapshot) bool {
	expired := !time.Now().Before(s.expires)
	return expired && s.isStable() && project.CheckSettingsName(g.root) == nil
}

// reload returns the snapshot that follows last. If the files cannot be loaded, that snapshot keeps the last view.
// edited says whether the lock or sentinel.yaml has changed since last.
func (g *Guard) reload(last *snapshot, edited bool) *snapshot {
	files := last.files
	if edited {
		files = g.waitUntilSettled(last.indexLock)
	}
	next, err := g.load(files, last.view)
	if err != nil {
		isNews := edited || last.loadErr == nil || err.Error() != last.loadErr.Error()
		if isNews && !last.view.empty {
			g.opts.Log.Warn("the last good lock stays in force, with its settings", "error", err)
		}
		return failedSnapshot(last, files, err)
	}
	sameInputs := !edited && last.loadErr == nil && sameDay(last.loaded, next.loaded)
	if sameInputs && slices.Equal(last.view.pending, next.view.pending) {
		next.view = last.view // a new view would have every server's lists read again
	}
	return next
}

// failedSnapshot returns the snapshot that keeps the last view, because the files could not be loaded.
func failedSnapshot(last *snapshot, files stamps, err error) *snapshot {
	now := time.Now()
	return &snapshot{
		view:      last.view,
		files:     files,
		indexLock: last.indexLock,
		loaded:    now,
		expires:   now.Add(recheckInterval),
		loadErr:   err,
	}
}

// waitUntilSettled returns the stamps of the files once they rest, and git is not changing the working tree.
func (g *Guard) waitUntilSettled(indexLock string) stamps {
	deadline := time.Now().Add(maxSettleTime)
	for {
		files := g.stampFiles()
		time.Sleep(settleTime)
		gitBusy := indexLock != "" && textfile.Exists(indexLock)
		settled := files.unchanged() && !gitBusy
		if settled || time.Now().After(deadline) {
			return files
		}
	}
}

var errLockGone = hint.New("this project had a "+project.LockFile+", and it is gone",
	`restore it from git, or run "sentinel approve"`)

// load reads the project and its lock, whose stamps were files just before. last is the view so far.
func (g *Guard) load(files stamps, last *View) (*snapshot, error) {
	p, err := project.LoadRoot(g.root, g.opts.Configs...)
	if err != nil {
		return nil, err
	}
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, lockError{err}
	}
	// Deleting the lock must not be a way to have every server trusted at first sight.
	wasLocked := !last.empty && !last.provisional
	if lock == nil && (wasLocked || g.local.hadLock()) {
		return nil, errLockGone
	}

	only, err := g.matchEntry(p)
	if err != nil {
		return nil, err
	}

	inForce := checkout.Review(g.opts.State, p, lock)
	view := &View{
		Baseline: inForce.Baseline, lockHash: inForce.LockHash,
		only: only, provisional: lock == nil, pending: inForce.Notes(),
	}
	if view.provisional {
		view.Lock, err = g.local.firstSights()
		if err != nil {
			return nil, lockError{err}
		}
		view.lockHash = view.Lock.Hash()
	} else if len(view.pending) == 0 {
		g.local.MarkLocked()
	}
	g.logPending(view, last)
	if last.empty {
		if err := g.checkFirstView(view); err != nil {
			return nil, err
		}
	}

	now := time.Now()
	return &snapshot{
		view:      view,
		files:     files,
		triggers:  stampsOf(inForce.Triggers...),
		indexLock: inForce.IndexLock,
		loaded:    now,
		expires:   now.Add(recheckInterval),
	}, nil
}

// logPending logs the changes that wait for review in view, and did not in last.
func (g *Guard) logPending(view, last *View) {
	for _, note := range view.pending {
		if !slices.Contains(last.pending, note) {
			checkout.LogNote(g.opts.Log, note)
		}
	}
}

// stamp is the identity, size and modification time that a file had at one time.
type stamp struct {
	path string
	info fs.FileInfo // nil if there was no such file
}

func (s stamp) changed() bool {
	info, _ := os.Stat(s.path)
	if s.info == nil || info == nil {
		return s.info != info
	}
	return !os.SameFile(s.info, info) || s.info.Size() != info.Size() || !s.info.ModTime().Equal(info.ModTime())
}

type stamps []stamp

func stampsOf(paths ...string) stamps {
	var all stamps
	for _, path := range paths {
		info, _ := os.Stat(path)
		all = append(all, stamp{path, info})
	}
	return all
}

func (all stamps) unchanged() bool { return !slices.ContainsFunc(all, stamp.changed) }

func (g *Guard) stampFiles() stamps {
	paths := []string{filepath.Join(g.root, project.LockFile)}
	for _, file := range project.SettingsFiles(g.root) {
		paths = append(paths, filepath.Join(g.root, file))
	}
	return stampsOf(paths...)
}
